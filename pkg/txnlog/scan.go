package txnlog

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/zklog/zklog/internal/ordered"
	"github.com/zklog/zklog/internal/progress"
	"github.com/zklog/zklog/pkg/datadir"
	"github.com/zklog/zklog/pkg/format"
	"github.com/zklog/zklog/pkg/padding"
)

// sectionSize keeps a batch and its output within a core's cache.
const sectionSize = 256 << 10

// ErrStop ends a scan early without an error, when Emit returns it.
var ErrStop = errors.New("stop scanning")

// Scanner reads logs on all cores, also within one file, with a bounded number
// of bytes in flight. One worker and many give the same batches of records.
//
// R holds what Work makes of a batch for Emit. It is reused, so Work must reset it.
type Scanner[R any] struct {
	// Work, if set, runs on many batches at once. It must change nothing but
	// its R, as it may also be run on a stretch that is then read again.
	Work func(*Batch, *R)
	// Emit gets the batches in order, one at a time.
	Emit func(*Batch, *R) error
	// OnError, if set, decides whether a log that cannot be opened or read to
	// its end stops the scan. It is called after Emit, for the batch that failed.
	OnError func(*Batch, error) error
	// Workers defaults to the number of cores.
	Workers int

	// awaitTail withholds an unfinished end of the last log, and passed drops
	// the frames at a batch's start that Follow has delivered before.
	awaitTail bool
	passed    func(format.Frame) bool
}

// source is a part that is being read.
type source struct {
	*Part
	index    int
	isNewest bool
	closer   io.Closer
	content  io.ReaderAt
	stream   *format.Reader
	size     int64
	issued   int64        // sections before this offset are handed out
	reached  atomic.Int64 // where the next frame starts, by the batches emitted
}

// job is one section of a source. Any but the first starts at a guess, which
// holds if the section before it ends there.
type job[R any] struct {
	Batch
	result      R
	source      *source
	reader      format.Reader
	copied      []byte // a stream's payloads
	start, stop int64
	guessed     bool
	entry, exit int64
	weight      int64 // for the progress meter
}

type scan[R any] struct {
	Scanner[R]
	parts   []Part
	opened  int
	current *source
	meter   *progress.Meter

	mu   sync.Mutex
	open map[*source]struct{} // nil once the scan is over
}

// Run scans the parts in the order given.
func (s Scanner[R]) Run(ctx context.Context, parts []Part) error {
	run := &scan[R]{Scanner: s, parts: parts, meter: progress.From(ctx), open: map[*source]struct{}{}}
	run.meter.Expect(int64(len(parts)) * partWeight)
	err := ordered.Pipeline[job[R]]{Next: run.next, Work: run.work, Emit: run.emit, Workers: s.Workers}.Run(ctx)
	run.mu.Lock()
	defer run.mu.Unlock()
	for src := range run.open {
		_ = src.closer.Close() // nothing was written
	}
	if run.open = nil; errors.Is(err, ErrStop) {
		return nil
	}
	return err
}

// partWeight is a log's share of the progress meter: sizes are not known until
// the files are opened, and are mostly padding.
const partWeight = 16 << 20

func (s *scan[R]) next(j *job[R]) error {
	j.clear()
	if j.First = s.current == nil; j.First {
		if s.opened == len(s.parts) {
			return io.EOF
		}
		s.current = &source{Part: &s.parts[s.opened], index: s.opened, isNewest: s.opened == len(s.parts)-1}
		s.opened++
		j.err = s.openSource(s.current)
	}
	src := s.current
	j.source, j.Log, j.Index, j.Size, j.Header, j.weight = src, &src.File, src.index, src.size, format.Header{}, 0
	switch {
	case j.err != nil:
		j.Last = true
	case src.stream != nil:
		j.readStream()
	default:
		j.takeSection()
	}
	if j.Last {
		s.current = nil
	}
	return nil
}

