package tree

import (
	"github.com/zklog/zklog/pkg/snapshot"
)

// The tree has no pointer per node, so the garbage collector has nothing to
// trace: nodes lie in slabs and refer to each other by number, paths and data
// lie in an arena, and an open-addressing table finds a node by its path.

// id numbers a node. Zero is none.
type id uint32

const rootID id = 1

type node struct {
	snapshot.Stat
	blob                      blobRef // the path, then the data
	pathLen                   uint32
	dataLen                   int32 // -1 for null
	acl                       aclID
	parent, child, next, prev id
	children                  int32
	contentCRC, crc, pathHash uint32
}

const slabBits = 12

func (t *Tree) at(n id) *node { return &t.slabs[n>>slabBits][n&(1<<slabBits-1)] }

func (t *Tree) newNode() (id, *node) {
	n := t.freeNodes
	if n != 0 {
		t.freeNodes = t.at(n).next
	} else if t.lastID, n = t.lastID+1, t.lastID+1; int(n>>slabBits) == len(t.slabs) {
		more := allocate[[1 << slabBits]node](min(len(t.slabs)/4+1, 128))
		for i := range more {
			t.slabs = append(t.slabs, &more[i])
		}
	}
	t.count++
	return n, t.at(n)
}

func (t *Tree) freeNode(n id) {
	*t.at(n) = node{next: t.freeNodes}
	t.freeNodes = n
	t.count--
}

func (t *Tree) path(n *node) []byte { return t.blobs.bytes(n.blob)[:n.pathLen:n.pathLen] }

func (t *Tree) data(n *node) []byte {
	if n.dataLen < 0 {
		return nil
	}
	return t.content(n)[n.pathLen:]
}

// content returns the path and data as one slice.
func (t *Tree) content(n *node) []byte { return t.blobs.bytes(n.blob)[:n.size():n.size()] }

func (n *node) size() int { return int(n.pathLen) + int(max(n.dataLen, 0)) }

// setContent stores a node's path and data, in place if they fit.
func (t *Tree) setContent(n *node, path, data []byte) {
	if size := len(path) + len(data); n.blob == (blobRef{}) || rounded(size) != rounded(n.size()) {
		t.blobs.free(n.blob, n.size())
		n.blob = t.blobs.alloc(size)
		copy(t.blobs.bytes(n.blob), path)
	}
	copy(t.blobs.bytes(n.blob)[len(path):], data)
	if n.pathLen, n.dataLen = uint32(len(path)), int32(len(data)); data == nil {
		n.dataLen = -1
	}
}

// compact moves all blobs to a new arena once most of the old one is unused.
func (t *Tree) compact() {
	if t.blobs.idle < 16<<20+t.blobs.used+16*int(t.lastID) {
		return
	}
	old := t.blobs
	t.blobs = arena{}
	for n := rootID; n <= t.lastID; n++ {
		if nd := t.at(n); nd.blob != (blobRef{}) {
			content := old.bytes(nd.blob)[:nd.size()]
			nd.blob = t.blobs.alloc(len(content))
			copy(t.blobs.bytes(nd.blob), content)
		}
	}
}

// blobRef locates bytes in an arena. Chunks count from 1.
type blobRef struct{ chunk, offset uint32 }

// arena hands out blocks, and keeps freed ones for the next of their size.
type arena struct {
	chunks     [][]byte
	current    uint32 // the chunk being filled
	filled     int
	freed      map[int]*[]blobRef
	small      [smallBlob/blobAlign + 1][]blobRef
	used, idle int
}

const (
	blobAlign = 16
	smallBlob = 1024
	minChunk  = 64 << 10
	maxChunk  = 64 << 20
)

// rounded returns the block size for n bytes: steps of 16, and of about 6% above 1 KiB.
func rounded(n int) int {
	step := blobAlign
	for n > smallBlob && step*32 <= n {
		step *= 2
	}
	return max((n+step-1)&^(step-1), blobAlign)
}

func (a *arena) bytes(ref blobRef) []byte { return a.chunks[ref.chunk-1][ref.offset:] }

func (a *arena) freeList(size int) *[]blobRef {
	if size <= smallBlob {
		return &a.small[size/blobAlign]
	}
	if a.freed == nil {
		a.freed = map[int]*[]blobRef{}
	}
	if a.freed[size] == nil {
		a.freed[size] = new([]blobRef)
	}
	return a.freed[size]
}

func (a *arena) alloc(n int) (ref blobRef) {
	size := rounded(n)
	a.used += size
	if list := a.freeList(size); len(*list) > 0 {
		ref, *list = (*list)[len(*list)-1], (*list)[:len(*list)-1]
		a.idle -= size
		return ref
	}
	if size > minChunk {
		a.chunks = append(a.chunks, make([]byte, size))
		return blobRef{chunk: uint32(len(a.chunks))}
	}
	if a.current == 0 || a.filled+size > len(a.chunks[a.current-1]) {
		a.chunks = append(a.chunks, allocate[byte](min(max(a.used/4, 4*size, minChunk), maxChunk)))
		a.current, a.filled = uint32(len(a.chunks)), 0
	}
	a.filled += size
	return blobRef{a.current, uint32(a.filled - size)}
}

func (a *arena) free(ref blobRef, n int) {
	if ref != (blobRef{}) {
		size := rounded(n)
		list := a.freeList(size)
		*list, a.used, a.idle = append(*list, ref), a.used-size, a.idle+size
	}
}
