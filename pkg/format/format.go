// Package format reads and writes one ZooKeeper transaction log file.
//
// A log is a 16-byte header, frames, and then zeros. A frame is
//
//	checksum (8 bytes) | length (4) | payload (length) | 0x42
//
// where the checksum is the Adler-32 of the payload alone.
package format

import (
	"encoding/binary"

	"github.com/zklog/zklog/pkg/checksum"
	"github.com/zklog/zklog/pkg/txn"
)

const (
	// Magic starts every log.
	Magic = "ZKLG"
	// Version is the format of ZooKeeper 3.0 and later.
	Version = 2
	// HeaderSize is the offset of the first frame.
	HeaderSize = 16
	// Overhead is what a frame adds to its payload.
	Overhead = prefixSize + 1
	// MinFrameSize is the size of a frame whose transaction has no body.
	MinFrameSize = Overhead + txn.HeaderSize

	// MaxPayload is the longest record read from a file, a thousand times a
	// server's default limit. Its checksum is verified before it is held in memory.
	MaxPayload = 1 << 30
	// MaxStreamPayload is the longest record read from a stream, where it has
	// to be held in memory before it can be verified.
	MaxStreamPayload = 48 << 20

	prefixSize  = 12
	endOfRecord = 0x42
)

// Header is the start of a log.
type Header struct {
	Version int32
	DBID    int64
}

// Append appends the header's 16 bytes.
func (h Header) Append(dst []byte) []byte {
	dst = binary.BigEndian.AppendUint32(append(dst, Magic...), uint32(h.Version))
	return binary.BigEndian.AppendUint64(dst, uint64(h.DBID))
}

// Frame is a record whose length, checksum and end mark hold.
type Frame struct {
	Offset  int64
	Payload []byte
}

// End returns the offset just past the frame.
func (f Frame) End() int64 { return f.Offset + int64(len(f.Payload)) + Overhead }

// Zxid returns the zxid of the frame's transaction.
func (f Frame) Zxid() txn.Zxid { return txn.ZxidOf(f.Payload) }

// AppendFrame appends the frame for a payload.
func AppendFrame(dst, payload []byte) []byte {
	dst = binary.BigEndian.AppendUint64(dst, uint64(checksum.Sum(payload)))
	dst = binary.BigEndian.AppendUint32(dst, uint32(len(payload)))
	return append(append(dst, payload...), endOfRecord)
}

// prefix is the checksum and length that a frame starts with.
type prefix struct {
	sum    uint64
	length int64
}

func parsePrefix(p []byte) prefix {
	return prefix{binary.BigEndian.Uint64(p), int64(int32(binary.BigEndian.Uint32(p[8:])))}
}

// IsVersion1 reports whether a file that starts with p is a log from before
// ZooKeeper 3.0, whose frames have no checksum and follow no header.
func IsVersion1(p []byte) bool {
	if len(p) < 4 {
		return false
	}
	n := int64(binary.BigEndian.Uint32(p))
	return n >= txn.HeaderSize && n+4 < int64(len(p)) && p[n+4] == endOfRecord && new(txn.Txn).Decode(p[4:n+4]) == nil
}
