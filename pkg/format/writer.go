package format

import (
	"fmt"
	"io"

	"github.com/zklog/zklog/pkg/padding"
	"github.com/zklog/zklog/pkg/txn"
)

// Writer appends frames to one log and preallocates as a server does. It
// buffers: call Flush, and then sync the file.
type Writer struct {
	// Prealloc is the step by which the file grows, 64 MiB at first. Zero
	// turns padding off.
	Prealloc int64

	file    io.WriterAt
	buf     []byte
	flushed int64 // the offset of buf[0]
	size    int64
	err     error
}

// NewWriter starts a log in an empty file.
func NewWriter(file io.WriterAt, dbid int64) *Writer {
	return &Writer{Prealloc: padding.DefaultStep, file: file, buf: Header{Version, dbid}.Append(nil), size: HeaderSize}
}

// ResumeWriter continues a log of the given size whose last frame ends at end.
func ResumeWriter(file io.WriterAt, end, size int64) *Writer {
	return &Writer{Prealloc: padding.DefaultStep, file: file, flushed: end, size: size}
}

// Offset returns where the next frame will start.
func (w *Writer) Offset() int64 { return w.flushed + int64(len(w.buf)) }

// Write appends one frame. After a failure to write, every call fails.
func (w *Writer) Write(payload []byte) error {
	if len(payload) < txn.HeaderSize || len(payload) > MaxPayload {
		return fmt.Errorf("a record must have %d to %d bytes, not %d", txn.HeaderSize, MaxPayload, len(payload))
	}
	// The header goes first, so that a crash cannot leave a file of zeros.
	if size := padding.Grow(w.size, w.Offset(), w.Prealloc); size != w.size && w.Flush() == nil {
		_, w.err = w.file.WriteAt([]byte{0}, size-1)
		w.size = size
	}
	if w.buf = AppendFrame(w.buf, payload); len(w.buf) >= readSize {
		return w.Flush()
	}
	return w.err
}

// Flush hands the buffered frames to the file.
func (w *Writer) Flush() error {
	if w.err == nil && len(w.buf) > 0 {
		_, w.err = w.file.WriteAt(w.buf, w.flushed)
	}
	w.flushed, w.buf = w.Offset(), w.buf[:0]
	return w.err
}
