package txn

import "github.com/zklog/zklog/internal/text"

// The times that RFC 3339 can spell: the years 0 to 9999.
const minTime, maxTime = -62167219200000, 253402300799999

// JSONEncoder appends transactions as JSON. The zero value is ready for use.
type JSONEncoder struct {
	clock text.Clock
}

// AppendMembers appends t's keys and values without the surrounding braces, so
// that a caller can add keys of its own.
func (e *JSONEncoder) AppendMembers(dst []byte, t *Txn) []byte {
	dst = text.AppendJSONHex(dst, `"zxid":`, uint64(t.Zxid))
	if t.Time < minTime || t.Time > maxTime {
		dst = text.AppendInt(append(dst, `,"time_ms":`...), t.Time)
	}
	dst = append(e.clock.Append(append(dst, `,"time":"`...), min(max(t.Time, minTime), maxTime)), '"')
	dst = text.AppendJSONHex(dst, `,"session":`, uint64(t.Session))
	dst = text.AppendInt(append(dst, `,"cxid":`...), t.Cxid)
	dst = t.appendJSON(append(dst, ','))
	if t.HasDigest {
		dst = text.AppendJSONHex(dst, `,"digest":`, t.Digest.Value)
		dst = text.AppendInt(append(dst, `,"digest_version":`...), t.Digest.Version)
	}
	return dst
}

// MarshalJSON gives the object that `zklog dump --json` prints.
func (t *Txn) MarshalJSON() ([]byte, error) {
	var e JSONEncoder
	return append(e.AppendMembers([]byte{'{'}, t), '}'), nil
}

func (o *Op) appendJSON(dst []byte) []byte {
	dst = append(append(append(dst, `"op":"`...), o.Type.String()...), '"')
	fields, exact := o.Fields(), o.Raw == nil
	if !o.Type.Known() {
		dst, exact = text.AppendInt(append(dst, `,"type":`...), int32(o.Type)), false
	}
	if fields.Has(FieldPath) {
		dst = appendJSONString(append(dst, `,"path":`...), o.Path, &exact)
	}
	if fields.Has(FieldData) {
		dst = text.AppendJSONData(dst, o.Data)
	}
	if fields.Has(FieldACL) {
		dst = o.ACL.appendJSON(append(dst, `,"acl":`...), &exact)
	}
	if fields.Has(FieldEphemeral) {
		if o.Ephemeral {
			dst = append(dst, `,"ephemeral":true`...)
		} else {
			dst = append(dst, `,"ephemeral":false`...)
		}
	}
	if fields.Has(FieldParentCVersion) {
		dst = text.AppendInt(append(dst, `,"parent_cversion":`...), o.ParentCVersion)
	}
	switch {
	case fields.Has(FieldTTL):
		dst = text.AppendInt(append(dst, `,"ttl_ms":`...), o.TTL)
	case fields.Has(FieldVersion):
		dst = text.AppendInt(append(dst, `,"version":`...), o.Version)
	case fields.Has(FieldTimeout):
		dst = text.AppendInt(append(dst, `,"timeout_ms":`...), o.Timeout)
	case fields.Has(FieldCode):
		dst = text.AppendInt(append(dst, `,"code":`...), int32(o.Code))
		dst = append(append(append(dst, `,"error":"`...), o.Code.String()...), '"')
	case fields.Has(FieldPaths):
		dst = o.Paths.appendJSON(append(dst, `,"paths":`...), &exact)
	case fields.Has(FieldOps):
		dst = append(dst, `,"ops":[`...)
		for i := range o.Ops {
			dst = append(o.Ops[i].appendJSON(append(dst, '{')), '}', ',')
		}
		dst = closeArray(dst)
	}
	if !exact {
		dst = append(text.AppendBase64(append(dst, `,"raw_base64":"`...), o.AppendBody(nil)), '"')
	}
	return dst
}

// appendJSONString clears exact if the string would not read back as p.
func appendJSONString(dst, p []byte, exact *bool) []byte {
	dst, valid := text.AppendQuoted(dst, p)
	*exact = *exact && valid && p != nil
	return dst
}

// closeArray ends an array whose items each have a comma behind them.
func closeArray(dst []byte) []byte {
	if dst[len(dst)-1] == ',' {
		dst = dst[:len(dst)-1]
	}
	return append(dst, ']')
}

// AppendJSON appends the list as an array of objects, or null.
func (a ACL) AppendJSON(dst []byte) []byte {
	var exact bool
	return a.appendJSON(dst, &exact)
}

func (a ACL) appendJSON(dst []byte, exact *bool) []byte {
	if len(a) == 0 {
		return append(dst, "null"...)
	} else if string(a) == encodedOpenACL {
		return append(dst, `[{"scheme":"world","id":"anyone","perms":31}]`...)
	}
	*exact = *exact && !negativeCount(a)
	dst = append(dst, '[')
	for entry := range a.All {
		dst = appendJSONString(append(dst, `{"scheme":`...), entry.Scheme, exact)
		dst = appendJSONString(append(dst, `,"id":`...), entry.ID, exact)
		dst = append(text.AppendInt(append(dst, `,"perms":`...), entry.Perms), '}', ',')
	}
	return closeArray(dst)
}

func (p Paths) appendJSON(dst []byte, exact *bool) []byte {
	if len(p) == 0 {
		return append(dst, "null"...)
	}
	*exact = *exact && !negativeCount(p)
	dst = append(dst, '[')
	for path := range p.All {
		dst = append(appendJSONString(dst, path, exact), ',')
	}
	return closeArray(dst)
}

// negativeCount spots a vector that reads as empty but is not stored as such.
func negativeCount(vector []byte) bool { return vector[0]&0x80 != 0 }