func (s *scan[R]) openSource(src *source) error {
	if src.Stream != nil {
		stream, err := src.Stream()
		if err != nil {
			return err
		}
		src.closer, src.stream = stream, format.NewReader(stream)
	} else {
		content, size, err := src.Open()
		if err != nil {
			return err
		}
		src.closer, src.content, src.size, src.issued = content, content, size, src.Start
		src.reached.Store(src.Start)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.open == nil {
		return errors.Join(ErrStop, src.closer.Close())
	}
	s.open[src] = struct{}{}
	return nil
}

// readStream parses here, as a stream has one position, and copies the
// payloads out of the Reader's way.
func (j *job[R]) readStream() {
	j.Header = j.source.stream.Header()
	j.Last = !j.take(j.source.stream)
	j.copied = j.copied[:0]
	if n := len(j.Frames); n > 0 {
		j.copied = slices.Grow(j.copied, int(j.Frames[n-1].End()-j.Frames[0].Offset))
	}
	for i, frame := range j.Frames {
		j.copied = append(j.copied, frame.Payload...)
		j.Frames[i].Payload = j.copied[len(j.copied)-len(frame.Payload):]
	}
}

// takeSection gives j the next stretch of its file that is not a hole.
func (j *job[R]) takeSection() {
	src := j.source
	end := src.size
	if src.Stop > 0 {
		end = min(end, src.Stop)
	}
	reached := src.reached.Load()
	j.start, j.guessed = min(max(src.issued, reached), max(end, src.Start)), reached < src.issued
	data := j.start
	if j.guessed && end-j.start > sectionSize {
		data, _ = padding.Extent(src.content, j.start, end)
		// A frame starts with up to 7 zeros, which may lie in the hole.
		j.start = max(j.start, data-7)
	}
	if j.stop = data + sectionSize; j.stop >= end {
		j.Last, j.stop = true, src.Stop
		if src.Stop == 0 {
			j.stop = src.size + 1
		}
	} else {
		j.Last = false
	}
	j.weight = partWeight * (min(j.stop, end) - src.issued) / max(end-src.Start, 1)
	src.issued = j.stop
}

func (s *scan[R]) work(j *job[R]) {
	if j.source.content != nil {
		s.readSection(j)
	}
	if s.passed != nil {
		j.Frames = slices.DeleteFunc(j.Frames, s.passed)
	}
	if s.Work != nil {
		s.Work(&j.Batch, &j.result)
	}
}

func (s *scan[R]) readSection(j *job[R]) {
	src, r := j.source, &j.reader
	j.clear()
	r.Reset(src.content, src.size, j.start, j.stop)
	r.KeepPayloads()
	if j.guessed {
		r.Align()
	} else if j.start == 0 {
		j.Header = r.Header()
	}
	j.entry = r.Offset()
	for more := true; more; {
		more = j.take(r)
	}
	if j.exit = r.Offset(); j.err != nil {
		j.exit = math.MaxInt64
	}
	if last := len(j.damage) - 1; last >= 0 && src.isNewest && unfinished(j.damage[last]) &&
		(s.awaitTail || src.BeingWritten(func() bool { return nowWhole(&src.File, j.damage[last].Offset) })) {
		j.damage = j.damage[:last]
	}
}

// unfinished reports whether damage is what a server leaves in mid-write.
func unfinished(d *format.Damage) bool {
	return d.AtEnd && (d.Kind == format.TornTail || d.Kind == format.BadEOR || d.Kind == format.EmptyLog && d.Length < format.HeaderSize)
}

func nowWhole(log *datadir.File, offset int64) bool {
	content, size, err := log.Open()
	if err != nil {
		return false
	}
	defer content.Close()
	var r format.Reader
	r.Reset(content, size, offset, size+1)
	_, err = r.Next()
	return err == nil || errors.Is(err, io.EOF)
}

func (s *scan[R]) emit(j *job[R]) error {
	src := j.source
	defer j.reader.Reset(nil, 0, 0, 0) // lets other jobs have its buffers
	if src.content != nil {
		// An error in a guessed section may lie before the true start.
		if reached := src.reached.Load(); !j.First && (j.entry != reached || j.err != nil) {
			j.start, j.guessed = reached, false
			s.work(j)
		}
		src.reached.Store(j.exit)
	}
	s.meter.Add(j.weight)
	if j.Last && src.closer != nil {
		s.mu.Lock()
		delete(s.open, src)
		s.mu.Unlock()
		_ = src.closer.Close() // nothing was written
	}
	if err := s.Emit(&j.Batch, &j.result); err != nil || j.err == nil {
		return err
	}
	if s.OnError != nil {
		return s.OnError(&j.Batch, j.err)
	}
	return describe(j.Log, j.err)
}

// SkipPurged is an OnError that passes over a log which a live server has
// deleted since it was listed.
func SkipPurged(b *Batch, err error) error {
	if _, gone := os.Lstat(b.Log.Path); errors.Is(err, fs.ErrNotExist) && gone != nil {
		return nil
	}
	return describe(b.Log, err)
}

// describe names the file in an error that does not already.
func describe(log *datadir.File, err error) error {
	if _, ok := errors.AsType[*format.ReadError](err); ok {
		return fmt.Errorf("cannot read %s %w", log.Path, err)
	}
	return err
}
