package tree

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/zklog/zklog/pkg/snapshot"
	"github.com/zklog/zklog/pkg/txn"
)

// Kind says what ends a node's life.
type Kind string

// The kinds of node.
const (
	Persistent Kind = "persistent"
	Ephemeral  Kind = "ephemeral"
	Container  Kind = "container"
	TTL        Kind = "ttl"
)

const (
	containerOwner = 1 << 63
	ttlOwner       = 0xff << 56
	// MaxTTL is the longest time to live, in milliseconds.
	MaxTTL = 1<<40 - 1
)

// kindOf asks the sessions first, as an old one can have an id like a TTL's.
func (t *Tree) kindOf(owner uint64) Kind {
	switch {
	case owner == 0:
		return Persistent
	case owner == containerOwner:
		return Container
	case owner&^MaxTTL == ttlOwner && !t.hasSession(txn.SessionID(owner)):
		return TTL
	}
	return Ephemeral
}

// Node is a view of a znode. It, and the slices that it returns, are valid
// until the tree changes.
type Node struct {
	tree *Tree
	id   id
}

// Root returns the node at "/".
func (t *Tree) Root() Node { return Node{t, rootID} }

// Get returns the node at a path.
func (t *Tree) Get(path []byte) (n Node, ok bool) {
	n = Node{t, t.find(path)}
	return n, n.id != 0
}

var rootPath = []byte("/")

// Path returns the node's absolute path.
func (n Node) Path() []byte {
	if n.id == rootID {
		return rootPath
	}
	return n.tree.path(n.tree.at(n.id))
}

// Name returns the last element of the path.
func (n Node) Name() []byte { return n.Path()[bytes.LastIndexByte(n.Path(), '/')+1:] }

// Data returns the node's data, which is nil for null.
func (n Node) Data() []byte { return n.tree.data(n.tree.at(n.id)) }

// DataLen returns the length of the data without visiting it.
func (n Node) DataLen() int { return int(max(n.tree.at(n.id).dataLen, 0)) }

// ACL returns the node's ACL, or nil if its snapshot lacked it.
func (n Node) ACL() txn.ACL {
	if acl := n.tree.at(n.id).acl; !acl.missing() {
		return n.tree.acls.lists[acl]
	}
	return nil
}

// Stat returns the metadata as stored; see ClientCversion, Kind and Owner.
func (n Node) Stat() *snapshot.Stat { return &n.tree.at(n.id).Stat }

// NumChildren returns the number of children.
func (n Node) NumChildren() int { return int(n.tree.at(n.id).children) }

// ClientCversion returns the cversion that clients see, which counts deletions too.
func (n Node) ClientCversion() int32 { return 2*n.Stat().Cversion - int32(n.NumChildren()) }

// Kind returns the node's kind.
func (n Node) Kind() Kind { return n.tree.kindOf(n.Stat().Owner) }

// Owner returns the session of an Ephemeral node.
func (n Node) Owner() txn.SessionID { return txn.SessionID(n.Stat().Owner) }

// TTL returns the milliseconds that a TTL node lives.
func (n Node) TTL() int64 { return int64(n.Stat().Owner & MaxTTL) }

// Children yields the children in no particular order.
func (n Node) Children(yield func(Node) bool) {
	for child := n.tree.at(n.id).child; child != 0 && yield(Node{n.tree, child}); {
		child = n.tree.at(child).next
	}
}

// All yields the node and all below it, each parent before its children.
func (n Node) All(yield func(Node) bool) {
	t := n.tree
	for current := n.id; yield(Node{t, current}); {
		if child := t.at(current).child; child != 0 {
			current = child
			continue
		}
		for current != n.id && t.at(current).next == 0 {
			current = t.at(current).parent
		}
		if current == n.id {
			return
		}
		current = t.at(current).next
	}
}

