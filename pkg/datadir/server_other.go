//go:build !linux

package datadir

// CanSeeServers reports whether Lock can see a server on this platform.
const CanSeeServers = false

// findServer returns nil, as only Linux shows what other processes have open.
func findServer(...string) *server { return nil }

// openForWriting returns false, for the same reason.
func openForWriting(string) bool { return false }
