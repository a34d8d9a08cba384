package format

import (
	"bytes"

	"github.com/zklog/zklog/pkg/checksum"
	"github.com/zklog/zklog/pkg/txn"
)

// Remnant is what is left of one frame in a damaged stretch.
type Remnant struct {
	// Frame's Offset counts from the start of the stretch.
	Frame
	// Stored is the checksum that the frame carries.
	Stored uint32
	// Proven is set when that checksum fits the payload, so that only the
	// bytes around the payload were damaged.
	Proven bool
	// Whole is set when nothing is wrong with it.
	Whole bool
}

// Salvage splits the bytes of a damaged stretch into frames, for as long as a
// checksum or an end mark shows where each one ends. The last may run one byte
// past the stretch, where its end mark is lost.
func Salvage(stretch []byte) []Remnant {
	r := NewReaderAt(bytes.NewReader(stretch), int64(len(stretch)))
	var remnants []Remnant
	for at := int64(0); at+MinFrameSize-1 <= r.size; {
		head := r.prefixAt(at)
		length := r.provenLength(at, head)
		proven := length > 0
		if !proven {
			if length = head.length; length < txn.HeaderSize || !r.endsAt(at+prefixSize+length) {
				break
			}
		}
		whole := proven && length == head.length && head.sum>>32 == 0 && r.endsAt(at+prefixSize+length)
		remnants = append(remnants, Remnant{Frame{at, stretch[at+prefixSize:][:length]}, uint32(head.sum), proven, whole})
		at += length + Overhead
	}
	return remnants
}

// Corrections yields each payload that differs from the remnant's in one byte
// and fits its checksum, all in one buffer. See checksum.OneByteChanges for what
// that proves.
func (r Remnant) Corrections(yield func([]byte) bool) {
	payload := bytes.Clone(r.Payload)
	for _, change := range checksum.OneByteChanges(r.Payload, r.Stored) {
		if payload[change.Index] = change.Value; !yield(payload) {
			return
		}
		payload[change.Index] = r.Payload[change.Index]
	}
}
