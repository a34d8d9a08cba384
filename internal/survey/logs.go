package survey

import (
	"context"
	"errors"
	"io/fs"

	"github.com/zklog/zklog/pkg/datadir"
	"github.com/zklog/zklog/pkg/format"
	"github.com/zklog/zklog/pkg/txn"
	"github.com/zklog/zklog/pkg/txnlog"
)

// Log is what one log file holds.
type Log struct {
	datadir.File
	Header format.Header
	Size   int64
	// Whole spans all of its whole transactions, gaps or not.
	Whole Run
	// Segments are its runs and faults, in the order of the file.
	Segments []Segment
	// Oversized are the records above the length limit; Modern are those of
	// types that 3.4 does not know.
	Oversized, Modern Marks
}

// Runs returns the log's runs, in the order of the file.
func (l *Log) Runs() (runs []*Run) {
	for _, segment := range l.Segments {
		if segment.Run != nil {
			runs = append(runs, segment.Run)
		}
	}
	return runs
}

// Misnamed reports whether the log starts with another zxid than it is named for.
func (l *Log) Misnamed() bool {
	return len(l.Segments) > 0 && l.Segments[0].Run != nil && l.Whole.First != l.Zxid
}

// Segment is either a Run or a Fault.
type Segment struct {
	Run   *Run
	Fault *Fault
}

// Run is adjacent transactions with consecutive zxids.
type Run struct {
	Log                 *Log
	First, Last         txn.Zxid
	FirstTime, LastTime int64
	Offset, End         int64
	Count               int64

	startsWithRepeat bool
}

// Part returns the stretch of its log that the run takes.
func (r *Run) Part() txnlog.Part { return txnlog.Part{File: r.Log.File, Start: r.Offset, Stop: r.End} }

// continues reports whether next carries on from r with nothing between.
func (r *Run) continues(next *Run) bool {
	return next.Offset == r.End && (next.First == r.Last+1 || next.First == r.Last && next.startsWithRepeat)
}

func (r *Run) extend(next *Run) {
	if r.Count == 0 {
		*r = *next
		return
	}
	r.Last, r.LastTime, r.End, r.Count = next.Last, next.LastTime, next.End, r.Count+next.Count
}

// The kinds of Fault besides those of package format.
const (
	Unreadable format.Kind = "unreadable"
	// Gaps stands for more gaps than are kept one by one.
	Gaps format.Kind = "zxid-gap"
)

// Fault is a stretch of a log that a server cannot use.
type Fault struct {
	format.Damage
	Log *Log
	// Err is set for Unreadable.
	Err error
	// Opaque marks a sound record of the given Type, which no server can
	// apply. The record itself starts the next Run.
	Opaque bool
	Type   txn.Type
	// Folded counts the further faults and gaps that this one stands for.
	Folded int
}

// Lossy reports whether the stretch may have held a committed transaction.
func (f *Fault) Lossy() bool {
	switch f.Kind {
	case format.TornTail, format.DirtyPadding, format.EmptyLog:
		return f.Folded > 0
	case format.BadHeader:
		return f.Length > format.HeaderSize || f.Folded > 0
	case format.UnsupportedFormat:
		return f.Length != format.HeaderSize || f.Folded > 0
	}
	return !f.Opaque
}

// Marks counts the records of some sort in a log, and places the first.
type Marks struct {
	Count  int
	Offset int64
	Zxid   txn.Zxid
	Type   txn.Type
	// Length is that of the first's payload, and Longest of any.
	Length, Longest int
}

func (m *Marks) add(more Marks) {
	if m.Count == 0 {
		*m = more
	} else {
		m.Count, m.Longest = m.Count+more.Count, max(m.Longest, more.Longest)
	}
}

func mark(r *txnlog.Record) Marks {
	return Marks{1, r.Frame.Offset, r.Zxid, r.Type, len(r.Frame.Payload), len(r.Frame.Payload)}
}

const (
	// MaxSegments bounds a survey's memory. Past it, each log keeps
	// minSegments, and the rest of it is folded into one Fault.
	MaxSegments = 20_000
	minSegments = 16
)

type batchSurvey struct {
	segments          []Segment
	oversized, modern Marks
}

