// Package files makes files and folders that a server can use: with the owner
// and mode of their neighbours, since operators run as root, and durably.
package files

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
)

// create makes an empty file with the owner and mode of model. If that is a
// folder, the file gets its owner, and its permissions to read. The owner can
// always write, as a server overwrites a snapshot of the same name.
func create(path, model string) (*os.File, error) {
	like, err := os.Stat(model)
	if err != nil {
		return nil, err
	}
	mode := like.Mode().Perm() | 0o200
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

// Publish writes a file like model under a temporary name, syncs it and renames
// it, so that path never holds a part of it.
func Publish(path, model string, write func(*os.File) error) error {
	staged := filepath.Join(filepath.Dir(path), "zklog-unfinished")
	if err := os.RemoveAll(staged); err != nil {
		return err
	}
	file, err := create(staged, model)
	if err != nil {
		return err
	}
	if err = write(file); err == nil {
		err = file.Sync()
	}
	if err = cmp.Or(err, file.Close()); err == nil {
		err = os.Rename(staged, path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(staged))
	}
	return SyncDir(filepath.Dir(path))
}

// Bytes returns the function for Publish that writes p.
func Bytes(p []byte) func(*os.File) error {
	return func(file *os.File) error {
		_, err := file.Write(p)
		return err
	}
}

// Adopt gives paths the owner of model.
func Adopt(model string, paths ...string) error {
	like, err := os.Stat(model)
	for _, path := range paths {
		if err == nil {
			err = giveOwner(path, like)
		}
	}
	return err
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

// IsPlain is false for a link of either kind, through which a change would also
// reach a backup.
func IsPlain(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode().IsRegular() && links(info) == 1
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
