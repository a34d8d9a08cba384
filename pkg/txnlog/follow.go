package txnlog

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/zklog/zklog/pkg/datadir"
	"github.com/zklog/zklog/pkg/format"
	"github.com/zklog/zklog/pkg/padding"
	"github.com/zklog/zklog/pkg/txn"
)

const (
	pollInterval = 50 * time.Millisecond
	// markSize takes in a frame's checksum, length, zxid and time.
	markSize = format.MinFrameSize - 1
)

// follower remembers how far a log has been delivered.
type follower struct {
	dir    *datadir.Dir
	listed time.Time // the folder's time of change when it was last listed

	log  datadir.File // the newest log read
	next int64        // the offset after its last whole frame

	// The last frame delivered.
	lastZxid txn.Zxid
	lastTime int64
	lastLog  string
	lastAt   int64
	mark     []byte // how that frame starts
}

// Follow scans parts, which end with dir's newest log, and then goes on as a
// server writes: across rolls, restarts and purges, until ctx is done or Emit
// fails. A half-written record is waited for. If a record that was delivered is
// cut away, truncated is called with the last zxid seen, and following goes on
// with what is written in its place.
func (s Scanner[R]) Follow(ctx context.Context, dir *datadir.Dir, parts []Part, truncated func(txn.Zxid)) error {
	f := &follower{dir: dir}
	if n := len(parts); n > 0 && parts[n-1].Start > 0 {
		// Starting within a log, learn the frame before, by which a cut is noticed.
		learn := Scanner[struct{}]{Emit: func(b *Batch, _ *struct{}) error { f.note(b); return nil }}
		if err := learn.Run(ctx, []Part{{File: parts[n-1].File, Stop: parts[n-1].Start}}); err != nil {
			return err
		}
	}
	emit, stopped := s.Emit, false
	s.awaitTail = true
	s.Emit = func(b *Batch, result *R) error {
		f.note(b)
		err := emit(b, result)
		stopped = errors.Is(err, ErrStop)
		return err
	}
	s.OnError = SkipPurged
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	for {
		if len(parts) > 0 {
			if err := s.Run(ctx, parts); err != nil || stopped {
				return err
			}
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-ticker.C:
		}
		var cut bool
		var err error
		if parts, cut, err = f.poll(); err != nil {
			return err
		}
		if lastZxid, lastTime := f.lastZxid, f.lastTime; cut {
			truncated(lastZxid)
			s.passed = func(frame format.Frame) bool {
				return frame.Zxid() <= lastZxid && txn.TimeOf(frame.Payload) <= lastTime
			}
		}
	}
}

func (f *follower) note(b *Batch) {
	if b.Log.Path != f.log.Path {
		f.log, f.next = *b.Log, 0
	}
	if n := len(b.Frames); n > 0 {
		frame := b.Frames[n-1]
		f.next, f.lastLog, f.lastAt = frame.End(), b.Log.Path, frame.Offset
		f.mark = format.AppendFrame(f.mark[:0], frame.Payload)[:markSize]
		f.lastZxid, f.lastTime = frame.Zxid(), txn.TimeOf(frame.Payload)
	}
	for _, damage := range b.damage {
		f.next = max(f.next, damage.End())
	}
}

// poll returns what there is to read. When idle it costs a few system calls.
func (f *follower) poll() (parts []Part, cut bool, err error) {
	if err := f.relist(); err != nil {
		return nil, false, err
	}
	newer := f.dir.Logs
	if f.log.Path != "" {
		newer = slices.DeleteFunc(slices.Clone(Between(newer, f.log.Zxid, End)), func(log datadir.File) bool { return log.Zxid <= f.log.Zxid })
	}
	if f.mark != nil {
		now, exists := bytesAt(f.lastLog, f.lastAt)
		// A purge takes the oldest logs; a truncation leaves them and takes ours.
		purged := !exists && len(f.dir.Logs) > 0 && f.dir.Logs[0].Zxid > f.lastZxid
		if cut = !bytes.Equal(now, f.mark) && !purged; cut || purged {
			f.mark = nil
		}
		if cut {
			f.log, f.next = datadir.File{}, 0
			return Whole(Between(f.dir.Logs, f.lastZxid, End)), true, nil
		}
	}
	ahead, exists := bytesAt(f.log.Path, max(f.next, format.HeaderSize))
	if exists && padding.Leading(ahead) < len(ahead) {
		parts = append(parts, Part{File: f.log, Start: f.next})
	}
	return append(parts, Whole(newer)...), false, nil
}

func (f *follower) relist() error {
	if f.dir.Loose() {
		return nil
	}
	info, err := os.Stat(f.dir.LogDir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	// Times of change are coarse, so a recent one does not rule out another change.
	if !info.ModTime().Equal(f.listed) || time.Since(f.listed).Abs() < 2*time.Second {
		f.listed = info.ModTime()
		f.dir, err = f.dir.Relist()
	}
	return err
}

func bytesAt(path string, offset int64) (p []byte, exists bool) {
	file, err := os.Open(path)
	if err != nil {
		return nil, false
	}
	defer file.Close()
	p = make([]byte, markSize)
	n, _ := file.ReadAt(p, offset)
	return p[:n], true
}
