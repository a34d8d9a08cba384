package tree

import (
	"bytes"
	"maps"
	"slices"

	"github.com/zklog/zklog/pkg/snapshot"
	"github.com/zklog/zklog/pkg/txn"
)

// Apply replays a transaction. Like a server it checks nothing: a missing or
// an existing node is no error, which is what makes fuzzy snapshots work.
func (t *Tree) Apply(record *txn.Txn) {
	if record.Type != txn.Multi {
		t.applyOp(record, &record.Op)
	} else if !record.Failed() {
		for i := range record.Ops {
			t.applyOp(record, &record.Ops[i])
		}
	}
	t.compact()
}

func (t *Tree) applyOp(record *txn.Txn, op *txn.Op) {
	switch op.Type {
	case txn.Create, txn.Create2, txn.CreateContainer, txn.CreateTTL:
		t.create(record, op)
	case txn.Delete, txn.DeleteContainer:
		t.delete(op.Path, record.Zxid)
	case txn.SetData, txn.Reconfig:
		if n := t.find(op.Path); n != 0 {
			nd := t.at(n)
			t.touch(nd)
			nd.Version, nd.Mzxid, nd.Mtime = op.Version, record.Zxid, record.Time
			t.setContent(nd, op.Path[:nd.pathLen], op.Data)
			t.contentChanged(n, nd)
		}
	case txn.SetACL:
		if n := t.find(op.Path); n != 0 {
			nd := t.at(n)
			nd.acl, nd.Aversion = t.acls.intern(op.ACL), op.Version
			t.statChanged(n, nd)
		}
	case txn.CreateSession:
		t.sessions[record.Session] = op.Timeout
	case txn.CloseSession:
		t.closeSession(record.Session, op.Paths, record.Zxid)
	}
}

func (t *Tree) create(record *txn.Txn, op *txn.Op) {
	parent := t.find(parentOf(op.Path))
	if parent == 0 || len(op.Path) < 2 || op.Path[0] != '/' {
		return
	}
	above, hash := t.at(parent), hashOf(op.Path)
	t.touch(above)
	acl := t.acls.intern(op.ACL)
	if n := t.findHashed(op.Path, hash); n != 0 {
		// A fuzzy snapshot has the node already, but may lack its ACL.
		if t.at(n).acl = acl; op.Type != txn.Create {
			return
		}
	} else {
		z := record.Zxid
		stat := snapshot.Stat{Czxid: z, Mzxid: z, Pzxid: z, Ctime: record.Time, Mtime: record.Time, Owner: ownerOf(record, op)}
		t.add(parent, op.Path, hash, op.Data, acl, &stat)
	}
	cversion := op.ParentCVersion
	if op.OldForm || cversion == -1 {
		cversion = above.Cversion + 1
	}
	if cversion > above.Cversion {
		above.Cversion, above.Pzxid = cversion, record.Zxid
		t.statChanged(parent, above)
	}
}

func ownerOf(record *txn.Txn, op *txn.Op) uint64 {
	switch {
	case op.Type == txn.CreateContainer:
		return containerOwner
	case op.Type == txn.CreateTTL:
		return ttlOwner | uint64(op.TTL)
	case op.Ephemeral:
		return uint64(record.Session)
	}
	return 0
}

func (t *Tree) delete(path []byte, zxid txn.Zxid) {
	var parent id
	n := t.find(path)
	if n != 0 {
		parent = t.at(n).parent
	} else {
		parent = t.find(parentOf(path))
	}
	if parent == 0 {
		return
	}
	above := t.at(parent)
	if zxid > above.Pzxid {
		above.Pzxid = zxid
		t.statChanged(parent, above)
	}
	if n != 0 {
		t.touch(t.at(n))
		t.touch(above)
		t.remove(n)
	}
}

func (t *Tree) closeSession(session txn.SessionID, paths txn.Paths, zxid txn.Zxid) {
	delete(t.sessions, session)
	for path := range paths.All {
		t.delete(path, zxid)
	}
	for n := range t.owned[uint64(session)] {
		t.delete(t.path(t.at(n)), zxid)
	}
}

// touch notes that a server would look up the node's ACL now.
func (t *Tree) touch(nd *node) {
	if nd.acl.missing() {
		t.acls.need(nd.acl)
	}
}

// UndefinedACL returns the first ACL id that a transaction needed although the
// snapshot did not define it, or 0. Some servers fail to start on that.
func (t *Tree) UndefinedACL() int64 { return t.acls.stumbled }

// WouldMatch reports whether applying a transaction would give the digest that
// it carries. The tree stays as it is.
func (t *Tree) WouldMatch(record *txn.Txn) bool {
	if !record.HasDigest || record.Digest.Version != txn.DigestVersion {
		return false
	}
	// Try it on a copy of just the nodes that it can touch.
	wanted := map[id]struct{}{rootID: {}}
	want := func(n id) {
		for ; n != 0; n = t.at(n).parent {
			wanted[n] = struct{}{}
		}
	}
	for op := range record.Each {
		want(t.find(op.Path))
		want(t.find(parentOf(op.Path)))
	}
	for path := range record.Paths.All {
		want(t.find(path))
		want(t.find(parentOf(path)))
	}
	if record.Type == txn.CloseSession {
		for n := range t.owned[uint64(record.Session)] {
			want(n)
		}
	}
	excerpt := bare()
	for _, n := range slices.SortedFunc(maps.Keys(wanted), func(a, b id) int { return bytes.Compare(t.path(t.at(a)), t.path(t.at(b))) }) {
		nd, parent := t.at(n), id(0)
		if n != rootID {
			parent = excerpt.find(parentOf(t.path(nd)))
		}
		excerpt.add(parent, t.path(nd), nd.pathHash, t.data(nd), openACL, &nd.Stat)
	}
	excerpt.digest.sum, excerpt.digest.asciiExtra = t.digest.sum, t.digest.asciiExtra
	excerpt.Apply(record)
	return excerpt.Matches(record.Digest.Value)
}
