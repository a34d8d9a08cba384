package txn

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/bits"
	"time"
	"unicode/utf8"

	"github.com/go-faster/jx"
)

// keySet holds the keys seen in one object. The low bits are the Fields.
type keySet uint32

const (
	keyOp keySet = keySet(FieldOps) << (iota + 1)
	keyType
	keyRaw
	keySequential
	keyZxid
	keyTime
	keyTimeMs
	keySession
	keyCxid
	keyDigest
	keyDigestVersion

	fieldKeys = keyOp - 1
)

// keyNames is indexed by bit number.
var keyNames = [...]string{
	"path", "data", "acl", "ephemeral", "parent_cversion", "ttl_ms", "version", "timeout_ms", "code", "paths", "ops",
	"op", "type", "raw_base64", "sequential", "zxid", "time", "time_ms", "session", "cxid", "digest", "digest_version",
}

func (k keySet) first() string { return keyNames[bits.TrailingZeros32(uint32(k))] }

// JSONDecoder reads the JSON form. The zero value is ready for use.
type JSONDecoder struct {
	// Now is the time, in Unix milliseconds, for an object that gives none.
	Now int64

	json    jx.Decoder
	values  []byte // what the decoded Txn lends
	scratch []byte
	opKeys  []keySet // of each op in a multi
	problem error    // ours, as opposed to one of syntax
}

// Decode fills t from one JSON object; t is valid until the next call.
//
// An object with a zxid is a record. One without is a request: its Version is
// the one that the node must have, -1 for any, and results are left unset.
func (d *JSONDecoder) Decode(line []byte, t *Txn) (isRecord bool, err error) {
	if !utf8.Valid(line) {
		return false, errors.New(`the text is not UTF-8; save it as UTF-8, or give binary data as "data_base64"`)
	}
	if d.values == nil {
		d.values = make([]byte, 0, 1024)
	}
	*t = Txn{Time: d.Now, Op: Op{Ops: t.Ops[:0]}, Digest: Digest{Version: DigestVersion}}
	d.values, d.opKeys, d.problem = d.values[:0], d.opKeys[:0], nil
	d.json.ResetBytes(line)
	if d.json.Next() != jx.Object {
		return false, errors.New("not a JSON object; give one object a line, as `jq -c '.[]'` makes of an array")
	}
	keys, err := d.object(&t.Op, t)
	switch {
	case err != nil:
		// A fault of syntax also shows as a wrong value, so rule that out first.
		if err := json.Unmarshal(line, new(json.RawMessage)); err != nil {
			return false, fmt.Errorf("not valid JSON (%w); give one whole object a line, as `jq -c .` does", err)
		}
		return false, cmp.Or(d.problem, err)
	case !errors.Is(d.json.Skip(), io.EOF):
		return false, errors.New("there is more text after the object; give one object a line")
	}
	isRecord, t.HasDigest = keys&keyZxid != 0, keys&keyDigest != 0
	if !t.HasDigest {
		t.Digest = Digest{}
	}
	for i := range t.Ops {
		if err := t.Ops[i].complete(d.opKeys[i], isRecord); err != nil {
			return false, fmt.Errorf("op %d of the multi: %w", i+1, err)
		}
	}
	return isRecord, t.complete(keys, isRecord)
}

// UnmarshalJSON reads a record as MarshalJSON writes it.
func (t *Txn) UnmarshalJSON(p []byte) error {
	var d JSONDecoder
	isRecord, err := d.Decode(p, t)
	if err == nil && !isRecord {
		return errors.New(`"zxid" is missing`)
	}
	return err
}

var openACL = ACL(encodedOpenACL)

// complete checks the keys given against the operation and fills in defaults.
func (o *Op) complete(keys keySet, isRecord bool) error {
	fields := keySet(o.Type.Fields())
	required := fields & keySet(FieldPath|FieldTTL|FieldTimeout|FieldCode|FieldOps)
	if !o.Type.Creates() {
		required |= fields & keySet(FieldData|FieldACL)
	}
	allowed := fields
	switch {
	case isRecord:
		required |= fields & keySet(FieldVersion)
		if o.Type != Create && o.Type != Create2 {
			required |= fields & keySet(FieldParentCVersion)
		}
	case o.Type.Creates():
		allowed |= keySequential
	case o.Type.Deletes():
		allowed |= keySet(FieldVersion)
	}
	switch {
	case keys&keyOp == 0:
		return errors.New(`"op" is missing`)
	case keys&keyRaw != 0 && isRecord:
		return nil
	case !o.Type.Known() || keys&keyRaw != 0:
		return errors.New(`an unknown op needs "zxid", "type" and "raw_base64", and only a record can have "raw_base64"`)
	case keys&(fieldKeys|keySequential)&^allowed != 0:
		return fmt.Errorf("%q does not go with this %s", (keys & (fieldKeys | keySequential) &^ allowed).first(), o.Type)
	case required&^keys != 0:
		return fmt.Errorf("%s needs %q", o.Type, (required &^ keys).first())
	}
	missing := Field(allowed & fieldKeys &^ keys)
	o.OldForm = isRecord && missing.Has(FieldParentCVersion|FieldPaths)
	if missing.Has(FieldACL) {
		o.ACL = openACL
	}
	if missing.Has(FieldVersion) {
		o.Version = -1
	}
	return nil
}

