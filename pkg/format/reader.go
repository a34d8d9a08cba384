package format

import (
	"encoding/binary"
	"io"

	"github.com/zklog/zklog/pkg/checksum"
	"github.com/zklog/zklog/pkg/txn"
)

// Reader reads the frames of one log, and goes on past damage. What it makes
// of the bytes from an offset depends on nothing before that offset, so
// Readers can share out the sections of one file.
type Reader struct {
	window
	maxPayload int64

	header     Header
	headerRead bool
	guessing   bool    // in Align
	pending    *Damage // found in the header, for Next to return

	next     int64
	lastGood txn.Zxid
}

// NewReader reads a log from a stream.
func NewReader(r io.Reader) *Reader {
	return &Reader{window: window{stream: r, size: unbounded, stop: unbounded}, maxPayload: MaxStreamPayload}
}

// NewReaderAt reads a log of the given size. It skips the holes of a sparse
// file, and copes with a server that is appending.
func NewReaderAt(r io.ReaderAt, size int64) *Reader {
	var reader Reader
	reader.Reset(r, size, 0, unbounded)
	return &reader
}

// Reset makes r read what starts in the section [start, stop) of a log, and
// keeps its buffers. Start is 0, or the Offset that another Reader has reached.
func (r *Reader) Reset(file io.ReaderAt, size, start, stop int64) {
	*r = Reader{window: r.recycled(), maxPayload: MaxPayload, next: start, headerRead: start > 0}
	r.file, r.size, r.base, r.stop = file, size, start, stop
}

// KeepPayloads makes all payloads stay valid until the next Reset.
func (r *Reader) KeepPayloads() { r.keepLent = true }

// Offset returns where the next frame or damage starts. After io.EOF at the
// end of the log it is at least the size of the input.
func (r *Reader) Offset() int64 { return r.next }

// Header returns the log's header. If that is damaged, so is the first thing
// that Next returns.
func (r *Reader) Header() Header {
	if !r.headerRead {
		r.headerRead = true
		r.pending = r.readHeader()
	}
	return r.header
}

func (r *Reader) readHeader() *Damage {
	p := r.peek(0, HeaderSize)
	if len(p) < HeaderSize {
		r.next = unbounded
		return &Damage{Kind: EmptyLog, Length: int64(len(p)), AtEnd: true}
	}
	r.header = Header{int32(binary.BigEndian.Uint32(p[4:])), int64(binary.BigEndian.Uint64(p[8:]))}
	r.next = HeaderSize
	magic := int32(binary.BigEndian.Uint32(p))
	switch {
	case string(p[:4]) == Magic && r.header.Version == Version:
		return nil
	case string(p[:4]) == Magic:
		// Servers never look at the version, so whole frames are read on.
		if r.frameEnd(HeaderSize) == 0 {
			r.next = unbounded
		}
		return &Damage{Kind: UnsupportedFormat, Length: HeaderSize, Declared: r.header.Version, AtEnd: r.next == unbounded}
	case IsVersion1(r.peek(0, 64<<10)):
		r.next = unbounded
		return &Damage{Kind: UnsupportedFormat, Declared: 1, AtEnd: true}
	}
	r.header = Header{Version: Version}
	damage := &Damage{Kind: BadHeader, Declared: magic}
	if r.resume(damage, r.search(0, unbounded)); damage.AtEnd && damage.Length == 0 {
		damage.Kind, damage.Length = EmptyLog, r.size
	}
	return damage
}

// Next returns the next frame, whose payload is valid until the next call. The
// error is io.EOF at the end; a *Damage, after which reading can go on; or a
// *ReadError, which is final.
func (r *Reader) Next() (Frame, error) {
	if frame, ok := r.NextBuffered(); ok {
		return frame, nil
	}
	r.Header()
	damage := r.pending
	r.pending = nil
	for damage == nil {
		if r.next >= r.stop || r.next >= r.size && r.err == nil {
			return Frame{}, io.EOF
		}
		r.release(r.next)
		if length := r.likely(r.next); length > 0 {
			r.peek(r.next, length+Overhead)
			if frame, ok := r.NextBuffered(); ok {
				return frame, nil
			}
		}
		if damage = r.diagnose(); r.err != nil {
			break
		}
	}
	if r.err != nil {
		return Frame{}, r.err
	}
	damage.LastGood = r.lastGood
	return Frame{}, damage
}

// NextBuffered returns the next frame if it is whole and already in memory.
// Unlike Next, it leaves the payloads returned before it valid.
func (r *Reader) NextBuffered() (frame Frame, ok bool) {
	at := r.next - r.base
	if r.next >= r.stop || r.pending != nil || !r.headerRead || at < 0 || at+MinFrameSize > int64(len(r.buf)) {
		return Frame{}, false
	}
	p := r.buf[at:]
	head := parsePrefix(p)
	end := prefixSize + head.length
	if head.length < txn.HeaderSize || end >= int64(len(p)) || p[end] != endOfRecord {
		return Frame{}, false
	}
	payload := p[prefixSize:end:end]
	if uint64(checksum.Sum(payload)) != head.sum {
		return Frame{}, false
	}
	frame = Frame{Offset: r.next, Payload: payload}
	r.next, r.lastGood, r.lent = r.next+end+1, txn.ZxidOf(payload), true
	return frame, true
}

// plausible reports whether a frame could start with head.
func (r *Reader) plausible(head prefix) bool {
	return head.length >= txn.HeaderSize && head.length <= r.maxPayload && head.sum>>32 == 0 && checksum.Possible(uint32(head.sum))
}

func (r *Reader) prefixAt(offset int64) prefix {
	var p [prefixSize]byte
	copy(p[:], r.glance(offset, prefixSize))
	return parsePrefix(p[:])
}

func (r *Reader) endsAt(offset int64) bool {
	p := r.glance(offset, 1)
	return len(p) == 1 && p[0] == endOfRecord
}

// trustedLength is the longest frame that is read before its checksum is known.
const trustedLength = 4 << 20

// likely returns the payload length of the frame expected at offset, if that is
// worth reading into memory, or else 0.
func (r *Reader) likely(offset int64) int64 {
	r.peek(offset, prefixSize)
	head := r.prefixAt(offset)
	if !r.plausible(head) || !r.endsAt(offset+prefixSize+head.length) || head.length > trustedLength && r.frameEnd(offset) == 0 {
		return 0
	}
	return head.length
}

// Align moves to the first whole frame in the section, for a Reader whose start
// was chosen blindly. It is a guess, as a znode's data can hold frames: the
// result counts only if the Reader of the section before ends at this Offset.
func (r *Reader) Align() {
	limit := r.maxPayload
	r.maxPayload, r.guessing = trustedLength, true
	found := r.search(r.next, r.stop)
	r.next, r.maxPayload, r.guessing = found.frame, limit, false
	if found.frame < 0 {
		r.next = r.stop
	}
}
