//go:build unix

package files

import (
	"io/fs"
	"os"
	"syscall"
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
