package files

import (
	"os"

	"golang.org/x/sys/unix"
)

// SyncData makes a file's content durable, without waiting for its times.
func SyncData(file *os.File) error {
	if err := unix.Fdatasync(int(file.Fd())); err != nil {
		return &os.PathError{Op: "sync", Path: file.Name(), Err: err}
	}
	return nil
}
