// Package jute reads and writes the primitives of ZooKeeper's serialisation:
// big-endian integers, and buffers that start with their length.
package jute

import (
	"encoding/binary"
	"math"
)

// Decoder reads fields from a byte slice. Reading past the end is remembered
// and yields zero values, so a record is a list of fields and one check.
type Decoder struct {
	data []byte
	at   int // past len(data) once a read has failed
	bad  int32
}

// NewDecoder returns a Decoder that lends parts of p.
func NewDecoder(p []byte) Decoder { return Decoder{data: p} }

// Failed reports whether a field ran past the end or had an impossible length.
func (d *Decoder) Failed() bool { return d.at > len(d.data) }

// Fail marks the input as undecodable.
func (d *Decoder) Fail() { d.at = len(d.data) + 1 }

// Len returns the number of unread bytes, or a negative one after a failure.
func (d *Decoder) Len() int { return len(d.data) - d.at }

// Offset returns the number of bytes read.
func (d *Decoder) Offset() int { return d.at }

// Since returns the bytes read since an earlier Offset.
func (d *Decoder) Since(offset int) []byte {
	if d.Failed() {
		return nil
	}
	return d.data[offset:d.at]
}

// Byte reads one byte.
func (d *Decoder) Byte() byte {
	if d.Len() < 1 {
		d.Fail()
		return 0
	}
	d.at++
	return d.data[d.at-1]
}

// Int reads 4 bytes.
func (d *Decoder) Int() int32 {
	if d.Len() < 4 {
		d.Fail()
		return 0
	}
	d.at += 4
	return int32(binary.BigEndian.Uint32(d.data[d.at-4 : d.at]))
}

// Long reads 8 bytes.
func (d *Decoder) Long() int64 {
	if d.Len() < 8 {
		d.Fail()
		return 0
	}
	d.at += 8
	return int64(binary.BigEndian.Uint64(d.data[d.at-8 : d.at]))
}

// Buffer reads a buffer or a string. Null is nil; empty is not.
func (d *Decoder) Buffer() []byte {
	if d.at += 4; d.at <= len(d.data) {
		start, n := d.at, binary.BigEndian.Uint32(d.data[d.at-4:d.at])
		if uint(n) <= uint(len(d.data)-start) {
			d.at += int(n)
			return d.data[start:d.at:d.at]
		} else if int32(n) != -1 {
			d.at, d.bad = math.MaxInt/2, int32(n)
		}
	}
	return nil
}

// Skip passes over prefix if the unread bytes start with it.
func (d *Decoder) Skip(prefix string) bool {
	if end := d.at + len(prefix); end <= len(d.data) && string(d.data[d.at:end]) == prefix {
		d.at = end
		return true
	}
	return false
}

// BadLength returns the length of the buffer that did not fit, or 0.
func (d *Decoder) BadLength() int32 { return d.bad }

// Rest reads all that is left.
func (d *Decoder) Rest() []byte {
	start := d.at
	d.at = max(d.at, len(d.data))
	return d.Since(start)
}

// Count reads the length of a vector whose items take at least itemSize bytes
// each, and fails if they cannot fit. A null vector has a negative count.
func (d *Decoder) Count(itemSize int) int {
	n := int(d.Int())
	if int64(n)*int64(itemSize) > int64(d.Len()) {
		d.Fail()
		return 0
	}
	return n
}

// AppendInt appends 4 bytes.
func AppendInt(dst []byte, v int32) []byte { return binary.BigEndian.AppendUint32(dst, uint32(v)) }

// AppendLong appends 8 bytes.
func AppendLong(dst []byte, v int64) []byte { return binary.BigEndian.AppendUint64(dst, uint64(v)) }

// AppendBool appends 1 or 0.
func AppendBool(dst []byte, v bool) []byte {
	if v {
		return append(dst, 1)
	}
	return append(dst, 0)
}

// AppendBuffer appends a buffer or a string; nil is null.
func AppendBuffer(dst, p []byte) []byte {
	if p == nil {
		return AppendInt(dst, -1)
	}
	return append(AppendInt(dst, int32(len(p))), p...)
}

// FillLength sets the 4 bytes at offset to the number of bytes after them.
func FillLength(p []byte, offset int) {
	binary.BigEndian.PutUint32(p[offset:], uint32(len(p)-offset-4))
}
