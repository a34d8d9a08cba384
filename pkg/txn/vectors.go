package txn

import "github.com/zklog/zklog/internal/jute"

// ACL is a list of permissions, kept in its encoded form so that it costs
// nothing to decode and compares as bytes. Nil is the null list.
type ACL []byte

// ACLEntry grants Perms (1 read, 2 write, 4 create, 8 delete, 16 admin) to an ID.
type ACLEntry struct {
	Perms      int32
	Scheme, ID []byte
}

// NewACL returns the list of the given entries.
func NewACL(entries ...ACLEntry) ACL {
	acl := jute.AppendInt(nil, int32(len(entries)))
	for _, entry := range entries {
		acl = entry.append(acl)
	}
	return acl
}

// WorldACL returns the list that grants perms to everyone; 31 is all of them.
func WorldACL(perms int32) ACL {
	return NewACL(ACLEntry{Perms: perms, Scheme: []byte("world"), ID: []byte("anyone")})
}

func (e ACLEntry) append(dst []byte) []byte {
	return jute.AppendBuffer(jute.AppendBuffer(jute.AppendInt(dst, e.Perms), e.Scheme), e.ID)
}

// All yields the entries, which lend a's bytes.
func (a ACL) All(yield func(ACLEntry) bool) {
	d := jute.NewDecoder(a)
	for range d.Count(minACLEntrySize) {
		if !yield(ACLEntry{Perms: d.Int(), Scheme: d.Buffer(), ID: d.Buffer()}) {
			return
		}
	}
}

// Paths is the list of ephemerals that a closeSession removes, kept in its
// encoded form. Nil is the null list.
type Paths []byte

// NewPaths returns the list of the given paths.
func NewPaths(paths ...[]byte) Paths {
	list := jute.AppendInt(nil, int32(len(paths)))
	for _, path := range paths {
		list = jute.AppendBuffer(list, path)
	}
	return list
}

// All yields the paths, which lend p's bytes.
func (p Paths) All(yield func([]byte) bool) {
	d := jute.NewDecoder(p)
	for range d.Count(minPathSize) {
		if !yield(d.Buffer()) {
			return
		}
	}
}
