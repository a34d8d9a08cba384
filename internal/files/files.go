// Package files makes files and folders that a server can use: with the owner
// and mode of their neighbours, since operators run as root, and durably.
package files

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
)

// Create makes an empty file with the owner and mode of model. If that is a
// folder, the file gets its owner, and its permissions to read.
func Create(path, model string) (*os.File, error) {
	like, err := os.Stat(model)
	if err != nil {
		return nil, err
	}
	mode := like.Mode().Perm()
	if like.IsDir() {
		mode &= 0o644
	}
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(giveOwner(path, like), file.Chmod(mode)); err != nil {
		return nil, errors.Join(err, file.Close(), os.Remove(path))
	}
	return file, nil
}

// MkdirAll makes a folder and any missing parents, each with the owner of the
// one above it. It returns those that it made, outermost first.
func MkdirAll(path string) (made []string, err error) {
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) || filepath.Dir(path) == path {
		return nil, err
	}
	parent := filepath.Dir(path)
	if made, err = MkdirAll(parent); err != nil {
		return made, err
	}
	like, err := os.Stat(parent)
	if err == nil {
		err = os.Mkdir(path, like.Mode().Perm()&0o755|0o700)
	}
	if err != nil {
		return made, err
	}
	return append(made, path), errors.Join(giveOwner(path, like), SyncDir(parent))
}

// SyncDir makes a folder's list of names durable.
func SyncDir(path string) error {
	if runtime.GOOS == "windows" {
		return nil // it has no such call
	}
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

// IsFull reports whether err comes from a full disk or an exhausted quota.
func IsFull(err error) bool { return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) }

// Advise adds the next step to an error of the file system.
func Advise(err error) error {
	switch {
	case IsFull(err):
		return fmt.Errorf("%w; free some space, as with `zklog purge`, and try again", err)
	case errors.Is(err, syscall.EROFS):
		return fmt.Errorf("%w; mount it for writing, or work on a copy", err)
	case errors.Is(err, fs.ErrPermission):
		return fmt.Errorf("%w; run zklog as the user that owns the files, or as root", err)
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%w; check the path", err)
	}
	return err
}
