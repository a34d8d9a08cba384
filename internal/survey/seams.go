package survey

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/zklog/zklog/pkg/format"
	"github.com/zklog/zklog/pkg/txn"
)

// Seam is what lies between two runs: a file boundary, a new epoch, or trouble.
type Seam struct {
	// Previous is nil at the start of the logs, and Next at their end.
	Previous, Next *Run
	Faults         []*Fault
	// After is the highest zxid before the seam.
	After txn.Zxid
	// UpTo is 0 if the history carries on here. Otherwise only a state at UpTo
	// or later can go on beyond the seam; as a rule it is the last zxid lost.
	UpTo txn.Zxid
	// Inexact is set when fewer may be lost than UpTo says.
	Inexact bool
	// Disorder is set when Next repeats a zxid or falls back.
	Disorder bool
	// Opaque is set when nothing is lost, but Next starts with a record that
	// no server can apply.
	Opaque bool
}

func (s *Survey) addSeam(seam *Seam) {
	seam.After = s.Last
	next := seam.Next
	switch {
	case next == nil || next.First.Counter() == 1 && next.First.Epoch() > seam.After.Epoch():
		s.judgeOpenEnd(seam)
	case next.First == seam.After && next.startsWithRepeat:
	case next.First <= seam.After:
		seam.UpTo, seam.Disorder = seam.After, true
	case next.First > seam.After+1:
		seam.UpTo = next.First - 1
	}
	if n := len(seam.Faults); n > 0 && seam.Faults[n-1].Opaque && next != nil {
		seam.UpTo, seam.Opaque = max(seam.UpTo, next.First), seam.UpTo == 0
	}
	for _, fault := range seam.Faults {
		if fault.Folded > 0 {
			s.Last = max(s.Last, fault.Log.Whole.Last)
		}
	}
	if s.Seams = append(s.Seams, seam); seam.UpTo != 0 {
		s.breaks = append(s.breaks, seam)
	}
}

// judgeOpenEnd decides for the end of an epoch or of the logs, where no zxid
// shows a loss. The signs are damage, later names, and snapshots that hold more.
func (s *Survey) judgeOpenEnd(seam *Seam) {
	limit, reached := ^txn.Zxid(0), seam.After
	if seam.Next != nil {
		limit = seam.Next.First - 1
	}
	for _, fault := range seam.Faults {
		if fault.Log.Named && fault.Log.Zxid > 0 && fault.Lossy() && fault.LastGood == 0 {
			reached = max(reached, fault.Log.Zxid-1)
		}
		if fault.OneFrame && fault.Lossy() {
			reached++
		} else if fault.Lossy() {
			reached, seam.Inexact = reached+txn.Zxid(fault.Length/format.MinFrameSize+1), true
		}
		if fault.Folded > 0 {
			reached = max(reached, fault.Log.Whole.Last)
		}
	}
	for _, log := range s.withoutRecords {
		if log.Zxid <= limit && log.Zxid.Counter() > 1 {
			reached = max(reached, log.Zxid-1)
		}
	}
	for _, snapshot := range slices.Backward(s.Snapshots) {
		if snapshot.Zxid <= limit {
			// An older one was finished before this began, whatever zxids its nodes claim.
			if reached = max(reached, snapshot.Held()); snapshot.Sound() {
				break
			}
		}
	}
	if reached > seam.After {
		seam.UpTo = min(reached, limit)
	}
}

// Lost says which transactions the seam lacks.
func (seam *Seam) Lost() Range {
	lost := Range{From: seam.After + 1, To: seam.UpTo, Open: seam.Inexact}
	if seam.Previous == nil && seam.UpTo.Epoch() == 1 {
		lost.From = txn.NewZxid(1, 1)
	}
	return lost
}

// Cover returns the oldest sound snapshot that makes up for what the seam lacks, or nil.
func (s *Survey) Cover(seam *Seam) *Snapshot {
	for _, snapshot := range s.Snapshots {
		if snapshot.Sound() && snapshot.Zxid >= seam.UpTo {
			return snapshot
		}
	}
	return nil
}

// Covered reports whether the seam has a Cover.
func (s *Survey) Covered(seam *Seam) bool { return s.Cover(seam) != nil }

// Reach returns how far the logs carry the state at a zxid, and the seam that
// stops them, if one does.
func (s *Survey) Reach(from txn.Zxid) (txn.Zxid, *Seam) {
	for _, seam := range s.breaks {
		if seam.UpTo > from {
			return max(from, seam.After), seam
		}
	}
	return max(from, s.Last), nil
}

// Breaks returns the seams that a state cannot be carried across.
func (s *Survey) Breaks() []*Seam { return s.breaks }

// StartsAtFirst reports whether the logs begin with the first transaction ever,
// so that the empty tree can stand in for a snapshot.
func (s *Survey) StartsAtFirst() bool { return s.First().IsFirst() && s.Seams[0].UpTo == 0 }

// Range is the zxids From to To, inclusive.
type Range struct {
	From txn.Zxid `json:"from"`
	To   txn.Zxid `json:"to"`
	// Open is set when the range may end before To.
	Open bool `json:"open,omitempty"`
}

func (r Range) String() string {
	switch {
	case r.From >= r.To:
		return r.To.String()
	case r.Open:
		return fmt.Sprintf("%s and perhaps more, up to %s", r.From, r.To)
	}
	return fmt.Sprintf("%s to %s", r.From, r.To)
}

// Ranges is a list in zxid order.
type Ranges []Range

// Merge sorts the ranges and joins those that touch.
func (rs Ranges) Merge() Ranges {
	slices.SortFunc(rs, func(a, b Range) int { return cmp.Compare(a.From, b.From) })
	merged := Ranges{}
	for _, r := range rs {
		if last := len(merged) - 1; last < 0 || r.From > merged[last].To+1 {
			merged = append(merged, r)
		} else if r.To >= merged[last].To {
			merged[last].To, merged[last].Open = r.To, r.Open
		}
	}
	return merged
}

// Without returns what is left of merged ranges once others are taken out.
func (rs Ranges) Without(others Ranges) (left Ranges) {
	for _, r := range rs {
		for ; len(others) > 0 && others[0].From <= r.To && r.From <= r.To; others = others[1:] {
			if others[0].From > r.From {
				left = append(left, Range{From: r.From, To: others[0].From - 1})
			}
			if r.From = max(r.From, others[0].To+1); r.From > r.To {
				break
			}
		}
		if r.From <= r.To {
			left = append(left, r)
		}
	}
	return left
}

// Contains reports whether a zxid lies within a range.
func (rs Ranges) Contains(zxid txn.Zxid) bool {
	return slices.ContainsFunc(rs, func(r Range) bool { return r.From <= zxid && zxid <= r.To })
}

func (rs Ranges) String() string {
	const most = 5
	var words []string
	for _, r := range rs[:min(len(rs), most)] {
		words = append(words, r.String())
	}
	if len(rs) > most {
		words = append(words, fmt.Sprintf("%d more ranges", len(rs)-most))
	}
	return cmp.Or(strings.Join(words, ", "), "none")
}

// Restorable returns the points whose state the files can give.
func (s *Survey) Restorable() Ranges {
	var ranges Ranges
	if s.StartsAtFirst() {
		to, _ := s.Reach(0)
		ranges = append(ranges, Range{To: to})
	}
	for _, snapshot := range s.Snapshots {
		from := snapshot.Reach(snapshot.Zxid)
		if to, _ := s.Reach(snapshot.Zxid); snapshot.Sound() && to >= from {
			ranges = append(ranges, Range{From: from, To: to})
		}
	}
	return ranges.Merge()
}
