package tree

import (
	"bytes"
	"slices"
)

// Change is a node that differs between two trees.
type Change struct {
	Path []byte
	// Old is nil for a node that was created, and New for one that was deleted.
	Old, New *Node
}

// Diff returns, in path order, the nodes that were created, deleted, written to
// or made anew. A node whose only change is in its children is left out.
func Diff(from, to *Tree) []Change {
	var changes []Change
	kept := 0
	for n := range to.Root().All {
		old, existed := from.Get(n.Path())
		if !existed {
			changes = append(changes, Change{Path: n.Path(), New: new(n)})
			continue
		}
		if kept++; !same(old, n) {
			changes = append(changes, Change{Path: n.Path(), Old: new(old), New: new(n)})
		}
	}
	for old := range from.Root().All {
		if kept == from.count {
			break
		}
		if _, exists := to.Get(old.Path()); !exists {
			changes, kept = append(changes, Change{Path: old.Path(), Old: new(old)}), kept+1
		}
	}
	slices.SortFunc(changes, func(a, b Change) int { return bytes.Compare(a.Path, b.Path) })
	return changes
}

func same(a, b Node) bool {
	x, y := *a.Stat(), *b.Stat()
	x.Pzxid, x.Cversion = y.Pzxid, y.Cversion
	return x == y && bytes.Equal(a.Data(), b.Data()) && (a.Data() == nil) == (b.Data() == nil) && bytes.Equal(a.ACL(), b.ACL())
}
