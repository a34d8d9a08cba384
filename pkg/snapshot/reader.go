package snapshot

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/zklog/zklog/internal/jute"
	"github.com/zklog/zklog/pkg/checksum"
	"github.com/zklog/zklog/pkg/txn"
)

const readSize = 256 << 10

// Reader streams one snapshot: plain, gzip or snappy. Nothing that it returns
// can be trusted until Next has returned io.EOF, as the seals come last.
type Reader struct {
	source  io.Reader
	drained bool

	buf    []byte
	at     int    // the first unread byte of buf
	base   int64  // the offset of buf[0]
	sum    uint32 // of all bytes before base
	err    error
	tables *Tables

	node    Node
	summary Summary
}

// NewReader returns a Reader for the snapshot in r.
func NewReader(r io.Reader) *Reader {
	source, compression := Decompress(r)
	return &Reader{source: source, sum: checksum.Initial, summary: Summary{Compression: compression}}
}

// Summary describes what has been read.
func (r *Reader) Summary() Summary { return r.summary }

func (r *Reader) offset() int64 { return r.base + int64(r.at) }

func (r *Reader) fail(fault Fault, length int32) {
	if r.err == nil {
		r.err = &Damage{Fault: fault, Offset: r.offset(), Length: length}
	}
}

// fill reads until n unread bytes are in memory. The buffer grows as bytes
// arrive, never from a stated length.
func (r *Reader) fill(n int) bool {
	for len(r.buf)-r.at < n && !r.drained && r.err == nil {
		if len(r.buf) == cap(r.buf) {
			r.sum, r.base = checksum.Update(r.sum, r.buf[:r.at]), r.offset()
			unread := r.buf[r.at:]
			if len(unread) >= cap(r.buf)/2 && cap(r.buf) < n+readSize || cap(r.buf) == 0 {
				r.buf = make([]byte, 0, min(4*len(unread), n)+readSize)
			}
			r.buf, r.at = append(r.buf[:0], unread...), 0
		}
		got, err := r.source.Read(r.buf[len(r.buf):cap(r.buf)])
		r.buf, r.drained = r.buf[:len(r.buf)+got], err != nil
		if err != io.EOF && errors.Is(err, io.EOF) {
			// From Next, anything that wraps io.EOF says that the seals hold.
			r.err = fmt.Errorf("%s: %w", err.Error(), io.ErrUnexpectedEOF)
			break
		}
		if _, isIO := errors.AsType[*fs.PathError](err); isIO || err != nil && err != io.EOF && r.summary.Compression == Plain {
			r.err = err
		} else if errors.Is(err, io.ErrUnexpectedEOF) {
			r.fail(CutShort, 0)
		} else if err != nil && err != io.EOF {
			r.fail(BadCompression, 0)
		}
	}
	return len(r.buf)-r.at >= n && r.err == nil
}

// need makes sure that n unread bytes are in memory, or records why not.
func (r *Reader) need(n int) bool {
	if len(r.buf)-r.at >= n && r.err == nil || r.fill(n) {
		return true
	}
	r.fail(CutShort, 0)
	return false
}

// lengthAt returns the length or count that stands ahead bytes from here, with
// -1 for null, or records why it cannot be one.
func (r *Reader) lengthAt(ahead, limit int) int {
	if !r.need(ahead + 4) {
		return 0
	}
	n := int32(binary.BigEndian.Uint32(r.buf[r.at+ahead:]))
	if n < -1 || int(n) > limit {
		r.fail(BadLength, n)
		return 0
	}
	return int(n)
}

// take consumes n bytes, which are valid until the next read.
func (r *Reader) take(n int) []byte {
	if !r.need(n) {
		return nil
	}
	r.at += n
	return r.buf[r.at-n : r.at : r.at]
}

// Tables returns the sessions and ACLs.
func (r *Reader) Tables() (*Tables, error) {
	if r.tables == nil {
		r.tables = &Tables{ACLs: map[int64]txn.ACL{}}
		r.readHeader()
		r.readSessions()
		r.readACLs()
	}
	if errors.Is(r.err, io.EOF) {
		return r.tables, nil
	}
	return r.tables, r.err
}

func (r *Reader) readHeader() {
	if r.need(len(Magic)) && string(r.buf[:len(Magic)]) != Magic {
		if r.fill(readSize); isVersion1(r.buf) {
			r.fail(OldFormat, 0)
		}
		r.fail(BadMagic, 0)
	}
	r.take(16)
}

// isVersion1 reports whether p starts with a session table, the root's empty
// path, and later has the end mark or the root's first child.
func isVersion1(p []byte) bool {
	d := jute.NewDecoder(p)
	for range d.Count(12) {
		d.Long()
		d.Int()
	}
	root := d.Buffer()
	d.Buffer()
	for range d.Count(12) {
		d.Int()
		d.Buffer()
		d.Buffer()
	}
	for range (statSize - 8) / 4 {
		d.Int()
	}
	next := d.Buffer()
	return root != nil && len(root) == 0 && bytes.HasPrefix(next, []byte("/"))
}

