// Package txnlog is ZooKeeper's transaction log across its files: reading from
// a zxid, scanning on all cores, following a live server, and appending.
package txnlog

import (
	"errors"
	"io"
	"slices"

	"github.com/zklog/zklog/pkg/datadir"
	"github.com/zklog/zklog/pkg/format"
	"github.com/zklog/zklog/pkg/txn"
)

// Record is a transaction and where it stands. It lends its bytes: see txn.Txn.
type Record struct {
	txn.Txn
	Frame format.Frame
	Log   *datadir.File
}

// Batch is a stretch of one log, valid until Emit returns.
type Batch struct {
	Log *datadir.File
	// Index is the position of Log among the parts scanned.
	Index int
	// First and Last mark the batches that start and end a part. Header is
	// set in the first, if the part starts at the start of the file.
	First, Last bool
	Header      format.Header
	// Size is the size of the file, or 0 for a stream.
	Size int64
	// Frames are not decoded yet.
	Frames []format.Frame

	damage []*format.Damage
	record Record
	err    error
}

// Records yields, in order, each transaction or each damaged stretch; the other
// value is nil. The Record is reused.
func (b *Batch) Records(yield func(*Record, *format.Damage) bool) {
	damage, record := b.damage, &b.record
	record.Log = b.Log
	for _, frame := range b.Frames {
		for ; len(damage) > 0 && damage[0].Offset < frame.Offset; damage = damage[1:] {
			if !yield(nil, damage[0]) {
				return
			}
		}
		record.Frame = frame
		if err := record.Decode(frame.Payload); err == nil {
			if !yield(record, nil) {
				return
			}
		} else if !yield(nil, format.Undecodable(frame, err)) {
			return
		}
	}
	for _, d := range damage {
		if !yield(nil, d) {
			return
		}
	}
}

func (b *Batch) clear() { b.Frames, b.damage, b.err = b.Frames[:0], b.damage[:0], nil }

// take adds what r reads next, and reports whether there may be more.
func (b *Batch) take(r *format.Reader) bool {
	frame, err := r.Next()
	if err == nil {
		for ok := true; ok; frame, ok = r.NextBuffered() {
			b.Frames = append(b.Frames, frame)
		}
		return true
	}
	damage, isDamage := errors.AsType[*format.Damage](err)
	if isDamage {
		b.damage = append(b.damage, damage)
	} else if !errors.Is(err, io.EOF) {
		b.err = err
	}
	return isDamage
}

// Part is a log, or the frames of it that start in [Start, Stop). Start must be
// 0 or where a frame starts; a Stop of 0 means the end.
type Part struct {
	datadir.File
	Start, Stop int64
}

// Whole returns a Part for each log.
func Whole(logs []datadir.File) []Part {
	parts := make([]Part, len(logs))
	for i, log := range logs {
		parts[i].File = log
	}
	return parts
}

// Between returns the logs that, going by their names, can hold a transaction
// from one zxid to another, inclusive.
func Between(logs []datadir.File, from, to txn.Zxid) []datadir.File {
	after := func(zxid txn.Zxid) int {
		if i := slices.IndexFunc(logs, func(log datadir.File) bool { return log.Zxid > zxid }); i >= 0 {
			return i
		}
		return len(logs)
	}
	end := after(to)
	start := min(max(after(from)-1, 0), end)
	for start > 0 && start < end && logs[start-1].Zxid == logs[start].Zxid {
		start--
	}
	return logs[start:end]
}

// End is a zxid above all others, for an open upper bound.
const End = ^txn.Zxid(0)
