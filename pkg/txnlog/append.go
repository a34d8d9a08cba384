package txnlog

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/zklog/zklog/internal/fault"
	"github.com/zklog/zklog/internal/files"
	"github.com/zklog/zklog/pkg/datadir"
	"github.com/zklog/zklog/pkg/format"
	"github.com/zklog/zklog/pkg/padding"
	"github.com/zklog/zklog/pkg/tree"
	"github.com/zklog/zklog/pkg/txn"
)

// DefaultSnapCount is the server's default snapCount.
const DefaultSnapCount = 100_000

// ErrGap means that a record would leave out zxids.
var ErrGap = errors.New("that leaves a gap")

// Appender adds transactions to a directory's log. It holds the directory's
// lock until Close or Abort. Set its fields before the first Append.
type Appender struct {
	// DBID goes into the header of a new log. It starts as that of the newest.
	DBID int64
	// Prealloc is the step by which a log grows, in bytes; 0 turns padding off.
	Prealloc int64
	// SnapCount makes a log roll at a random length between half of it and all.
	SnapCount int
	// AllowGap lets a zxid jump forward.
	AllowGap bool
	// Synced, if set, is told how long each sync took. It may be called from other goroutines.
	Synced func(time.Duration)

	dir    *datadir.Dir
	unlock func()
	tail   Tail
	last   txn.Zxid
	isNew  bool // there is no history yet, so any zxid will do

	file      *os.File
	writer    *format.Writer
	records   int
	rollAfter int
	mayResume bool
	syncs     errgroup.Group

	resumed bool     // for Abort: the old newest log was written to
	made    []string // for Abort: new folders and logs, oldest first
}

// OpenAppender locks a directory, which need not exist yet. It refuses if a
// server is using it, or unless the newest log is sound to its end.
func OpenAppender(ctx context.Context, dir *datadir.Dir) (*Appender, error) {
	a := &Appender{Prealloc: padding.DefaultStep, SnapCount: DefaultSnapCount, unlock: func() {}}
	a.syncs.SetLimit(maxSyncs)
	if err := a.open(ctx, dir); err != nil {
		return nil, errors.Join(err, a.Abort())
	}
	return a, nil
}

func (a *Appender) open(ctx context.Context, dir *datadir.Dir) error {
	if dir.Loose() {
		return errors.New("appending needs a directory, not single files")
	}
	for _, folder := range dir.Folders() {
		made, err := files.MkdirAll(folder)
		if a.made = append(a.made, made...); err != nil {
			return err
		}
	}
	unlock, err := dir.Lock()
	if err != nil {
		a.made = nil // they may be another process's by now
		return err
	}
	a.unlock = unlock
	if a.dir, err = dir.Relist(); err != nil {
		return err
	}
	if a.tail, err = SoundTail(ctx, a.dir); err != nil {
		return err
	}
	a.DBID, a.last, a.records = a.tail.Header.DBID, a.tail.Zxid, a.tail.Records
	if n := len(a.dir.Snapshots); n > 0 && a.dir.Snapshots[n-1].Zxid > a.last {
		if err := checkSeals(a.dir, a.dir.Snapshots[n-1]); err != nil {
			return err
		}
		a.last = a.dir.Snapshots[n-1].Zxid
	}
	a.isNew, a.mayResume = a.last == 0 && len(a.dir.Snapshots) == 0, a.tail.Log != nil
	return nil
}

// Dir returns the directory as it was when it was locked.
func (a *Appender) Dir() *datadir.Dir { return a.dir }

// LastZxid returns the newest zxid in the logs or in a snapshot's name.
func (a *Appender) LastZxid() txn.Zxid { return a.last }

// Append adds a record, encoded as by txn.Txn.Append. Its zxid must be the next
// one, or the first of a later epoch. It is durable after Commit or Close. The
// first transaction ever brings an empty snapshot.0 with it.
func (a *Appender) Append(payload []byte) error {
	if len(payload) < txn.HeaderSize {
		return errors.New("the record is shorter than a transaction header")
	}
	zxid := txn.ZxidOf(payload)
	repeats := zxid == a.last && repeatsZxid(payload)
	switch {
	case zxid == 0 || zxid > math.MaxInt64:
		return fmt.Errorf("a server cannot use the zxid %s", zxid)
	case zxid <= a.last && !repeats:
		return fmt.Errorf("zxid %s is not above the last one, %s", zxid, a.last)
	case !zxid.Follows(a.last) && !repeats && !a.isNew && !a.AllowGap:
		return fmt.Errorf("zxid %s cannot follow %s: %w", zxid, a.last, ErrGap)
	}
	if a.isNew && zxid.IsFirst() {
		// A server from 3.5 on refuses logs without a snapshot.
		empty := func(file *os.File) error { return tree.New().WriteSnapshot(file) }
		if err := a.publish(a.dir.Home(datadir.Snapshot, datadir.Snapshot.Name(0)), empty); err != nil {
			return err
		}
	}
	if a.rollAfter == 0 {
		a.rollAfter = max(a.SnapCount/2+rand.IntN(max(a.SnapCount/2, 1)), 1)
	}
	if a.records > a.rollAfter && !repeats {
		if err := a.Roll(); err != nil {
			return err
		}
	}
	if a.writer == nil {
		if err := a.openLog(zxid); err != nil {
			return err
		}
	}
	a.last, a.isNew, a.records = zxid, false, a.records+1
	return a.writer.Write(payload)
}

