//go:build unix

package files

import (
	"errors"
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

func giveOwner(path string, like fs.FileInfo) error {
	stat, ok := like.Sys().(*syscall.Stat_t)
	if !ok {
		return nil
	}
	err := os.Lchown(path, int(stat.Uid), int(stat.Gid))
	// Only root can give a file away. That matters where it replaces or joins
	// another user's files; a shared folder such as /tmp says nothing of owners.
	if like.IsDir() || int(stat.Uid) == os.Geteuid() {
		return nil
	}
	return err
}

// BelongsToRoot reports whether root owns a path.
func BelongsToRoot(path string) bool {
	var stat unix.Stat_t
	return unix.Stat(path, &stat) == nil && stat.Uid == 0
}

// links returns the number of names that a file has.
func links(info fs.FileInfo) int { return int(info.Sys().(*syscall.Stat_t).Nlink) }

// Allocated returns the bytes that a file takes on disk.
func Allocated(info fs.FileInfo) int64 { return info.Sys().(*syscall.Stat_t).Blocks * 512 }

// Writable returns the error that changing a path would meet, if it exists.
func Writable(path string) error {
	if err := unix.Access(path, unix.W_OK); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return &fs.PathError{Op: "write to", Path: path, Err: err}
	}
	return nil
}