// Unusual yields the TTL nodes and those without an ACL. It goes by the order
// in memory, which is far quicker than a walk.
func (t *Tree) Unusual(yield func(Node) bool) {
	for n := rootID; n <= t.lastID; n++ {
		if nd := t.at(n); (nd.acl.missing() || nd.Owner != 0 && t.kindOf(nd.Owner) == TTL) && !yield(Node{t, n}) {
			return
		}
	}
}

// sortKey holds the bytes of a name that first differ among siblings, so that
// sorting seldom has to visit the nodes.
type sortKey struct {
	prefix uint64
	node   id
	depth  int32
}

// Walk yields the node and all below it with their depth under it: depth first,
// siblings in byte order, and no deeper than maxDepth unless that is negative.
func (n Node) Walk(maxDepth int) func(yield func(Node, int) bool) {
	return func(yield func(Node, int) bool) {
		for pending := []sortKey{{node: n.id}}; len(pending) > 0; {
			top := pending[len(pending)-1]
			if pending = pending[:len(pending)-1]; !yield(Node{n.tree, top.node}, int(top.depth)) {
				return
			}
			if int(top.depth) != maxDepth {
				pending = n.tree.pushChildren(pending, top)
			}
		}
	}
}

// pushChildren appends a node's children in falling order.
func (t *Tree) pushChildren(pending []sortKey, parent sortKey) []sortKey {
	first := t.at(parent.node).child
	if first == 0 {
		return pending
	}
	start, shared := len(pending), t.path(t.at(first))
	for child := first; child != 0; child = t.at(child).next {
		pending = append(pending, sortKey{node: child, depth: parent.depth + 1})
		for path := t.path(t.at(child)); !bytes.HasPrefix(path, shared); {
			shared = shared[:len(shared)-1]
		}
	}
	children := pending[start:]
	for i, child := range children {
		var prefix [8]byte
		copy(prefix[:], t.path(t.at(child.node))[len(shared):])
		children[i].prefix = binary.BigEndian.Uint64(prefix[:])
	}
	slices.SortFunc(children, func(a, b sortKey) int {
		switch {
		case a.prefix > b.prefix:
			return -1
		case a.prefix < b.prefix:
			return 1
		}
		return bytes.Compare(t.path(t.at(b.node)), t.path(t.at(a.node)))
	})
	return pending
}

// Size is the extent of a subtree, its top included.
type Size struct{ Nodes, Bytes int64 }

// Sizes measures a subtree in one pass, and returns the size of any node in it.
func (n Node) Sizes() func(Node) Size {
	t := n.tree
	sizes, order := make([]Size, t.lastID+1), make([]id, 0, 64)
	for below := range n.All {
		sizes[below.id], order = Size{1, int64(max(t.at(below.id).dataLen, 0))}, append(order, below.id)
	}
	for _, below := range slices.Backward(order[1:]) {
		above := &sizes[t.at(below).parent]
		above.Nodes, above.Bytes = above.Nodes+sizes[below].Nodes, above.Bytes+sizes[below].Bytes
	}
	return func(n Node) Size { return sizes[n.id] }
}

// RecountQuotas sets the usage in each quota's zookeeper_stats node, which a
// server keeps up to date outside transactions.
func (t *Tree) RecountQuotas() {
	const limits, stats = "/zookeeper_limits", "/zookeeper_stats"
	quotas, ok := t.Get([]byte(quotaRoot))
	if !ok {
		return
	}
	for n := range quotas.All {
		base, isLimit := bytes.CutSuffix(n.Path(), []byte(limits))
		if !isLimit {
			continue
		}
		var size Size
		if top, ok := t.Get(base[len(quotaRoot):]); ok {
			for below := range top.All {
				size.Nodes, size.Bytes = size.Nodes+1, size.Bytes+int64(len(below.Data()))
			}
		}
		path := slices.Concat(base, []byte(stats))
		if counter := t.find(path); counter != 0 {
			t.setContent(t.at(counter), path, fmt.Appendf(nil, "count=%d,bytes=%d", size.Nodes, size.Bytes))
		}
	}
}
