// Package txn holds ZooKeeper's transactions, in their binary and JSON forms.
//
// Decoding allocates nothing: a Txn lends slices of the payload that it was
// decoded from, and is meant to be reused. Use Clone to keep one.
package txn

import (
	"bytes"
	"slices"
)

// HeaderSize is the number of bytes before a transaction's body.
const HeaderSize = 32

// DigestVersion is the tree digest algorithm of every release since 3.6.
const DigestVersion = 2

// Txn is one record of a transaction log.
type Txn struct {
	Session SessionID
	Cxid    int32
	Zxid    Zxid
	// Time is in Unix milliseconds, by the leader's clock, which can step back.
	Time int64
	Op
	// Digest describes the tree after this transaction, if HasDigest is set.
	Digest    Digest
	HasDigest bool
}

// Digest is a checksum of the whole data tree.
type Digest struct {
	Version int32
	Value   uint64
}

// Op is a transaction's body, or one operation inside a multi. Fields says
// which members are in use. Versions are the values after the operation.
type Op struct {
	Type Type
	// OldForm marks a create without ParentCVersion (before 3.4), or a
	// closeSession without Paths (before 3.6).
	OldForm   bool
	Ephemeral bool
	// Sequential asks for a counter behind Path. Only a request has it.
	Sequential bool
	Path       []byte
	// Data is nil for null, which is not the same as empty.
	Data           []byte
	ACL            ACL
	ParentCVersion int32
	Version        int32
	// TTL and Timeout are in milliseconds.
	TTL     int64
	Timeout int32
	Code    Code
	Paths   Paths
	Ops     []Op
	// Raw is the encoded body when the other members would not reproduce it,
	// as for an unknown type or surplus bytes. Encoding prefers it.
	Raw []byte
}

// Fields returns the members that this operation uses.
func (o *Op) Fields() Field {
	switch {
	case o.OldForm:
		return o.Type.Fields() &^ (FieldParentCVersion | FieldPaths)
	case o.Type == Error && o.Raw != nil && o.Code == 0:
		// A follower retypes the ops before a multi's failure and keeps their bodies.
		return 0
	}
	return o.Type.Fields()
}

// Failed reports whether the operation was refused and so changed nothing: an
// error, or a multi that holds one.
func (o *Op) Failed() bool {
	for i := range o.Ops {
		if o.Ops[i].Type == Error {
			return true
		}
	}
	return o.Type == Error
}

// Each yields the operations of a multi, or else the operation itself.
func (o *Op) Each(yield func(*Op) bool) {
	if o.Type != Multi {
		yield(o)
		return
	}
	for i := range o.Ops {
		if !yield(&o.Ops[i]) {
			return
		}
	}
}

// RepeatsZxid reports whether t may carry the zxid of the record before it, as
// the error for a request that the server could not decode does.
func (t *Txn) RepeatsZxid() bool { return t.Type == Error && t.Code == MarshallingError }

// Clone returns a copy that shares no memory with t.
func (t *Txn) Clone() *Txn {
	clone := *t
	clone.detach()
	return &clone
}

func (o *Op) detach() {
	o.Path, o.Data, o.Raw = bytes.Clone(o.Path), bytes.Clone(o.Data), bytes.Clone(o.Raw)
	o.ACL, o.Paths, o.Ops = slices.Clone(o.ACL), slices.Clone(o.Paths), slices.Clone(o.Ops)
	for i := range o.Ops {
		o.Ops[i].detach()
	}
}