func (s *batchSurvey) read(b *txnlog.Batch, limit int) {
	*s = batchSurvey{segments: s.segments[:0]}
	var run *Run
	for r, damage := range b.Records {
		if damage != nil {
			s.segments, run = append(s.segments, Segment{Fault: &Fault{Damage: *damage}}), nil
			continue
		}
		if len(r.Frame.Payload) > limit {
			s.oversized.add(mark(r))
		}
		if r.Type >= txn.Check || !r.Type.Known() {
			if r.Type == txn.Check || !r.Type.Known() {
				s.segments, run = append(s.segments, Segment{Fault: &Fault{Damage: *format.Undecodable(r.Frame, nil), Opaque: true, Type: r.Type}}), nil
			} else if r.Type > txn.Multi {
				s.modern.add(mark(r))
			}
		}
		if run == nil || r.Zxid != run.Last+1 {
			run = &Run{First: r.Zxid, FirstTime: r.Time, Offset: r.Frame.Offset, startsWithRepeat: r.RepeatsZxid()}
			s.segments = append(s.segments, Segment{Run: run})
		}
		run.Last, run.LastTime, run.End, run.Count = r.Zxid, r.Time, r.Frame.End(), run.Count+1
	}
}

// ReadLogs reads every byte of the logs. Records longer than limit are marked.
func ReadLogs(ctx context.Context, files []datadir.File, limit int) ([]*Log, error) {
	logs, kept := make([]*Log, len(files)), 0
	err := txnlog.Scanner[batchSurvey]{
		Work: func(b *txnlog.Batch, s *batchSurvey) { s.read(b, limit) },
		Emit: func(b *txnlog.Batch, s *batchSurvey) error {
			if b.First {
				logs[b.Index] = &Log{File: *b.Log, Header: b.Header, Size: b.Size}
			}
			log := logs[b.Index]
			log.Oversized.add(s.oversized)
			log.Modern.add(s.modern)
			for _, segment := range s.segments {
				if log.add(segment, kept >= MaxSegments && len(log.Segments) >= minSegments) {
					kept++
				}
			}
			return nil
		},
		OnError: func(b *txnlog.Batch, err error) error {
			failure, isRead := errors.AsType[*format.ReadError](err)
			if !isRead || errors.Is(err, fs.ErrPermission) {
				return err
			}
			offset := min(failure.Offset, logs[b.Index].Whole.End)
			damage := format.Damage{Kind: Unreadable, Offset: offset, Length: max(b.Size-offset, format.MinFrameSize), AtEnd: true}
			logs[b.Index].add(Segment{Fault: &Fault{Damage: damage, Err: failure}}, false)
			return nil
		},
	}.Run(ctx, txnlog.Whole(files))
	return logs, err
}

// add reports whether the segment was kept as one of its own.
func (l *Log) add(segment Segment, fold bool) bool {
	var previous Segment
	if n := len(l.Segments); n > 0 {
		previous = l.Segments[n-1]
	}
	run, fault := segment.Run, segment.Fault
	adjoins := run != nil && l.Whole.Count > 0 && l.Whole.continues(run)
	if run != nil {
		run.Log = l
		l.Whole.extend(run)
	} else {
		fault.Log, fault.LastGood = l, l.Whole.Last
	}
	switch {
	case adjoins && previous.Run != nil:
		previous.Run.extend(run)
	case fault != nil && previous.Fault != nil && !previous.Fault.Opaque && !fault.Opaque && fault.Err == nil && previous.Fault.End() == fault.Offset:
		previous.Fault.Length, previous.Fault.AtEnd, previous.Fault.OneFrame = fault.End()-previous.Fault.Offset, fault.AtEnd, false
	case !fold:
		l.Segments = append(l.Segments, segment)
		return true
	default:
		if previous.Fault == nil {
			previous.Fault = &Fault{Log: l, Damage: format.Damage{Kind: Gaps, Offset: previous.Run.End}}
			if fault != nil {
				previous.Fault.Damage = fault.Damage
			}
			l.Segments = append(l.Segments, Segment{Fault: previous.Fault})
		}
		folded, end := previous.Fault, l.Whole.End
		if fault != nil {
			end = fault.End()
		}
		if fault != nil || !adjoins && folded.End() == run.Offset && folded.Kind == Gaps {
			folded.Folded++
		}
		folded.Folded = max(folded.Folded, 1)
		folded.Length, folded.AtEnd, folded.OneFrame, folded.Opaque = end-folded.Offset, true, false, false
	}
	return false
}
