//go:build !unix

package files

import "io/fs"

// giveOwner has nothing to do where new files inherit the folder's access list.
func giveOwner(string, fs.FileInfo) error { return nil }

// BelongsToRoot reports whether root owns a path.
func BelongsToRoot(string) bool { return false }

// links returns the number of names that a file is known to have.
func links(fs.FileInfo) int { return 1 }

// Allocated returns the most bytes that a file takes on disk.
func Allocated(info fs.FileInfo) int64 { return info.Size() }

// Writable cannot tell beforehand on this platform.
func Writable(string) error { return nil }
