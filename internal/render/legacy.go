package render

import (
	"time"
	"unicode/utf8"

	"github.com/zklog/zklog/internal/text"
	"github.com/zklog/zklog/pkg/txn"
)

// This file prints what LogFormatter (3.5) and TxnLogToolkit (3.9) do, byte for
// byte, on Java 17 with US English and UTF-8.

// legacyClock keeps the last second that it formatted.
type legacyClock struct {
	second int64
	text   []byte
}

func (c *legacyClock) append(dst []byte, ms int64, zone *time.Location) []byte {
	if t := time.UnixMilli(ms); c.text == nil || t.Unix() != c.second {
		c.second, c.text = t.Unix(), t.In(zone).AppendFormat(c.text[:0], "1/2/06, 3:04:05 PM MST")
	}
	return append(dst, c.text...)
}

func (l *Lines) appendLegacy(dst []byte, t *txn.Txn) []byte {
	dst = append(text.AppendHex(appendIDs(l.legacy.append(dst, t.Time, l.Zone), t), uint64(t.Zxid)), ' ')
	dst = append(l.appendLegacyName(dst, t.Type), ' ')
	switch fields := t.Type.Fields(); {
	case l.Form == LogFormatter && t.Type == txn.CloseSession:
		return append(dst, "null\n"...)
	case l.Form == LogFormatter:
		return append(l.appendCSV(dst, &t.Op), '\n', '\n')
	case fields.Has(txn.FieldData):
		dst = appendToolkitNode(dst, &t.Op)
	case t.Type == txn.Multi:
		for i := range t.Ops {
			if i > 0 {
				dst = append(dst, ';')
			}
			l.scratch = t.Ops[i].AppendBody(l.scratch[:0])
			dst = appendJavaText(append(l.appendLegacyName(dst, t.Ops[i].Type), ':'), l.scratch)
		}
	default:
		dst = l.appendCSV(dst, &t.Op)
	}
	if dst[len(dst)-1] == '\n' {
		return dst
	}
	return append(dst, '\n')
}

func (l *Lines) appendLegacyName(dst []byte, t txn.Type) []byte {
	switch {
	case !t.Known():
		return text.AppendInt(append(dst, "unknown "...), int32(t))
	case t == txn.CreateTTL && l.Form == LogFormatter:
		return append(dst, "createTtl"...)
	}
	return append(dst, t.String()...)
}

func appendToolkitNode(dst []byte, op *txn.Op) []byte {
	dst = appendJavaText(append(appendJavaText(dst, op.Path), ','), op.Data)
	if op.Type.Creates() {
		dst = append(dst, ",["...)
		start := len(dst)
		for entry := range op.ACL.All {
			if len(dst) > start {
				dst = append(dst, ", "...)
			}
			dst = append(appendCSVEntry(dst, entry), '\n')
		}
		dst = append(dst, ']')
	}
	return appendNumbers(dst, op, "true", "false")
}

// appendNumbers appends the fields that follow path, data and ACL.
func appendNumbers(dst []byte, op *txn.Op, yes, no string) []byte {
	fields := op.Type.Fields()
	if fields.Has(txn.FieldEphemeral) && op.Ephemeral {
		dst = append(append(dst, ','), yes...)
	} else if fields.Has(txn.FieldEphemeral) {
		dst = append(append(dst, ','), no...)
	}
	if fields.Has(txn.FieldParentCVersion) && op.OldForm {
		dst = append(dst, ",-1"...)
	} else if fields.Has(txn.FieldParentCVersion) {
		dst = text.AppendInt(append(dst, ','), op.ParentCVersion)
	}
	if fields.Has(txn.FieldTTL) {
		dst = text.AppendInt(append(dst, ','), op.TTL)
	} else if fields.Has(txn.FieldVersion) {
		dst = text.AppendInt(append(dst, ','), op.Version)
	}
	return dst
}

func (l *Lines) appendCSV(dst []byte, op *txn.Op) []byte {
	fields := op.Fields()
	switch {
	case fields.Has(txn.FieldTimeout):
		return text.AppendInt(dst, op.Timeout)
	case fields.Has(txn.FieldCode):
		return text.AppendInt(dst, int32(op.Code))
	case fields.Has(txn.FieldPaths):
		dst = append(dst, "v{"...)
		for path := range op.Paths.All {
			dst = append(appendCSVString(dst, path), ',')
		}
		return closeVector(dst)
	case fields.Has(txn.FieldOps):
		dst = append(dst, "v{"...)
		for i := range op.Ops {
			l.scratch = op.Ops[i].AppendBody(l.scratch[:0])
			dst = append(appendCSVBuffer(append(text.AppendInt(append(dst, "s{"...), int32(op.Ops[i].Type)), ','), l.scratch), '}', ',')
		}
		return closeVector(dst)
	case !fields.Has(txn.FieldPath):
		return appendCSVBuffer(dst, op.Raw)
	}
	if dst = appendCSVString(dst, op.Path); fields.Has(txn.FieldData) {
		dst = appendCSVBuffer(append(dst, ','), op.Data)
	}
	if fields.Has(txn.FieldACL) {
		dst = append(dst, ",v{"...)
		for entry := range op.ACL.All {
			dst = append(appendCSVEntry(append(dst, "s{"...), entry), '}', ',')
		}
		dst = closeVector(dst)
	}
	return appendNumbers(dst, op, "T", "F")
}

func closeVector(dst []byte) []byte {
	if dst[len(dst)-1] == ',' {
		dst = dst[:len(dst)-1]
	}
	return append(dst, '}')
}

func appendCSVEntry(dst []byte, entry txn.ACLEntry) []byte {
	dst = appendCSVString(append(text.AppendInt(dst, entry.Perms), ",s{"...), entry.Scheme)
	return append(appendCSVString(append(dst, ','), entry.ID), '}')
}

func appendCSVString(dst, p []byte) []byte {
	if p == nil {
		return dst
	}
	if dst = append(dst, '\''); !utf8.Valid(p) {
		p = appendJavaText(nil, p)
	}
	for _, c := range p {
		switch c {
		case 0, '\n', '\r', ',', '}', '%':
			dst = append(dst, '%', "0123456789ABCDEF"[c>>4], "0123456789ABCDEF"[c&15])
		default:
			dst = append(dst, c)
		}
	}
	return dst
}

// appendCSVBuffer prints each byte as Java prints a signed one in hex.
func appendCSVBuffer(dst, p []byte) []byte {
	const digits = "0123456789abcdef"
	if len(p) > 0 {
		dst = append(dst, '#')
	}
	for _, c := range p {
		if c >= 0x80 {
			dst = append(dst, "ffffff"...)
		}
		if c >= 0x10 {
			dst = append(dst, digits[c>>4])
		}
		dst = append(dst, digits[c&15])
	}
	return dst
}

// appendJavaText replaces what is not UTF-8 as Java does: one U+FFFD for the
// longest start of a valid sequence, and one for a whole encoded surrogate.
func appendJavaText(dst, p []byte) []byte {
	if utf8.Valid(p) {
		return append(dst, p...)
	}
	for len(p) > 0 {
		r, size := utf8.DecodeRune(p)
		if r == utf8.RuneError && size == 1 {
			if p[0] == 0xed && len(p) > 1 && !utf8.RuneStart(p[1]) {
				if size = 2; len(p) > 2 && !utf8.RuneStart(p[2]) {
					size = 3
				}
			}
			for p[0] != 0xed && size < len(p) && !utf8.FullRune(p[:size+1]) {
				size++
			}
		}
		dst, p = utf8.AppendRune(dst, r), p[size:]
	}
	return dst
}
