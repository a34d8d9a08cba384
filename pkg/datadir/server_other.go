//go:build !linux

package datadir

// CanSeeServers reports whether FindServer works on this platform.
const CanSeeServers = false

// FindServer returns nil, as only Linux shows what other processes have open.
func FindServer(...string) *Server { return nil }

// OpenForWriting returns false, for the same reason.
func OpenForWriting(string) bool { return false }
