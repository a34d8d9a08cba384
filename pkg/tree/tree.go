// Package tree is ZooKeeper's data tree in memory. It applies transactions as a
// server from 3.6 on does, and keeps the tree digest up to date. It does no I/O.
package tree

import (
	"bytes"
	"maps"
	"slices"

	"github.com/zklog/zklog/pkg/snapshot"
	"github.com/zklog/zklog/pkg/txn"
)

// Tree is the nodes and sessions at one moment. Reading is safe from many
// goroutines while nothing changes it.
type Tree struct {
	slabs     []*[1 << slabBits]node
	lastID    id
	freeNodes id
	count     int
	blobs     arena
	table     []slot
	// prefetched keeps the compiler from dropping the loads in Prefetch.
	prefetched uint32

	acls     aclTable
	sessions map[txn.SessionID]int32
	owned    map[uint64]map[id]struct{} // by Stat.Owner, but for containers
	digest   digest
}

const (
	// SystemRoot is the node under which servers keep their own.
	SystemRoot = "/zookeeper"
	// ConfigPath is the node that each ensemble member rewrites when it joins.
	ConfigPath = SystemRoot + "/config"
	quotaRoot  = SystemRoot + "/quota"
)

func bare() *Tree {
	return &Tree{table: make([]slot, 64), sessions: map[txn.SessionID]int32{}, owned: map[uint64]map[id]struct{}{}, acls: newACLTable()}
}

// New returns the tree that a server starts with.
func New() *Tree {
	t := bare()
	t.addSystemNodes(true)
	return t
}

// addSystemNodes adds what a snapshot from before 3.5 lacks.
func (t *Tree) addSystemNodes(withQuota bool) {
	if t.count == 0 {
		t.add(0, nil, 0, []byte{}, openACL, &snapshot.Stat{})
	}
	ensure := func(parent id, path string, acl aclID, stat snapshot.Stat) id {
		if n := t.find([]byte(path)); n != 0 {
			return n
		}
		return t.add(parent, []byte(path), hashOf([]byte(path)), []byte{}, acl, &stat)
	}
	system := ensure(rootID, SystemRoot, openACL, snapshot.Stat{})
	if withQuota {
		ensure(system, quotaRoot, openACL, snapshot.Stat{})
	}
	ensure(system, ConfigPath, t.acls.intern(txn.WorldACL(1)), snapshot.Stat{Aversion: -1})
}

// parentOf returns the path of a node's parent, which is empty for the root.
func parentOf(path []byte) []byte { return path[:max(bytes.LastIndexByte(path, '/'), 0)] }

func (t *Tree) add(parent id, path []byte, hash uint32, data []byte, acl aclID, stat *snapshot.Stat) id {
	n, nd := t.link(parent, path, data, acl, stat)
	t.contentChanged(n, nd)
	if nd.pathHash = hash; parent != 0 {
		t.growTable()
		t.place(slot{hash, n})
	}
	return n
}

// link stores a node under its parent, but not yet in the table or the digest.
func (t *Tree) link(parent id, path, data []byte, acl aclID, stat *snapshot.Stat) (id, *node) {
	n, nd := t.newNode()
	*nd = node{Stat: *stat, acl: acl, parent: parent}
	if t.setContent(nd, path, data); parent != 0 {
		above := t.at(parent)
		if nd.next, above.child = above.child, n; nd.next != 0 {
			t.at(nd.next).prev = n
		}
		above.children++
	}
	if owner := stat.Owner; owner != 0 && owner != containerOwner {
		if t.owned[owner] == nil {
			t.owned[owner] = map[id]struct{}{}
		}
		t.owned[owner][n] = struct{}{}
	}
	return n, nd
}

// remove drops a node and all below it, leaves first, without recursion.
func (t *Tree) remove(top id) {
	for n := top; ; {
		nd := t.at(n)
		if nd.child != 0 {
			n = nd.child
			continue
		}
		parent := t.at(nd.parent)
		if parent.children--; nd.prev != 0 {
			t.at(nd.prev).next = nd.next
		} else {
			parent.child = nd.next
		}
		if nd.next != 0 {
			t.at(nd.next).prev = nd.prev
		}
		if nd.Owner != 0 {
			if delete(t.owned[nd.Owner], n); len(t.owned[nd.Owner]) == 0 {
				delete(t.owned, nd.Owner)
			}
		}
		t.digest.forget(n, nd)
		t.unindex(n)
		t.blobs.free(nd.blob, nd.size())
		above := nd.parent
		if t.freeNode(n); n == top {
			return
		}
		n = above
	}
}

// Len returns the number of nodes, the root included.
func (t *Tree) Len() int { return t.count }

// Remove drops a node and its subtree outside any transaction, and reports
// whether it existed. The root cannot be removed.
func (t *Tree) Remove(path string) bool {
	n := t.find([]byte(path))
	if n > rootID {
		t.remove(n)
	}
	return n > rootID
}

// DropSessions forgets every session and removes all ephemerals.
func (t *Tree) DropSessions() {
	for _, session := range t.Sessions() {
		t.closeSession(session.ID, nil, 0)
	}
}

// Session is a client session and what it owns.
type Session struct {
	ID txn.SessionID
	// Timeout is in milliseconds.
	Timeout int32
	// Orphaned is set for an owner of ephemerals that is no open session.
	Orphaned   bool
	Ephemerals []string
}

// hasSession reports whether a session is open.
func (t *Tree) hasSession(session txn.SessionID) bool {
	_, open := t.sessions[session]
	return open
}

// Sessions returns the open sessions, and the owners of orphans, by id.
func (t *Tree) Sessions() []Session {
	ids := slices.Collect(maps.Keys(t.sessions))
	for owner := range t.owned {
		if t.kindOf(owner) == Ephemeral && !t.hasSession(txn.SessionID(owner)) {
			ids = append(ids, txn.SessionID(owner))
		}
	}
	slices.Sort(ids)
	sessions := make([]Session, len(ids))
	for i, session := range ids {
		sessions[i] = Session{session, t.sessions[session], !t.hasSession(session), t.Ephemerals(session)}
	}
	return sessions
}

// Ephemerals returns the sorted paths of the nodes that a session owns.
func (t *Tree) Ephemerals(session txn.SessionID) []string {
	paths := make([]string, 0, len(t.owned[uint64(session)]))
	for n := range t.owned[uint64(session)] {
		paths = append(paths, string(t.path(t.at(n))))
	}
	slices.Sort(paths)
	return paths
}