func (r *Reader) readSessions() {
	const sessionSize = 12
	count := r.lengthAt(0, maxTable/sessionSize)
	for r.take(4); count > 0 && r.need(sessionSize); count-- {
		d := jute.NewDecoder(r.take(sessionSize))
		r.tables.Sessions = append(r.tables.Sessions, Session{txn.SessionID(d.Long()), d.Int()})
	}
	r.summary.Sessions = len(r.tables.Sessions)
}

func (r *Reader) readACLs() {
	// An entry takes about this much memory besides its bytes.
	const entryCost = 48
	room := 2 * maxTable
	count := r.lengthAt(0, room/entryCost)
	for r.take(4); count > 0 && r.err == nil; count-- {
		entries, size := r.lengthAt(8, readSize), 12
		if entries < 0 {
			r.fail(NullACL, 0)
		}
		for ; entries > 0 && r.err == nil; entries-- {
			size += 8 + max(r.lengthAt(size+4, min(MaxValue, room)-size), 0)
			size += 4 + max(r.lengthAt(size, min(MaxValue, room)-size), 0)
		}
		if room -= size + entryCost; room < 0 {
			r.fail(BadLength, int32(count))
		}
		if p := r.take(size); p != nil {
			r.tables.ACLs[int64(binary.BigEndian.Uint64(p))] = bytes.Clone(p[8:])
		}
	}
}

// Next returns the next node, which is valid until the next call. After the
// last one it checks the seals, and returns io.EOF if all hold. Any other error
// is final, and is a *Damage if the bytes are at fault.
func (r *Reader) Next() (*Node, error) {
	if r.tables == nil {
		_, _ = r.Tables()
	}
	pathLen := r.lengthAt(0, MaxValue)
	if pathLen == 1 && r.need(len(endMark)) && r.buf[r.at+4] == '/' {
		r.take(len(endMark))
		r.readTrailer()
	} else if r.err == nil && (pathLen < 0 || (pathLen == 0) != (r.summary.Nodes == 0) || pathLen > 0 && r.need(5) && r.buf[r.at+4] != '/') {
		// Only the root, which comes first, has no path. This also ends a run of junk.
		r.fail(BadLength, int32(pathLen))
	}
	dataLen := r.lengthAt(4+max(pathLen, 0), MaxValue)
	dataEnd := 8 + pathLen + max(dataLen, 0)
	p := r.take(dataEnd + 8 + statSize)
	if p == nil {
		return nil, r.err
	}
	n := &r.node
	n.Path, n.Data, n.ACLID = p[4:4+pathLen:4+pathLen], nil, int64(binary.BigEndian.Uint64(p[dataEnd:]))
	if dataLen >= 0 {
		n.Data = p[8+pathLen : dataEnd : dataEnd]
	}
	n.decode(p[dataEnd+8:])
	r.summary.Nodes++
	r.summary.LongestValue = max(r.summary.LongestValue, pathLen, dataLen)
	// An ensemble member stamps this node with its configuration's version.
	if string(n.Path) != "/zookeeper/config" {
		r.summary.MaxZxid = max(r.summary.MaxZxid, n.Czxid, n.Mzxid, n.Pzxid)
	}
	return n, nil
}

func (r *Reader) readSeal() {
	if !r.need(sealSize) {
		return
	}
	seal := r.buf[r.at:][:sealSize]
	if binary.BigEndian.Uint64(seal) != uint64(checksum.Update(r.sum, r.buf[:r.at])) || string(seal[8:]) != endMark {
		r.fail(BadSeal, 0)
	}
	r.take(sealSize)
}

// readTrailer tells the optional sections by the room that they take.
func (r *Reader) readTrailer() {
	const digestSection, lastZxidSection = 20 + sealSize, 8 + sealSize
	if r.readSeal(); r.err != nil {
		return
	}
	r.fill(digestSection + lastZxidSection + 1)
	left, s := len(r.buf)-r.at, &r.summary
	if left == digestSection || left == digestSection+lastZxidSection {
		d := jute.NewDecoder(r.take(20))
		s.HasDigest, s.DigestZxid, s.Digest = true, txn.Zxid(d.Long()), txn.Digest{Version: d.Int(), Value: uint64(d.Long())}
		r.readSeal()
		left -= digestSection
	}
	if left == lastZxidSection {
		d := jute.NewDecoder(r.take(8))
		s.HasLastZxid, s.LastZxid = true, txn.Zxid(d.Long())
		r.readSeal()
	} else if left > 0 {
		r.fail(BadTrailer, int32(left))
	}
	if r.err == nil {
		r.err = io.EOF
	}
}

// Skip reads past the remaining nodes, and returns nil if the seals hold.
func (r *Reader) Skip() error {
	for {
		if _, err := r.Next(); err != nil {
			if errors.Is(err, io.EOF) {
				return nil
			}
			return err
		}
	}
}
