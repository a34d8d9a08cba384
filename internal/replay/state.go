// Package replay rebuilds the data tree at a point from a snapshot and the
// logs, and compares its digest with each transaction's.
package replay

import (
	"context"
	"slices"

	"github.com/zklog/zklog/internal/survey"
	"github.com/zklog/zklog/pkg/format"
	"github.com/zklog/zklog/pkg/snapshot"
	"github.com/zklog/zklog/pkg/tree"
	"github.com/zklog/zklog/pkg/txn"
	"github.com/zklog/zklog/pkg/txnlog"
)

// State is a tree and how it came about.
type State struct {
	Tree *tree.Tree
	// Zxid is the last transaction applied, or else the snapshot's name.
	Zxid txn.Zxid
	// Time is that of the last transaction applied, or 0.
	Time int64
	// Snapshot is where replay began, or nil for the empty tree.
	Snapshot *survey.Snapshot
	// Notes qualify the result for the user.
	Notes []string
	// Observe, if set, sees each transaction before it is applied.
	Observe func(*txn.Txn)

	// Confirmed is set while the last digest compared has matched.
	Confirmed bool
	// Differs is where digests began to differ, if they still do.
	Differs  *Mismatch
	first    *Mismatch
	lastGood txn.Zxid
	// compareFrom is the end of the snapshot's fuzzy range, as far as is known.
	// While unsure is set, a mismatch that heals is put down to fuzziness.
	compareFrom txn.Zxid
	unsure      bool
}

// Mismatch is a digest that differs from the tree's.
type Mismatch struct {
	Zxid txn.Zxid
	// Path and Offset place the record, or the snapshot, that has the digest.
	Path   string
	Offset int64
	// LastGood is the last transaction whose digest matched, or 0.
	LastGood txn.Zxid
}

// Empty returns the state before the first transaction.
func Empty() *State { return &State{Tree: tree.New()} }

// Load returns the state that a snapshot holds as stored, or nil if it is not sound.
func Load(ctx context.Context, from *survey.Snapshot) (*State, error) {
	s := &State{Snapshot: from, unsure: true}
	err := from.Read(ctx, func(r *snapshot.Reader) (err error) {
		s.Tree, err = tree.Load(r)
		return err
	})
	if err != nil || !from.Sound() {
		return nil, err
	}
	s.Zxid, s.compareFrom = from.Zxid, from.Reach(from.Zxid)
	if from.HasDigest && from.DigestZxid == s.compareFrom && s.compareFrom == s.Zxid && s.Zxid != 0 {
		s.compare(from.Digest, Mismatch{Zxid: s.Zxid, Path: from.Path})
	}
	return s, nil
}

// Mismatch returns the first digest that did not match, or nil. One at the very
// end of a snapshot's fuzzy range counts only if the next does not match either.
func (s *State) Mismatch() *Mismatch {
	if s.first != nil {
		return s.first
	}
	return s.Differs
}

func (s *State) compare(digest txn.Digest, at Mismatch) {
	if digest.Version != txn.DigestVersion {
		return
	}
	if s.Confirmed = s.Tree.Matches(digest.Value); s.Confirmed {
		s.Differs, s.unsure, s.lastGood = nil, false, at.Zxid
		return
	}
	if s.Differs == nil {
		at.LastGood = s.lastGood
		s.Differs = new(at)
	} else if s.Snapshot != nil && s.Snapshot.HasDigest {
		s.unsure = false
	}
	if s.first == nil && !s.unsure {
		s.first = s.Differs
	}
}

// Play applies transactions as a server does: it skips those up to s.Zxid, and
// from the first above that takes all, in the order of the files. It stops
// before the first above upTo. Damage is passed over, so the caller must have
// judged the parts by a survey.
func (s *State) Play(ctx context.Context, parts []txnlog.Part, upTo txn.Zxid) error {
	// decoded has a transaction for each frame that decodes.
	type decoded struct {
		txns   []txn.Txn
		frames []format.Frame
	}
	const lookAhead = 32
	skipping := true
	return txnlog.Scanner[decoded]{
		Work: func(b *txnlog.Batch, d *decoded) {
			d.txns, d.frames = slices.Grow(d.txns[:0], len(b.Frames))[:len(b.Frames)], d.frames[:0]
			for _, frame := range b.Frames {
				t := &d.txns[len(d.frames)]
				if cap(t.Ops) > len(frame.Payload)/8 {
					t.Ops = nil // or each place would keep room for the largest multi
				}
				if t.Decode(frame.Payload) == nil {
					d.frames = append(d.frames, frame)
				}
			}
			d.txns = d.txns[:len(d.frames)]
		},
		Emit: func(b *txnlog.Batch, d *decoded) error {
			for i := range d.txns {
				t := &d.txns[i]
				if skipping = skipping && t.Zxid <= s.Zxid; skipping {
					continue
				} else if t.Zxid > upTo {
					return txnlog.ErrStop
				}
				if i%lookAhead == 0 {
					s.Tree.Prefetch(d.txns[i:min(i+lookAhead, len(d.txns))])
				}
				s.Apply(t, b.Log.Path, d.frames[i].Offset)
			}
			return nil
		},
	}.Run(ctx, parts)
}

// Apply applies the transaction at an offset in a log, and compares its digest.
func (s *State) Apply(r *txn.Txn, log string, offset int64) {
	if s.Observe != nil {
		s.Observe(r)
	}
	s.Tree.Apply(r)
	s.Zxid, s.Time = max(s.Zxid, r.Zxid), r.Time
	switch {
	case r.Zxid < s.compareFrom:
	case r.HasDigest:
		s.compare(r.Digest, Mismatch{Zxid: r.Zxid, Path: log, Offset: offset})
	case r.Zxid == s.compareFrom && s.Snapshot != nil && s.Snapshot.HasDigest && s.Snapshot.DigestZxid == r.Zxid:
		s.compare(s.Snapshot.Digest, Mismatch{Zxid: r.Zxid, Path: s.Snapshot.Path})
	case r.Type != txn.Error:
		// Digests are off from here, so nothing more is known either way.
		if s.Confirmed = false; s.unsure {
			s.Differs = nil
		}
	}
}
