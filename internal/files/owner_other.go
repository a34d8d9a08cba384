//go:build !unix

package files

import "io/fs"

// giveOwner has nothing to do where new files inherit the folder's access list.
func giveOwner(string, fs.FileInfo) error { return nil }
