package format

import (
	"bytes"

	"github.com/zklog/zklog/pkg/checksum"
	"github.com/zklog/zklog/pkg/padding"
	"github.com/zklog/zklog/pkg/txn"
)

// stretch is what a search passed over.
type stretch struct {
	frame    int64 // where the whole frame found starts, or -1
	dataEnd  int64 // just past the last non-zero byte, if no frame was found
	lastByte byte
}

// checksumTop is what every frame starts with, as Adler-32 fills half its field.
var checksumTop = []byte{0, 0, 0, 0}

// search looks for the first whole frame that starts in [from, limit).
func (r *Reader) search(from, limit int64) stretch {
	found := stretch{frame: -1, dataEnd: from}
	for at := from; at < min(limit, r.size); {
		r.release(at)
		p := r.peek(at, MinFrameSize)
		skip := bytes.Index(p, checksumTop)
		if skip < 0 || len(p) < MinFrameSize {
			if skip = len(p); len(p) >= MinFrameSize {
				skip -= len(checksumTop) - 1
			}
		}
		if skip > 0 {
			if data := padding.Trim(p[:skip]); len(data) > 0 {
				found.dataEnd, found.lastByte = at+int64(len(data)), data[len(data)-1]
			}
			at += int64(skip)
			continue
		}
		if len(p) == 0 {
			break
		}
		head := parsePrefix(p)
		if head == (prefix{}) {
			// No checksum is zero, so a frame starts under 8 bytes before data.
			data := r.skipZeros(at, limit+prefixSize, true)
			if data >= r.size {
				break
			}
			at = data - 7
			continue
		}
		if r.plausible(head) && (r.guessing && r.chained(at, head) || r.frameEnd(at) > 0) {
			found.frame = at
			break
		}
		at++
	}
	return found
}

// chained reports whether a long frame seems to start at offset, with another
// behind it. That is enough for a guess, and spares reading the frame twice.
func (r *Reader) chained(offset int64, head prefix) bool {
	end := offset + head.length + Overhead
	return head.length > readAhead && r.endsAt(end-1) && r.plausible(r.prefixAt(end))
}

// resume ends damage where the search did, and reads on from there.
func (r *Reader) resume(damage *Damage, found stretch) {
	damage.AtEnd = found.frame < 0
	if r.next, damage.Length = found.frame, found.frame-damage.Offset; damage.AtEnd {
		r.next, damage.Length = unbounded, max(found.dataEnd-damage.Offset, 0)
	}
}

// diagnose describes the stretch at r.next, which is no whole frame, and moves
// past it. It returns nil for the zeros that end a log, and for a frame that a
// server finished in the meantime.
func (r *Reader) diagnose() *Damage {
	start := r.next
	head := r.prefixAt(start)
	damage := &Damage{Offset: start, Declared: int32(head.length)}
	declaredEnd := start + head.length + Overhead
	sane := head.length >= txn.HeaderSize && head.length <= r.maxPayload
	damage.Terminated = head.length > 0 && head.length <= r.maxPayload && r.endsAt(declaredEnd-1)
	// A stream forgets what the search passes, so look at the frame first.
	proven := r.provenLength(start, head)
	endsInZeros := sane && r.zerosAround(declaredEnd-1)
	cutOff := sane && declaredEnd > r.size

	from := start
	if proven > 0 {
		from = start + proven + prefixSize
	} else if sane && damage.Terminated && r.enclosesFrames(start, declaredEnd) {
		from = declaredEnd - 1
	}
	found := r.search(from, unbounded)
	if found.frame < 0 && found.dataEnd == start {
		r.next = unbounded
		// A frame cut within its leading zeros looks like padding, but a padded
		// file has whole KiB, with or without the header.
		if left := r.size - start; left > 0 && left < prefixSize && r.size%1024 != 0 && r.size%1024 != HeaderSize {
			return &Damage{Kind: TornTail, Offset: start, Length: left, AtEnd: true}
		}
		return nil
	}
	if r.file != nil && r.writtenSince(start, head, damage.Terminated) {
		r.buf, r.sums = r.buf[:0], r.sums[:0]
		return nil
	}
	r.resume(damage, found)

	// Repair cuts a torn tail off unasked, so junk must not pass for one.
	begun := r.plausible(head) && head.length <= MaxStreamPayload
	followed := damage.End() > declaredEnd || !damage.AtEnd
	switch {
	case proven > 0 && proven != head.length:
		damage.Kind = BadLength
	case head == (prefix{}) && damage.AtEnd && found.lastByte != endOfRecord:
		damage.Kind = DirtyPadding
	case head == (prefix{}):
		damage.Kind = Zeroed
	case sane && damage.Terminated:
		damage.Kind = BadChecksum
	case proven > 0 && !cutOff:
		damage.Kind = BadEOR
	case damage.AtEnd && (begun && !followed || damage.Length < prefixSize):
		damage.Kind = TornTail
	case endsInZeros || head.length == 0:
		damage.Kind = Zeroed
	case sane && declaredEnd == damage.End():
		damage.Kind = BadEOR
	default:
		damage.Kind = BadLength
	}
	if proven > 0 {
		declaredEnd = start + proven + Overhead
	}
	damage.OneFrame = (proven > 0 || damage.Kind == BadChecksum) && damage.End() <= declaredEnd && (damage.AtEnd || damage.End() == declaredEnd)
	return damage
}

