package txn

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/zklog/zklog/internal/jute"
)

const (
	digestSize      = 12
	minACLEntrySize = 12
	minPathSize     = 4
	minOpSize       = 8
	// maxOps is the most operations in one multi. A server's default request
	// limit allows about 60,000.
	maxOps = 500_000

	encodedOpenACL = "\x00\x00\x00\x01" + "\x00\x00\x00\x1f" + "\x00\x00\x00\x05world" + "\x00\x00\x00\x06anyone"
)

// ZxidOf returns the zxid of a payload of at least HeaderSize bytes.
func ZxidOf(payload []byte) Zxid { return Zxid(binary.BigEndian.Uint64(payload[12:])) }

// TimeOf returns the time of a payload of at least HeaderSize bytes.
func TimeOf(payload []byte) int64 { return int64(binary.BigEndian.Uint64(payload[20:])) }

// Decode fills t from a frame's payload, whose bytes it lends.
func (t *Txn) Decode(payload []byte) error {
	if len(payload) < HeaderSize {
		return errors.New("the record is shorter than a transaction header")
	}
	t.Session = SessionID(binary.BigEndian.Uint64(payload))
	t.Cxid = int32(binary.BigEndian.Uint32(payload[8:]))
	t.Zxid, t.Time = ZxidOf(payload), TimeOf(payload)
	t.Digest, t.HasDigest = Digest{}, false
	body := payload[HeaderSize:]
	d := jute.NewDecoder(body)
	regular := t.decode(Type(binary.BigEndian.Uint32(payload[28:])), &d, true)
	used := d.Offset()
	if d.Failed() {
		return &DecodeError{Zxid: t.Zxid, Type: t.Type, Length: d.BadLength()}
	}
	// Nothing flags a digest; it is known by the room that it takes.
	if rest := body[used:]; len(rest) == digestSize {
		t.Digest = Digest{int32(binary.BigEndian.Uint32(rest)), binary.BigEndian.Uint64(rest[4:])}
		t.HasDigest, body = true, body[:used]
	}
	if !regular || used != len(body) {
		t.Raw = body
	}
	return nil
}

// DecodeError is a body that does not hold the fields of its type.
type DecodeError struct {
	Zxid Zxid
	Type Type
	// Length is that of the string or buffer that did not fit, or 0.
	Length int32
}

func (e *DecodeError) Error() string {
	return fmt.Sprintf("the body of %s %s does not decode", e.Type, e.Zxid)
}

// decode reads the fields from all that d has, and reports whether encoding
// them would give the same bytes again.
func (o *Op) decode(kind Type, d *jute.Decoder, topLevel bool) (regular bool) {
	ops := o.Ops[:0]
	*o = Op{}
	o.Type, o.Ops = kind, ops
	fields := kind.Fields()
	if fields == 0 || !topLevel && (kind == Multi || kind == Error && d.Len() != 4) {
		o.Raw = d.Rest()
		return true
	}
	regular = true
	if fields.Has(FieldPath) {
		o.Path = d.Buffer()
	}
	if fields.Has(FieldData) {
		o.Data = d.Buffer()
	}
	if fields.Has(FieldACL) {
		// Most nodes have this one list.
		if start := d.Offset(); d.Skip(encodedOpenACL) {
			o.ACL = d.Since(start)
		} else {
			o.ACL = decodeVector(d, true)
		}
	}
	if fields.Has(FieldEphemeral) {
		flag := d.Byte()
		o.Ephemeral, regular, o.OldForm = flag != 0, flag <= 1, d.Len() < 4
	}
	if fields.Has(FieldParentCVersion) && !o.OldForm {
		o.ParentCVersion = d.Int()
	}
	if fields.Has(FieldTTL) {
		o.TTL = d.Long()
	}
	switch {
	case fields.Has(FieldVersion):
		o.Version = d.Int()
	case fields.Has(FieldTimeout):
		o.Timeout = d.Int()
	case fields.Has(FieldCode):
		o.Code = Code(d.Int())
	case fields.Has(FieldPaths):
		// Two real paths cannot fit in 12 bytes, so that is a digest alone.
		ahead := *d
		o.OldForm = d.Len() == 0 || d.Len() == digestSize && ahead.Int() == DigestVersion
		if !o.OldForm {
			o.Paths = decodeVector(d, false)
		}
	case fields.Has(FieldOps):
		*d, regular = o.decodeOps(*d)
	}
	return regular
}

