package plan

import (
	"bytes"
	"context"
	"errors"
	"hash/fnv"
	"slices"

	"github.com/zklog/zklog/internal/edit"
	"github.com/zklog/zklog/internal/replay"
	"github.com/zklog/zklog/internal/survey"
	"github.com/zklog/zklog/internal/verify"
	"github.com/zklog/zklog/pkg/datadir"
	"github.com/zklog/zklog/pkg/format"
	"github.com/zklog/zklog/pkg/txn"
	"github.com/zklog/zklog/pkg/txnlog"
)

// framesIn passes on each frame in some parts whose zxid lies in a range.
func framesIn(ctx context.Context, parts []txnlog.Part, zxids survey.Range, use func(*datadir.File, format.Frame)) error {
	return txnlog.Scanner[struct{}]{Emit: func(b *txnlog.Batch, _ *struct{}) error {
		for _, frame := range b.Frames {
			if zxid := frame.Zxid(); zxid > zxids.To {
				return txnlog.ErrStop
			} else if zxid >= zxids.From {
				use(b.Log, frame)
			}
		}
		return nil
	}}.Run(ctx, parts)
}

// dropRepeats removes transactions that the logs hold twice, byte for byte.
func (r *repairer) dropRepeats(ctx context.Context) error {
	var m mends
	for _, seam := range r.s.Breaks() {
		if !seam.Disorder {
			continue
		}
		run, twice := seam.Next, survey.Range{From: seam.Next.First, To: min(seam.Next.Last, seam.After)}
		first, second, end := fnv.New128a(), fnv.New128a(), run.Offset
		earlier := slices.DeleteFunc(r.s.Parts(twice.From-1, twice.To), func(p txnlog.Part) bool { return p.Path == run.Log.Path && p.Start >= run.Offset })
		err := errors.Join(
			framesIn(ctx, earlier, twice, func(_ *datadir.File, f format.Frame) { _, _ = first.Write(f.Payload) }),
			framesIn(ctx, []txnlog.Part{run.Part()}, twice, func(_ *datadir.File, f format.Frame) { _, _ = second.Write(f.Payload); end = f.End() }))
		switch {
		case err != nil:
			return err
		case !bytes.Equal(first.Sum(nil), second.Sum(nil)):
		case end == run.End && len(run.Log.Segments) == 1:
			r.Draft.SetAside(run.Log.Path, "other logs hold the very same transactions")
		default:
			m.add(run.Log, edit.Patch{Offset: run.Offset, Length: end - run.Offset}, twice)
		}
	}
	m.draft(r.Draft, "without the second copy of %s")
	return nil
}

// dropCovered sets aside the last damage that a sound snapshot makes up for, and
// the history before it, so that no fallback can replay across the hole.
func (r *repairer) dropCovered(context.Context) error {
	var hole *survey.Seam
	for _, seam := range r.s.Breaks() {
		damaged := slices.ContainsFunc(seam.Faults, func(f *survey.Fault) bool { return f.Kind != format.DirtyPadding && r.matters(f.Log) })
		if (damaged || seam.Disorder && r.matters(seam.Next.Log)) && r.s.Covered(seam) {
			hole = seam
		}
	}
	// Until the newest snapshot is known to lead somewhere, older ones may be needed.
	newest := r.s.NewestSound()
	if hole == nil || !r.s.Restorable().Contains(newest.Reach(newest.Zxid)) {
		return nil
	}
	cover := r.s.Cover(hole)
	for _, older := range r.s.Snapshots {
		if older.Zxid < cover.Zxid {
			r.Draft.SetAside(older.Path, "a server that fell back to it would replay across the damage, which %s covers", cover.Name())
		}
	}
	next, offset, first := hole.Next, int64(0), txn.Zxid(0)
	if next != nil {
		offset, first = next.Offset, next.First
		if len(hole.Faults) > 0 && hole.Faults[len(hole.Faults)-1].Opaque {
			offset, first = hole.Faults[len(hole.Faults)-1].End(), first+1
		}
	}
	for _, log := range r.s.Logs {
		if next != nil && log == next.Log {
			break
		}
		r.Draft.SetAside(log.Path, "it comes before or holds the damage, which %s covers", cover.Name())
	}
	if next != nil && (offset > format.HeaderSize || next.Log.Segments[0].Run != next) {
		_, rest := r.Draft.Content(next.Log.Path).Split(offset)
		name := r.dir.Home(datadir.Log, datadir.Log.Name(first))
		if first <= next.Log.Whole.Last && (name == next.Log.Path || !r.Draft.Has(name)) {
			r.Draft.Put(name, append(r.header(), rest...), "the sound records of %s from %s on", next.Log.Name(), first)
		}
		if name != next.Log.Path {
			r.Draft.SetAside(next.Log.Path, "it holds the damage, which %s covers", cover.Name())
		}
	}
	return nil
}

