// Package padding knows the zeros at the end of a transaction log: how many a
// server preallocates, and how to get past them without reading holes.
package padding

import (
	"bytes"
	"errors"
	"io"
	"sync"
)

const (
	// DefaultStep is the server's default preAllocSize, in bytes.
	DefaultStep = 64 << 20
	// margin is how near the end of the file a server writes before it pads.
	margin = 4096

	blockSize = 256 << 10
)

// Grow returns the size that a server gives a log of the given size before it
// appends at position. A step of zero turns padding off.
func Grow(size, position, step int64) int64 {
	switch {
	case step <= 0 || position+margin < size:
		return size
	case position <= size:
		return size + step
	default:
		return (position + step) / step * step
	}
}

// Sparse is a reader that knows where its holes are. Functions of this package
// skip the holes of an *os.File and of a Sparse.
type Sparse interface {
	// DataExtent returns the first stretch at or after offset that may hold
	// non-zero bytes. With none, start is at or past the end of the file.
	DataExtent(offset int64) (start, end int64)
}

// Extent returns the first stretch of [from, to) that is not a hole; start
// equals to when there is none.
func Extent(r io.ReaderAt, from, to int64) (start, end int64) {
	if sparse, ok := r.(Sparse); ok {
		start, end = sparse.DataExtent(from)
	} else {
		start, end = fileExtent(r, from)
	}
	return min(start, to), min(end, to)
}

var blocks = sync.Pool{New: func() any { return new([blockSize]byte) }}

// Skip returns the offset of the first non-zero byte in [from, to), or to.
func Skip(r io.ReaderAt, from, to int64) (int64, error) {
	block := blocks.Get().(*[blockSize]byte)
	defer blocks.Put(block)
	for from < to {
		start, end := Extent(r, from, to)
		for from = start; from < end; from += blockSize {
			n, err := r.ReadAt(block[:min(blockSize, end-from)], from)
			if zeros := Leading(block[:n]); zeros < n {
				return from + int64(zeros), nil
			}
			if errors.Is(err, io.EOF) {
				return to, nil
			} else if err != nil {
				return from + int64(n), err
			}
		}
		from = end
	}
	return to, nil
}

var zeros [2048]byte

// Leading returns how many zero bytes p starts with.
func Leading(p []byte) int {
	n := 0
	for len(p)-n >= len(zeros) && bytes.Equal(p[n:n+len(zeros)], zeros[:]) {
		n += len(zeros)
	}
	for n < len(p) && p[n] == 0 {
		n++
	}
	return n
}

// Trim returns p without the zero bytes that it ends with.
func Trim(p []byte) []byte {
	for len(p) >= len(zeros) && bytes.Equal(p[len(p)-len(zeros):], zeros[:]) {
		p = p[:len(p)-len(zeros)]
	}
	return bytes.TrimRight(p, "\x00")
}
