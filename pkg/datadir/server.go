package datadir

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/gofrs/flock"

	"github.com/zklog/zklog/internal/fault"
)

// server is a process that is using a directory. ZooKeeper takes no lock, so
// this is inferred, and a server in another PID namespace or host is not seen.
type server struct {
	PID int
	// Evidence says how the process was recognised.
	Evidence string
}

// ErrInUse means that a server or another zklog is using a directory.
var ErrInUse = errors.New("in use")

// Lock keeps other zklog processes from changing d's folders until unlock is
// called. It fails with ErrInUse if one of them, or a server, is there already.
func (d *Dir) Lock() (unlock func(), err error) {
	if unlock, err = d.Exclude(); err != nil {
		return nil, err
	}
	if server := findServer(d.Folders()...); server != nil {
		unlock()
		return nil, fault.Refuse("%s is %w by process %d (%s); stop the server first, or work on a copy",
			d.LogDir, ErrInUse, server.PID, server.Evidence)
	}
	return unlock, nil
}

// Exclude is Lock for a change that a running server does not mind.
func (d *Dir) Exclude() (unlock func(), err error) {
	var locks []*flock.Flock
	unlock = func() {
		for _, lock := range locks {
			_ = lock.Unlock() // closing the descriptor releases it in any case
		}
	}
	for _, folder := range d.Folders() {
		// Locking the folder itself leaves no file behind and works on a full disk.
		lock := flock.New(folder, flock.SetFlag(os.O_RDONLY))
		if runtime.GOOS == "windows" {
			lock = flock.New(filepath.Join(folder, "zklog.lock"))
		}
		locked, err := lock.TryLock()
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if locks = append(locks, lock); !locked {
			unlock()
			if err != nil {
				return nil, fmt.Errorf("cannot lock %s: %w", folder, err)
			}
			return nil, fault.Refuse("%s is %w by another zklog; wait for it to finish", folder, ErrInUse)
		}
	}
	return unlock, nil
}

// BeingWritten reports whether a file that looks unfinished is so because a
// server is writing it. Where no writer is seen but the file changed a moment
// ago, it waits briefly for progressed to hold.
func (f *File) BeingWritten(progressed func() bool) bool {
	const recent, patience, step = 2 * time.Second, 150 * time.Millisecond, 10 * time.Millisecond
	if f.Stream != nil || f.Substitute != nil {
		return false
	}
	if openForWriting(f.Path) {
		return true
	}
	if info, err := os.Stat(f.Path); err != nil || time.Since(info.ModTime()).Abs() > recent {
		return false
	}
	for range patience / step {
		if progressed() {
			return true
		}
		time.Sleep(step)
	}
	return false
}