func (d *JSONDecoder) reject(format string, values ...any) error {
	if d.problem == nil {
		d.problem = fmt.Errorf(format, values...)
	}
	return d.problem
}

// object reads an operation; t is nil inside a multi.
func (d *JSONDecoder) object(o *Op, t *Txn) (keys keySet, err error) {
	err = d.json.ObjBytes(func(_ *jx.Decoder, name []byte) error {
		key, want, err := d.opMember(o, name, t != nil)
		if want == "" && t != nil {
			key, want, err = d.headerMember(t, name, keys)
		}
		switch {
		case want == "":
			return d.reject("unknown key %.40q; keys are in lower case, such as op, path and data", name)
		case err != nil:
			return d.reject("%q must be %s", name, want)
		case keys&key != 0:
			return d.reject("%q is given twice", key.first())
		}
		keys |= key
		return err
	})
	return keys, err
}

const (
	wantString = "a string"
	wantInt    = "a whole number of at most 32 bits"
	wantLong   = "a whole number"
	wantBool   = "true or false"
	wantBase64 = "a string in base64"
	wantID     = `a string such as "0x1f"`
)

// opMember reads the value of a key. It returns what the value has to be, or
// nothing for a key that it does not know.
func (d *JSONDecoder) opMember(o *Op, name []byte, topLevel bool) (key keySet, want string, err error) {
	var number int32
	switch string(name) {
	case "op":
		return keyOp, wantString, d.opName(o)
	case "path":
		o.Path, err = d.text()
		return keySet(FieldPath), wantString, err
	case "data":
		if !d.null() {
			o.Data, err = d.text()
		}
		return keySet(FieldData), "a string or null; put quotes around a number or JSON", err
	case "data_base64":
		o.Data, err = d.base64()
		return keySet(FieldData), wantBase64, err
	case "raw_base64":
		o.Raw, err = d.base64()
		return keyRaw, wantBase64, err
	case "acl":
		o.ACL, err = d.acl()
		return keySet(FieldACL), `a list such as [{"scheme":"world","id":"anyone","perms":31}]`, err
	case "ephemeral":
		o.Ephemeral, err = d.json.Bool()
		return keySet(FieldEphemeral), wantBool, err
	case "sequential":
		o.Sequential, err = d.json.Bool()
		return keySequential, wantBool, err
	case "parent_cversion":
		o.ParentCVersion, err = d.json.Int32()
		return keySet(FieldParentCVersion), wantInt, err
	case "version":
		o.Version, err = d.json.Int32()
		return keySet(FieldVersion), wantInt, err
	case "ttl_ms":
		o.TTL, err = d.json.Int64()
		return keySet(FieldTTL), wantLong, err
	case "timeout_ms":
		o.Timeout, err = d.json.Int32()
		return keySet(FieldTimeout), wantInt, err
	case "code":
		number, err = d.json.Int32()
		o.Code = Code(number)
		return keySet(FieldCode), wantInt, err
	case "type":
		if number, err = d.json.Int32(); !o.Type.Known() {
			o.Type = Type(number)
		}
		return keyType, wantInt, err
	case "paths":
		o.Paths, err = d.paths()
		return keySet(FieldPaths), "a list of strings", err
	case "ops":
		return keySet(FieldOps), "a list of objects, with no multi among them", d.ops(o, topLevel)
	case "error":
		return 0, wantString, d.json.Skip()
	}
	return 0, "", nil
}

func (d *JSONDecoder) headerMember(t *Txn, name []byte, seen keySet) (key keySet, want string, err error) {
	var id uint64
	switch string(name) {
	case "zxid":
		id, err = d.id()
		t.Zxid = Zxid(id)
		return keyZxid, wantID, err
	case "session":
		id, err = d.id()
		t.Session = SessionID(id)
		return keySession, wantID, err
	case "cxid":
		t.Cxid, err = d.json.Int32()
		return keyCxid, wantInt, err
	case "time":
		var when time.Time
		if d.scratch, err = d.json.StrAppend(d.scratch[:0]); err == nil && seen&keyTimeMs == 0 {
			if day := len(time.DateOnly); len(d.scratch) > day && d.scratch[day] == ' ' {
				d.scratch[day] = 'T' // RFC 3339 allows either
			}
			if err = when.UnmarshalText(d.scratch); err == nil {
				t.Time = when.UnixMilli()
			}
		}
		return keyTime, `RFC 3339 with a zone, such as "2027-01-02T15:04:05.000Z"`, err
	case "time_ms":
		t.Time, err = d.json.Int64()
		return keyTimeMs, wantLong, err
	case "digest":
		t.Digest.Value, err = d.id()
		return keyDigest, wantID, err
	case "digest_version":
		t.Digest.Version, err = d.json.Int32()
		return keyDigestVersion, wantInt, err
	case "file", "offset":
		return 0, "valid JSON", d.json.Skip()
	}
	return 0, "", nil
}
