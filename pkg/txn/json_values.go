package txn

import (
	"encoding/base64"
	"errors"
	"strings"

	"github.com/go-faster/jx"

	"github.com/zklog/zklog/internal/jute"
)

// errValue stands for a wrong value; the caller knows what its key takes.
var errValue = errors.New("wrong value")

func (d *JSONDecoder) null() bool { return d.json.Next() == jx.Null && d.json.Null() == nil }

// since returns the values added after start. Growing d.values leaves earlier
// results in the old array, where they stay valid.
func (d *JSONDecoder) since(start int) []byte { return d.values[start:len(d.values):len(d.values)] }

func (d *JSONDecoder) text() (p []byte, err error) {
	start := len(d.values)
	d.values, err = d.json.StrAppend(d.values)
	return d.since(start), err
}

func (d *JSONDecoder) base64() (p []byte, err error) {
	start := len(d.values)
	if d.scratch, err = d.json.StrAppend(d.scratch[:0]); err == nil {
		d.values, err = base64.StdEncoding.AppendDecode(d.values, d.scratch)
	}
	return d.since(start), err
}

func (d *JSONDecoder) id() (uint64, error) {
	if d.json.Next() == jx.Number {
		// Above 2^53, jq and JavaScript have already rounded it.
		v, err := d.json.UInt64()
		if err == nil && v > 1<<53 {
			err = errValue
		}
		return v, err
	}
	p, err := d.json.StrBytes()
	if v, ok := parseID(string(p)); ok || err != nil {
		return v, err
	}
	return 0, errValue
}

func (d *JSONDecoder) opName(o *Op) error {
	name, err := d.json.StrBytes()
	if err != nil || string(name) == unknownName {
		return err
	}
	var known bool
	if o.Type, known = ParseType(string(name)); !known {
		return d.reject("unknown op %.40q; use one of %s", name, strings.Join(TypeNames(), ", "))
	}
	return nil
}

func (d *JSONDecoder) ops(o *Op, topLevel bool) error {
	if !topLevel {
		return errValue
	}
	return d.json.Arr(func(*jx.Decoder) error {
		if len(o.Ops) == maxOps {
			return d.reject("a multi can have at most %d ops", maxOps)
		} else if n := len(o.Ops); n == cap(o.Ops) {
			// Long steps leave less garbage than append's.
			o.Ops = append(make([]Op, 0, min(8*n+2, maxOps)), o.Ops...)
		}
		o.Ops = append(o.Ops, Op{})
		keys, err := d.object(&o.Ops[len(o.Ops)-1], nil)
		d.opKeys = append(d.opKeys, keys)
		return err
	})
}

// vector encodes a JSON array, or null, with item appending each of its items.
func (d *JSONDecoder) vector(item func() error) ([]byte, error) {
	if d.null() {
		return nil, nil
	}
	start, count := len(d.values), int32(0)
	d.values = jute.AppendInt(d.values, 0)
	err := d.json.Arr(func(*jx.Decoder) error {
		count++
		return item()
	})
	jute.AppendInt(d.values[:start], count)
	return d.since(start), err
}

func (d *JSONDecoder) paths() (Paths, error) {
	return d.vector(func() (err error) {
		d.scratch, err = d.json.StrAppend(d.scratch[:0])
		d.values = append(jute.AppendInt(d.values, int32(len(d.scratch))), d.scratch...)
		return err
	})
}

func (d *JSONDecoder) acl() (ACL, error) {
	return d.vector(func() error {
		var entry ACLEntry
		hasPerms := false
		err := d.json.ObjBytes(func(_ *jx.Decoder, name []byte) (err error) {
			switch string(name) {
			case "scheme":
				entry.Scheme, err = d.json.StrBytes()
			case "id":
				entry.ID, err = d.json.StrBytes()
			case "perms":
				entry.Perms, err = d.json.Int32()
				hasPerms = true
			default:
				err = errValue
			}
			return err
		})
		if err == nil && (entry.Scheme == nil || entry.ID == nil || !hasPerms) {
			return errValue
		}
		d.values = entry.append(d.values)
		return err
	})
}