// lastSound returns the latest state that the files can give.
func (r *repairer) lastSound() (txn.Zxid, bool) {
	if r.report != nil && r.report.Mismatch != nil && r.report.Mismatch.LastGood != 0 && r.blocked() == nil {
		return r.report.Mismatch.LastGood, true
	}
	if restorable := r.s.Restorable(); len(restorable) > 0 {
		return restorable[len(restorable)-1].To, true
	}
	// Where the very first record is damaged, the empty tree is all that is left.
	return 0, len(r.s.Logs) > 0 && r.s.Logs[0].Zxid.IsFirst() && r.holdsSnapshots()
}

// looksHalf reports whether what is missing may just lie in another folder.
func (r *repairer) looksHalf() bool {
	return !r.Partial && (r.dir.Lacks() == datadir.Log || r.dir.Lacks() == datadir.Snapshot && !r.holdsSnapshots())
}

// giveUp cuts back to the last sound state, if the user allows that.
func (r *repairer) giveUp(ctx context.Context) error {
	stop, noLogs := r.blocked(), len(r.s.Logs) == 0 && !r.Partial
	if !r.AllowLoss || stop == nil && !noLogs || r.looksHalf() {
		return nil
	}
	if stop != nil && stop.Disorder && stop.Previous != nil && stop.Next.Log != stop.Previous.Log && stop.Next.Offset == format.HeaderSize && r.s.Has(stop.Next.First-1) {
		// A server that had skipped these used their zxids again; its clients know the second branch.
		abandoned := r.s.Logs[:slices.Index(r.s.Logs, stop.Next.Log)]
		var runs []*survey.Run
		for _, log := range abandoned {
			runs = append(runs, log.Runs()...)
		}
		return errors.Join(r.lose(ctx, runs, stop.Next.First-1), r.cutLogs(ctx, abandoned, stop.Next.First-1))
	}
	target, ok := r.lastSound()
	if !ok {
		return nil
	}
	return r.goBackTo(ctx, target)
}

func (r *repairer) goBackTo(ctx context.Context, target txn.Zxid) error {
	var base *survey.Snapshot
	if target == 0 {
		base = r.s.SnapshotAt(0)
	} else if found, err := r.baseFor(ctx, target); err == nil {
		base = found
	} else {
		return err
	}
	for _, older := range r.s.Snapshots {
		if len(r.s.Logs) == 0 && base != nil && older.Zxid < base.Zxid {
			r.Draft.SetAside(older.Path, "no log leads on from it")
		}
	}
	return r.cutBack(ctx, base, target)
}

// fixTree handles what only a replay shows, once the files are in order.
func (r *repairer) fixTree(ctx context.Context) error {
	if r.blocked() != nil {
		return nil
	}
	if err := r.judge(ctx); err != nil || r.enough() {
		return err
	}
	report, mismatch, from := r.report, r.report.Mismatch, r.s.NewestSound()
	switch {
	case report.Has(verify.BadSnapshot):
		return nil // it was found out just now, and goes in the next round
	case report.State != nil && report.State.Confirmed && !report.Has(verify.MissingACL) && from != nil && from.Zxid < report.State.Zxid &&
		(mismatch != nil || report.Startup != nil && report.Startup.File == from.Name()):
		return r.putState(report.State, "which the last digest proves, so that a server need not replay what leads there")
	case from != nil && (report.Has(verify.MissingACL) || mismatch != nil && mismatch.LastGood == 0) && r.leadsWithout(ctx, from):
		r.Draft.SetAside(from.Path, "it does not fit the logs, and an older start does")
	case mismatch != nil && r.Peer != nil && r.suspect == 0:
		r.suspect = mismatch.Zxid
		return r.dropSuspect(ctx, mismatch)
	case mismatch != nil && r.AllowLoss && !r.Restamp && (mismatch.LastGood != 0 || from != nil && mismatch.Zxid > from.Zxid && !from.Fuzzy()):
		if mismatch.LastGood == 0 {
			return r.goBackTo(ctx, from.Zxid)
		}
		return r.goBackTo(ctx, mismatch.LastGood)
	}
	return nil
}

// leadsWithout reports whether the other files give the latest state exactly.
func (r *repairer) leadsWithout(ctx context.Context, snapshot *survey.Snapshot) bool {
	paths := map[string]datadir.Opener{}
	for _, file := range r.s.Dir.Files() {
		if file.Path != snapshot.Path {
			paths[file.Path] = file.Substitute
		}
	}
	dir, err := r.dir.Imagine(paths)
	if err != nil {
		return false
	}
	state, err := replay.At(ctx, dir, replay.Latest)
	return err == nil && state.Zxid >= r.s.Newest() && state.Mismatch() == nil
}