func (a *Appender) openLog(zxid txn.Zxid) (err error) {
	tail := a.tail
	// A log without records can take only the one that it is named for.
	reusesEmpty := a.mayResume && tail.Records == 0 && tail.Log.Zxid == zxid
	if reusesEmpty && !files.IsPlain(tail.Log.Path) {
		err = files.Publish(tail.Log.Path, tail.Log.Path, func(file *os.File) error {
			return errors.Join(files.Bytes(tail.Header.Append(nil))(file), file.Truncate(tail.Size))
		})
		if err != nil {
			return err
		}
	}
	if reusesEmpty || a.mayResume && tail.Records > 0 && tail.Size > tail.End && files.IsPlain(tail.Log.Path) {
		if a.file, err = os.OpenFile(tail.Log.Path, os.O_RDWR, 0); err != nil {
			return err
		}
		a.resumed, a.writer = true, format.ResumeWriter(a.file, tail.End, tail.Size)
	} else if tail.Log != nil && tail.Log.Zxid >= zxid {
		return fault.Refuse("%s is named for zxid %s, so %s cannot follow; `zklog verify %s` says more", tail.Log.Path, tail.Log.Zxid, zxid, a.dir.Args())
	} else if err = a.createLog(zxid); err != nil {
		return err
	}
	a.writer.Prealloc, a.mayResume = a.Prealloc, false
	return nil
}

// createLog gives a log its name only once it has its header, as a server does
// not start on an empty one.
func (a *Appender) createLog(zxid txn.Zxid) error {
	path := a.dir.Home(datadir.Log, datadir.Log.Name(zxid))
	err := a.publish(path, func(file *os.File) error { return format.NewWriter(file, a.DBID).Flush() })
	if err != nil {
		return err
	}
	if a.file, err = os.OpenFile(path, os.O_RDWR, 0); err == nil {
		a.writer, a.records = format.ResumeWriter(a.file, format.HeaderSize, format.HeaderSize), 0
	}
	return err
}

func (a *Appender) publish(path string, write func(*os.File) error) error {
	err := files.Publish(path, a.dir.Model(path), write)
	if err == nil {
		a.made = append(a.made, path)
	}
	return err
}

// Flush makes the records so far visible to readers, but not yet durable.
func (a *Appender) Flush() error {
	if a.writer == nil {
		return nil
	}
	return a.writer.Flush()
}

// maxSyncs is how many syncs may be under way. The kernel merges those that meet.
const maxSyncs = 4

// StartCommit begins to make the records so far durable, while appending goes
// on. The next Commit waits for that, and returns its error.
func (a *Appender) StartCommit() error {
	err := a.Flush()
	if file := a.file; err == nil && file != nil {
		a.syncs.Go(func() error { return a.sync(file) })
	}
	return err
}

// Commit makes the records so far durable.
func (a *Appender) Commit() error {
	err := a.Flush()
	if err == nil && a.file != nil {
		err = a.sync(a.file)
	}
	return errors.Join(err, a.syncs.Wait())
}

func (a *Appender) sync(file *os.File) error {
	start := time.Now()
	err := files.SyncData(file)
	if a.Synced != nil {
		a.Synced(time.Since(start))
	}
	return err
}

// Roll commits and lets go of the current log, so that the next record starts
// a new one. Like the server, it leaves the padding and creates no file.
func (a *Appender) Roll() error {
	err := a.Commit()
	if a.file != nil {
		err = errors.Join(err, a.file.Close())
	}
	a.file, a.writer, a.records, a.rollAfter = nil, nil, 0, 0
	a.mayResume = a.mayResume && a.tail.Records == 0
	return err
}

// Close commits and releases the directory. If the commit fails, it aborts.
func (a *Appender) Close() error {
	if err := a.Roll(); err != nil {
		return errors.Join(err, a.Abort())
	}
	a.made, a.resumed = nil, false
	a.unlock()
	return nil
}

// Abort takes back all that was appended, committed or not, and releases the
// directory. After Close it does nothing.
func (a *Appender) Abort() (err error) {
	defer a.unlock()
	if a.file != nil {
		_, _ = a.syncs.Wait(), a.file.Close() // its new content is about to go
	}
	// Newest first, so that a crash leaves no hole.
	for _, path := range slices.Backward(a.made) {
		err = errors.Join(err, os.Remove(path), files.SyncDir(filepath.Dir(path)))
	}
	if a.resumed && err == nil {
		var file *os.File
		if file, err = os.OpenFile(a.tail.Log.Path, os.O_RDWR, 0); err == nil {
			err = errors.Join(file.Truncate(a.tail.End), file.Truncate(a.tail.Size), file.Sync(), file.Close())
		}
	}
	a.file, a.writer, a.made, a.resumed = nil, nil, nil, false
	return err
}