// writtenSince reports whether the frame at offset has changed on disk. A read
// that overtakes a server's write sees later bytes without earlier ones, which
// looks like damage; but by then the earlier ones are there.
func (r *Reader) writtenSince(offset int64, head prefix, terminated bool) bool {
	fresh := func(from, n int64) []byte {
		r.side = append(r.side[:0], make([]byte, n)...)
		r.readAt(r.side[:min(n, max(r.size-from, 0))], min(from, r.size))
		return r.side
	}
	start := offset + prefixSize
	switch {
	case parsePrefix(fresh(offset, prefixSize)) != head:
		return true
	case !r.plausible(head):
		return false
	case !terminated:
		return fresh(start+head.length, 1)[0] == endOfRecord
	}
	// A longer one was not read from the window in the first place.
	return head.length <= trustedLength && uint64(checksum.Sum(fresh(start, head.length))) == head.sum
}

// zerosAround reports whether a run of zeros covers the end mark at offset.
func (r *Reader) zerosAround(offset int64) bool {
	const run = 9
	p := r.glance(offset-run+1, 2*run-1)
	return len(p) == 2*run-1 && (padding.Leading(p[:run]) == run || padding.Leading(p[run-1:]) == run)
}

// provenLength returns the length of the payload at offset that the stored
// checksum fits, or 0. It tries the stated length, then each end mark up to the
// next whole frame.
func (r *Reader) provenLength(offset int64, head prefix) int64 {
	want, start := uint32(head.sum), offset+prefixSize
	if want == 0 || !checksum.Possible(want) {
		return 0
	}
	stated := head.length >= txn.HeaderSize && head.length <= r.maxPayload
	if stated && (head.length <= trustedLength || r.endsAt(start+head.length)) &&
		len(r.glance(start+head.length-1, 1)) == 1 && r.sum(start, start+head.length) == want {
		return head.length
	}
	var block [4096]byte
	sum, limit := checksum.Initial, start+trustedLength
	for at := start; at < limit; {
		p := block[:copy(block[:], r.glance(at, int64(len(block))))]
		if padding.Leading(p) == len(p) && r.skipZeros(at, limit, false) >= min(r.size, limit) {
			break
		}
		for mark := bytes.IndexByte(p, endOfRecord); mark >= 0; mark = bytes.IndexByte(p, endOfRecord) {
			sum, at = checksum.Update(sum, p[:mark]), at+int64(mark)
			if sum == want && at-start >= txn.HeaderSize {
				return at - start
			}
			sum, at, p = checksum.Update(sum, p[mark:mark+1]), at+1, p[mark+1:]
			if r.frameEnd(at) > 0 {
				return 0
			}
		}
		sum, at = checksum.Update(sum, p), at+int64(len(p))
	}
	return 0
}

// frameEnd returns the end of the whole frame at offset, or 0. Unlike likely, it
// leaves the window in place.
func (r *Reader) frameEnd(offset int64) int64 {
	head := r.prefixAt(offset)
	end := offset + prefixSize + head.length
	if r.plausible(head) && r.endsAt(end) && r.sum(offset+prefixSize, end) == uint32(head.sum) {
		return end + 1
	}
	return 0
}

// enclosesFrames reports whether any frames inside the damaged frame [start,
// end) are just its data, as in a znode that holds a copy of a log. That is so
// when a whole frame or the padding follows it, unless it is the end of a later
// frame that a wrong length happened to hit.
func (r *Reader) enclosesFrames(start, end int64) bool {
	if end-start > trustedLength || r.prefixAt(end) != (prefix{}) && r.frameEnd(end) == 0 {
		return false
	}
	p := r.glance(start, end-start)
	for at := 1; at+MinFrameSize <= len(p); at++ {
		if head := parsePrefix(p[at:]); head.sum>>32 == 0 && head.length == int64(len(p)-at-Overhead) {
			return false
		}
	}
	return true
}
