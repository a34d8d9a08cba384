package format

import (
	"errors"
	"io"
	"math"
	"sync"

	"github.com/zklog/zklog/pkg/checksum"
	"github.com/zklog/zklog/pkg/padding"
)

const (
	readSize = 256 << 10
	// readAhead usually takes in the frame that crosses the end of a section.
	readAhead = 4 << 10
	// sumStep is the distance between the running checksums that a window keeps.
	sumStep = 1 << 10
)

// window is the part of a log that is in memory. Over a file it can move
// anywhere; over a stream it holds everything from keep onward.
type window struct {
	file   io.ReaderAt
	stream io.Reader
	size   int64 // for a stream, MaxInt64 until it ends
	err    error // the first failure to read; the input seems to end there

	buf  []byte
	base int64 // the offset of buf[0]
	keep int64 // a stream may drop what lies before
	stop int64 // a file is not read ahead much past this

	// sums[i] is the checksum of the i*sumStep bytes from sumsBase. With it, a
	// search that meets many long false frames still takes linear time.
	sums     []uint32
	sumsBase int64
	side     []byte

	// While keepLent is set, a buffer that has lent a payload is not written
	// again: it goes to held, and at a Reset back to its pool.
	keepLent, lent bool
	held           [][]byte
}

// pools has buffers of readSize, twice that, and so on, each with some to spare.
// Sharing them keeps the few large ones from piling up in every Reader.
var pools [6]sync.Pool

func poolFor(n int64) (pool *sync.Pool, size int64) {
	const slack = 4 * readAhead
	for i := range pools {
		if size := int64(readSize<<i + slack); n <= size {
			return &pools[i], size
		}
	}
	return nil, n
}

func newBuffer(n int64) []byte {
	pool, size := poolFor(n)
	if pool != nil {
		if p, ok := pool.Get().(*[]byte); ok {
			return (*p)[:0]
		}
	}
	return make([]byte, 0, size)
}

// recycled gives w's buffers back, and returns an empty window.
func (w *window) recycled() window {
	for _, p := range append(w.held, w.buf) {
		if pool, _ := poolFor(int64(cap(p))); pool != nil && p != nil {
			pool.Put(&p)
		}
	}
	clear(w.held[:cap(w.held)])
	return window{sums: w.sums[:0], side: w.side, held: w.held[:0]}
}

func (w *window) end() int64 { return w.base + int64(len(w.buf)) }

func (w *window) holds(offset, n int64) bool { return offset >= w.base && offset+n <= w.end() }

// peek returns at least n bytes from offset, or all that the input has left.
// They are valid until the window next moves.
func (w *window) peek(offset, n int64) []byte {
	if !w.holds(offset, min(n, w.size-offset)) && offset < w.size {
		if w.file != nil {
			w.fillFromFile(offset, n)
		} else {
			w.fillFromStream(offset + n)
		}
	}
	if !w.holds(offset, 0) {
		return nil
	}
	return w.buf[offset-w.base:]
}

// slide drops the bytes before offset and makes room for n from there.
func (w *window) slide(offset, n int64) {
	var kept []byte
	if w.holds(offset, 0) {
		kept = w.buf[offset-w.base:]
	}
	if w.keepLent && w.lent || int64(cap(w.buf)) < n {
		if w.keepLent && w.buf != nil {
			w.held = append(w.held, w.buf)
		}
		w.buf, w.lent = newBuffer(max(n, int64(len(kept)))), false
	}
	w.buf, w.base = append(w.buf[:0], kept...), offset
}

func (w *window) fillFromFile(offset, n int64) {
	n = min(max(n, min(readSize+readAhead, max(w.stop-offset, 0)+readAhead)), w.size-offset)
	w.slide(offset, n)
	got := w.readAt(w.buf[len(w.buf):n], w.end())
	w.buf = w.buf[:len(w.buf)+got]
}

func (w *window) readAt(p []byte, offset int64) int {
	n, err := w.file.ReadAt(p, offset)
	if n < len(p) {
		w.ended(offset+int64(n), err)
	}
	return n
}

func (w *window) ended(offset int64, err error) {
	w.size = min(w.size, offset)
	if !errors.Is(err, io.EOF) && w.err == nil {
		w.err = &ReadError{Offset: offset, Err: err}
	}
}

// fillFromStream grows the buffer as bytes arrive, never from a stated length.
func (w *window) fillFromStream(end int64) {
	for w.end() < min(end, w.size) {
		if len(w.buf) == cap(w.buf) {
			from := min(max(w.keep, w.base), w.end())
			kept := w.end() - from
			w.slide(from, max(2*readSize, kept+kept/2))
		}
		n, err := w.stream.Read(w.buf[len(w.buf):cap(w.buf)])
		if w.buf = w.buf[:len(w.buf)+n]; err != nil {
			w.ended(w.end(), err)
		}
	}
}

// glance is like peek, but it returns at most n bytes and leaves a file's
// window where it is.
func (w *window) glance(offset, n int64) []byte {
	if w.file == nil || w.holds(offset, n) {
		p := w.peek(offset, n)
		return p[:min(n, int64(len(p)))]
	}
	if n = min(n, w.size-offset); n <= 0 {
		return nil
	}
	if int64(cap(w.side)) < n {
		w.side = make([]byte, n)
	}
	return w.side[:w.readAt(w.side[:n], offset)]
}

// sum returns the checksum of the bytes in [from, to).
func (w *window) sum(from, to int64) uint32 {
	if to-from <= 4*sumStep {
		return checksum.Sum(w.glance(from, to-from))
	}
	known := w.sumsBase + int64(len(w.sums)-1)*sumStep
	if len(w.sums) == 0 || from < w.sumsBase || from > known {
		w.sums, w.sumsBase, known = append(w.sums[:0], checksum.Initial), from, from
	}
	for known+sumStep <= to {
		p := w.glance(known, min(readSize, to-known))
		if len(p) < sumStep {
			return 0
		}
		for ; len(p) >= sumStep; p, known = p[sumStep:], known+sumStep {
			w.sums = append(w.sums, checksum.Update(w.sums[len(w.sums)-1], p[:sumStep]))
		}
	}
	return checksum.Suffix(w.runningSum(to), w.runningSum(from), to-from)
}

func (w *window) runningSum(offset int64) uint32 {
	i := (offset - w.sumsBase) / sumStep
	start := w.sumsBase + i*sumStep
	return checksum.Update(w.sums[i], w.glance(start, offset-start))
}

// release lets a stream drop what lies well before offset.
func (w *window) release(offset int64) { w.keep = offset - 2*sumStep }

// skipZeros returns the offset of the first non-zero byte in [offset, limit),
// or else where the search ended.
func (w *window) skipZeros(offset, limit int64, release bool) int64 {
	for offset < min(limit, w.size) {
		if w.file != nil && !w.holds(offset, 1) {
			found, err := padding.Skip(w.file, offset, min(limit, w.size))
			if err != nil {
				w.ended(found, err)
			}
			return found
		}
		if release {
			w.release(offset)
		}
		p := w.peek(offset, 1)
		zeros := padding.Leading(p)
		if offset += int64(zeros); zeros < len(p) {
			break
		}
	}
	return min(offset, limit)
}

const unbounded = math.MaxInt64 - 1<<32