// decodeVector checks a list of ACL entries or of paths and returns it encoded.
func decodeVector(d *jute.Decoder, isACL bool) []byte {
	start := d.Offset()
	count := d.Count(minPathSize)
	if count == -1 {
		return nil
	}
	for ; count > 0 && !d.Failed(); count-- {
		if isACL {
			d.Int()
			d.Buffer()
		}
		d.Buffer()
	}
	return d.Since(start)
}

// decodeOps takes a copy of the decoder, so that the recursion does not move
// the caller's to the heap.
func (o *Op) decodeOps(d jute.Decoder) (after jute.Decoder, regular bool) {
	count := d.Count(minOpSize)
	if count > maxOps {
		d.Fail()
	} else if count > cap(o.Ops) {
		o.Ops = make([]Op, 0, count) // Count has checked that they fit
	}
	regular = count >= 0
	for ; count > 0 && !d.Failed(); count-- {
		kind, body := Type(d.Int()), d.Buffer()
		o.Ops = append(o.Ops, Op{})
		op := &o.Ops[len(o.Ops)-1]
		inner := jute.NewDecoder(body)
		if opRegular := op.decode(kind, &inner, false); inner.Failed() {
			d.Fail()
		} else if !opRegular || inner.Len() > 0 {
			op.Raw = body
		}
		regular = regular && body != nil
	}
	return d, regular
}

// Append appends t's payload, the inverse of Decode.
func (t *Txn) Append(dst []byte) []byte {
	dst = jute.AppendInt(jute.AppendLong(dst, int64(t.Session)), t.Cxid)
	dst = jute.AppendLong(jute.AppendLong(dst, int64(t.Zxid)), t.Time)
	dst = t.AppendBody(jute.AppendInt(dst, int32(t.Type)))
	if t.HasDigest {
		dst = jute.AppendLong(jute.AppendInt(dst, t.Digest.Version), int64(t.Digest.Value))
	}
	return dst
}

// AppendBody appends the encoded body: no header, type or digest.
func (o *Op) AppendBody(dst []byte) []byte {
	if o.Raw != nil {
		return append(dst, o.Raw...)
	}
	fields := o.Fields()
	if fields.Has(FieldPath) {
		dst = jute.AppendBuffer(dst, o.Path)
	}
	if fields.Has(FieldData) {
		dst = jute.AppendBuffer(dst, o.Data)
	}
	if fields.Has(FieldACL) {
		dst = appendVector(dst, o.ACL)
	}
	if fields.Has(FieldEphemeral) {
		dst = jute.AppendBool(dst, o.Ephemeral)
	}
	if fields.Has(FieldParentCVersion) {
		dst = jute.AppendInt(dst, o.ParentCVersion)
	}
	switch {
	case fields.Has(FieldTTL):
		dst = jute.AppendLong(dst, o.TTL)
	case fields.Has(FieldVersion):
		dst = jute.AppendInt(dst, o.Version)
	case fields.Has(FieldTimeout):
		dst = jute.AppendInt(dst, o.Timeout)
	case fields.Has(FieldCode):
		dst = jute.AppendInt(dst, int32(o.Code))
	case fields.Has(FieldPaths):
		dst = appendVector(dst, o.Paths)
	case fields.Has(FieldOps):
		dst = jute.AppendInt(dst, int32(len(o.Ops)))
		for i := range o.Ops {
			lengthAt := len(dst) + 4
			dst = o.Ops[i].AppendBody(jute.AppendInt(jute.AppendInt(dst, int32(o.Ops[i].Type)), 0))
			jute.FillLength(dst, lengthAt)
		}
	}
	return dst
}

func appendVector(dst, encoded []byte) []byte {
	if encoded == nil {
		return jute.AppendInt(dst, -1)
	}
	return append(dst, encoded...)
}
