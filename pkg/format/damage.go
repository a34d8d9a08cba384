package format

import (
	"errors"
	"fmt"

	"github.com/zklog/zklog/pkg/txn"
)

// Kind says what is wrong with a stretch of a log.
type Kind string

// The kinds of damage.
const (
	BadChecksum       Kind = "bad-checksum"
	BadEOR            Kind = "bad-eor"
	BadLength         Kind = "bad-length"
	BadRecord         Kind = "bad-record"
	Zeroed            Kind = "zeroed"
	TornTail          Kind = "torn-tail"
	DirtyPadding      Kind = "dirty-padding"
	EmptyLog          Kind = "empty-log"
	BadHeader         Kind = "bad-header"
	UnsupportedFormat Kind = "unsupported-format"
)

// Damage is a stretch of a log that holds no whole frame. It is a finding about
// the bytes, not a failure to read them: reading goes on behind it.
type Damage struct {
	Kind Kind
	// Offset is where the first damaged frame starts. Length runs to the next
	// whole frame, or else to the last byte that is not zero.
	Offset, Length int64
	// AtEnd is set when no whole frame follows.
	AtEnd bool
	// LastGood is the zxid of the whole frame before the stretch, or 0.
	LastGood txn.Zxid
	// Declared is what the file says: the frame's length, or in a header the
	// magic number or version.
	Declared int32
	// Terminated is set when 0x42 stands where Declared puts the frame's end.
	Terminated bool
	// OneFrame is set when the stretch is known to be exactly one frame.
	OneFrame bool
	// InnerLength is, for a BadRecord, the length of the field that did not fit.
	InnerLength int32
}

// End returns the offset just past the stretch.
func (d *Damage) End() int64 { return d.Offset + d.Length }

// Cause says in words what is wrong.
func (d *Damage) Cause() string {
	switch d.Kind {
	case BadChecksum:
		return "a record fails its checksum"
	case BadEOR:
		return "a record lacks its 0x42 end mark"
	case BadLength:
		return fmt.Sprintf("a record has the wrong length %d", d.Declared)
	case BadRecord:
		return "a record has a good checksum but does not decode"
	case Zeroed:
		return "zeros stand where records were, which ZooKeeper takes for the end of the file"
	case TornTail:
		return "the last record is unfinished"
	case DirtyPadding:
		return "the padding holds bytes that are no record"
	case EmptyLog:
		return "the file has no header and no records"
	case BadHeader:
		return fmt.Sprintf("the file starts with %#08x, not with %q", uint32(d.Declared), Magic)
	case UnsupportedFormat:
		return fmt.Sprintf("the file is in format version %d, and only version %d is supported", d.Declared, Version)
	}
	return string(d.Kind)
}

func (d *Damage) Error() string {
	return fmt.Sprintf("%s at offset %d: %s", d.Kind, d.Offset, d.Cause())
}

// Undecodable returns the Damage for a frame whose payload gave a decoding error.
func Undecodable(f Frame, err error) *Damage {
	damage := &Damage{
		Kind: BadRecord, Offset: f.Offset, Length: f.End() - f.Offset,
		Declared: int32(len(f.Payload)), Terminated: true, OneFrame: true,
	}
	if failure, ok := errors.AsType[*txn.DecodeError](err); ok {
		damage.InnerLength = failure.Length
	}
	return damage
}

// ReadError is a failure to read the bytes at an offset.
type ReadError struct {
	Offset int64
	Err    error
}

func (e *ReadError) Error() string { return fmt.Sprintf("at offset %d: %v", e.Offset, e.Err) }
func (e *ReadError) Unwrap() error { return e.Err }
