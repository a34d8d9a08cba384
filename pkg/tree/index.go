package tree

import (
	"hash/maphash"
	"math/bits"

	"github.com/zklog/zklog/pkg/txn"
)

// slot is an entry of the table. Keeping the hash there saves visiting nodes
// that do not match, and rehashing when the table grows.
type slot struct {
	hash uint32
	node id
}

var seed = maphash.MakeSeed()

func hashOf(path []byte) uint32 { return uint32(maphash.Bytes(seed, path)) }

// find returns the node at path, or 0. Both "" and "/" are the root.
func (t *Tree) find(path []byte) id {
	if len(path) == 0 || len(path) == 1 && path[0] == '/' {
		return rootID
	}
	return t.findHashed(path, hashOf(path))
}

func (t *Tree) findHashed(path []byte, hash uint32) id {
	for i, mask := hash, uint32(len(t.table)-1); ; i++ {
		s := t.table[i&mask]
		if s.node == 0 || s.hash == hash && string(t.path(t.at(s.node))) == string(path) {
			return s.node
		}
	}
}

// growTable keeps the table at most five eighths full.
func (t *Tree) growTable() {
	if t.count <= len(t.table)/8*5 {
		return
	}
	old := t.table
	t.table = allocate[slot](1 << bits.Len(uint(t.count/5*8+8)))
	for _, moved := range old {
		if moved.node != 0 {
			t.place(moved)
		}
	}
}

// place reports whether the table has another node with the same path.
func (t *Tree) place(s slot) (twin bool) {
	i, mask := s.hash, uint32(len(t.table)-1)
	for ; t.table[i&mask].node != 0; i++ {
		other := t.table[i&mask]
		twin = twin || other.hash == s.hash && string(t.path(t.at(other.node))) == string(t.path(t.at(s.node)))
	}
	t.table[i&mask] = s
	return twin
}

// unindex closes the hole that it leaves, so the table needs no tombstones.
func (t *Tree) unindex(n id) {
	mask := uint32(len(t.table) - 1)
	hole := t.at(n).pathHash & mask
	for t.table[hole].node != n {
		hole = (hole + 1) & mask
	}
	for i := (hole + 1) & mask; t.table[i].node != 0; i = (i + 1) & mask {
		if (i-t.table[i].hash)&mask >= (i-hole)&mask {
			t.table[hole], hole = t.table[i], i
		}
	}
	t.table[hole] = slot{}
}

// Prefetch draws what some transactions will need into the processor's cache,
// and changes nothing else. In a large tree, waiting for memory is most of the
// cost of Apply; here the waits for a few dozen nodes overlap.
func (t *Tree) Prefetch(records []txn.Txn) {
	if t.count < 1<<slabBits {
		return
	}
	var room [128]slot
	wanted, mask, seen := room[:0], uint32(len(t.table)-1), uint32(0)
	for i := range records {
		for op := range records[i].Each {
			if op.Path != nil && len(wanted) < cap(wanted) {
				wanted = append(wanted, slot{hash: hashOf(op.Path)})
			}
		}
	}
	t.prefetchSlots(wanted)
	for i, w := range wanted {
		at := w.hash
		for t.table[at&mask].node != 0 && t.table[at&mask].hash != w.hash {
			at++
		}
		wanted[i].node = max(t.table[at&mask].node, rootID)
	}
	for _, w := range wanted {
		nd := t.at(w.node)
		seen += uint32(nd.Czxid) + nd.pathLen + nd.pathHash
	}
	for _, w := range wanted {
		if content := t.content(t.at(w.node)); len(content) > 0 {
			seen += uint32(content[0]) + uint32(content[len(content)/2]) + uint32(content[len(content)-1])
		}
	}
	t.prefetched += seen
}

func (t *Tree) prefetchSlots(slots []slot) {
	mask, seen := uint32(len(t.table)-1), uint32(0)
	for _, s := range slots {
		seen += t.table[s.hash&mask].hash
	}
	t.prefetched += seen
}
