package tree

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/zklog/zklog/internal/ordered"
	"github.com/zklog/zklog/pkg/snapshot"
	"github.com/zklog/zklog/pkg/txn"
)

// ErrNoParent means that a snapshot has a node before its parent, or twice.
var ErrNoParent = errors.New("a node is out of place")

// loader links the nodes as they come, and hashes them later, on all cores.
type loader struct {
	*Tree
	// hashed is the last node that is in the table and the digest.
	hashed    id
	misplaced error
}

// Load builds the tree that a snapshot holds, and checks its seals.
func Load(r *snapshot.Reader) (*Tree, error) {
	tables, err := r.Tables()
	if err != nil {
		return nil, err
	}
	l := loader{Tree: bare()}
	for _, session := range tables.Sessions {
		l.sessions[session.ID] = session.Timeout
	}
	acls := l.acls.load(tables.ACLs)
	for {
		n, err := r.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		// After a misplaced node read on, as a failed seal is the better explanation.
		if parent := l.parent(n.Path); l.count == 0 || parent != 0 {
			l.link(parent, n.Path, n.Data, acls(n.ACLID), &n.Stat)
		} else {
			l.reject(n.Path)
		}
	}
	if l.hash(); l.misplaced != nil {
		return nil, l.misplaced
	}
	l.addSystemNodes(false)
	return l.Tree, nil
}

func (l *loader) reject(path []byte) {
	if l.misplaced == nil {
		l.misplaced = fmt.Errorf("%w: Invalid Datatree, unable to find parent %s of path %s", ErrNoParent, parentOf(path), path)
	}
}

// parent seldom needs the table: servers write depth first, so a parent is the
// last node or above it.
func (l *loader) parent(path []byte) id {
	parent, parentPath := l.lastID, parentOf(path)
	for parent != 0 && int(l.at(parent).pathLen) > len(parentPath) {
		parent = l.at(parent).parent
	}
	if parent == 0 || bytes.Equal(l.path(l.at(parent)), parentPath) {
		return parent
	}
	l.hash()
	return l.find(parentPath)
}

// hash enters the nodes linked so far into the table and the digest.
func (l *loader) hash() {
	type job struct {
		from, to id
		digest   digest
		slots    []slot
	}
	pipeline := ordered.Pipeline[job]{
		Next: func(j *job) error {
			if l.hashed == l.lastID {
				return io.EOF
			}
			j.from, j.to = l.hashed+1, min(l.hashed+1<<slabBits, l.lastID)
			l.hashed = j.to
			return nil
		},
		Work: func(j *job) {
			j.digest, j.slots = digest{}, j.slots[:0]
			for n := j.from; n <= j.to; n++ {
				nd := l.at(n)
				if j.digest.contentChanged(n, nd, l.content(nd)); n != rootID {
					nd.pathHash = hashOf(l.path(nd))
					j.slots = append(j.slots, slot{nd.pathHash, n})
				}
			}
		},
		Emit: func(j *job) error {
			l.digest.merge(&j.digest)
			l.prefetchSlots(j.slots)
			for _, s := range j.slots {
				if twin := l.place(s); twin {
					l.reject(l.path(l.at(s.node)))
				}
			}
			return nil
		},
	}
	if l.growTable(); l.lastID-l.hashed > 1<<slabBits {
		_ = pipeline.Run(context.Background()) // no step fails
	} else if j := new(job); pipeline.Next(j) == nil {
		pipeline.Work(j)
		_ = pipeline.Emit(j)
	}
}

// WriteSnapshot writes the tree as a snapshot that every server from 3.4 on loads.
func (t *Tree) WriteSnapshot(w io.Writer) error {
	tables := &snapshot.Tables{ACLs: map[int64]txn.ACL{}}
	for _, session := range slices.Sorted(maps.Keys(t.sessions)) {
		tables.Sessions = append(tables.Sessions, snapshot.Session{ID: session, Timeout: t.sessions[session]})
	}
	used := make([]bool, len(t.acls.lists))
	for n := range t.Root().All {
		acl := t.at(n.id).acl
		if acl.missing() {
			return fmt.Errorf("%s has no ACL, and a server would fail on it", n.Path())
		}
		if !used[acl] && acl != openACL {
			used[acl], tables.ACLs[int64(acl)] = true, t.acls.lists[acl]
		}
	}
	return snapshot.Write(w, tables, func(yield func(*snapshot.Node) bool) {
		var stored snapshot.Node
		for n := range t.Root().All {
			nd := t.at(n.id)
			if stored = (snapshot.Node{Path: t.path(nd), Data: t.data(nd), ACLID: int64(nd.acl), Stat: nd.Stat}); nd.acl == openACL {
				stored.ACLID = snapshot.OpenACLID
			}
			if !yield(&stored) {
				return
			}
		}
	})
}
