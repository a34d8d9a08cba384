package plan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/zklog/zklog/internal/fault"
	"github.com/zklog/zklog/internal/replay"
	"github.com/zklog/zklog/internal/survey"
	"github.com/zklog/zklog/pkg/datadir"
	"github.com/zklog/zklog/pkg/format"
	"github.com/zklog/zklog/pkg/tree"
	"github.com/zklog/zklog/pkg/txn"
	"github.com/zklog/zklog/pkg/txnlog"
)

// Truncate plans to keep exactly the transactions up to a zxid.
func Truncate(ctx context.Context, s *survey.Survey, zxid txn.Zxid) (*Plan, error) {
	p, err := newPlanner(s)
	switch {
	case err != nil:
		return nil, err
	case zxid == 0 || !s.Has(zxid) && s.SnapshotAt(zxid) == nil:
		return nil, fmt.Errorf("%s: %w, which hold %s; name one that `zklog dump %s` shows", zxid, txnlog.ErrNoSuchZxid, held(s), s.Dir.Args())
	case len(s.Dir.Misplaced) > 0:
		return nil, fault.Refuse("%s is in the wrong folder; run `zklog repair %s` first", s.Dir.Misplaced[0].Path, s.Dir.Args())
	}
	base, err := p.baseFor(ctx, zxid)
	if err == nil {
		err = p.checkSound(base, zxid)
	}
	if err == nil {
		err = p.cutBack(ctx, base, zxid)
	}
	if err != nil {
		return nil, err
	}
	if p.LastZxid = zxid; p.LostTxns > 0 {
		p.warnOfLoss(s.Dir)
	}
	return p.finish(), nil
}

func held(s *survey.Survey) (ranges survey.Ranges) {
	for run := range s.Runs {
		ranges = append(ranges, survey.Range{From: run.First, To: run.Last})
	}
	return ranges.Merge()
}

// baseFor returns the newest snapshot that holds nothing after a zxid, and from
// which the logs lead there. It is nil if the logs must do without one.
func (p *planner) baseFor(ctx context.Context, zxid txn.Zxid) (*survey.Snapshot, error) {
	s, leads := p.s, func(from txn.Zxid) bool {
		reach, _ := p.s.Reach(from)
		return reach >= zxid
	}
	var unproven *survey.Snapshot
	for i, snapshot := range slices.Backward(s.Snapshots) {
		if !snapshot.Sound() || snapshot.Reach(snapshot.Zxid) > zxid || !leads(snapshot.Zxid) {
			continue
		}
		next := s.Last
		if i+1 < len(s.Snapshots) {
			next = s.Snapshots[i+1].Zxid
		}
		if zxid < snapshot.ExactFrom(next) && zxid < s.Newest() {
			unproven = cmp.Or(unproven, snapshot)
			continue
		}
		if !snapshot.HasDigest || snapshot.Reach(snapshot.Zxid) < zxid || zxid >= s.Last {
			return snapshot, nil
		}
		// It may hold part of the next transaction, which only its digest shows.
		state, err := replay.At(ctx, s.Dir, replay.Point{Zxid: zxid, IgnoreDigests: true})
		if err == nil && state.Snapshot != nil && state.Snapshot.Path == snapshot.Path {
			return snapshot, nil
		} else if err != nil && !errors.Is(err, replay.ErrUnavailable) {
			return nil, err
		}
	}
	switch {
	case s.StartsAtFirst() && leads(0), len(s.Snapshots) == 0 && leads(s.First()):
		return nil, nil
	case unproven != nil:
		p.note("%s.", replay.Unproven(unproven))
		return unproven, nil
	}
	return nil, fault.Refuse("no snapshot would be left from which the logs lead to %s, so a server would start without its data; zxids that can be kept: %s (`zklog verify %s` says more)",
		zxid, s.Restorable(), s.Dir.Args())
}

// checkSound refuses if a server would stumble before it gets from base to a zxid.
func (p *planner) checkSound(base *survey.Snapshot, zxid txn.Zxid) error {
	var oldest txn.Zxid // the name of the first log that it opens
	for _, log := range p.s.Logs {
		if base != nil && log.Zxid <= base.Zxid {
			oldest = log.Zxid
		}
	}
	for _, seam := range p.s.Seams {
		for _, f := range seam.Faults {
			if seam.After < zxid && seam.Next != nil && seam.Next.First <= zxid && f.Log.Zxid >= oldest && f.Kind != format.TornTail && f.Kind != format.DirtyPadding {
				return fault.Refuse("%s is damaged before %s (%w); run `zklog repair %s` first", f.Log.Path, zxid, &f.Damage, p.dir.Args())
			}
		}
	}
	return nil
}

// cutBack drafts the removal of all that comes after a zxid, newest first.
func (p *planner) cutBack(ctx context.Context, base *survey.Snapshot, zxid txn.Zxid) error {
	s := p.s
	if err := p.loseAfter(ctx, s, zxid); err != nil {
		return err
	}
	first := s.Dir.Home(datadir.Snapshot, datadir.Snapshot.Name(0))
	if base == nil && (len(s.Snapshots) > 0 || s.Dir.Declared) && (s.StartsAtFirst() || zxid == 0) {
		if err := p.putSnapshot(first, tree.New(), "the empty tree, as a server needs a snapshot and the logs start at the first transaction"); err != nil {
			return err
		}
	} else {
		first = ""
	}
	for _, snapshot := range slices.Backward(slices.Concat(s.Snapshots, s.StraySnapshots)) {
		switch reach := snapshot.Reach(snapshot.Zxid); {
		case snapshot.Path == first:
		case snapshot.Zxid > zxid || snapshot.Sound() && reach > zxid:
			p.Draft.SetAside(snapshot.Path, "it holds changes up to %s", max(snapshot.Zxid, snapshot.Held()))
		case base == nil || snapshot.Zxid > base.Zxid:
			p.Draft.SetAside(snapshot.Path, "it may hold changes after %s", zxid)
		}
	}
	for _, log := range slices.Concat(s.StrayLogs, s.Foreign) {
		if max(log.Zxid, log.Whole.Last) > zxid {
			p.Draft.SetAside(log.Path, "a server would load the later transactions in this stray file")
		}
	}
	return p.cutLogs(ctx, s.Logs, s.Before(zxid+1))
}

// cutLogs drafts the removal of all in some logs that follows a transaction.
func (p *planner) cutLogs(ctx context.Context, logs []*survey.Log, last txn.Zxid) error {
	var keep *survey.Run
	for run := range p.s.Runs {
		if run.First <= last && last <= run.Last {
			keep = run
			break
		}
	}
	for _, log := range slices.Backward(logs) {
		if keep != nil && log == keep.Log {
			break
		}
		p.Draft.SetAside(log.Path, "all of it comes after %s", last)
	}
	if keep == nil {
		return nil
	}
	size := keep.End
	if last < keep.Last {
		file := keep.Log.File
		file.Zxid = 0 // its name may be wrong
		cut, err := txnlog.FindCut(ctx, []datadir.File{file}, last)
		if size = cut.Size; err != nil {
			return err
		}
	}
	if size < keep.End || keep.Log.Segments[len(keep.Log.Segments)-1].Run != keep {
		p.Draft.Cut(keep.Log.Path, size, "after %s, at offset %d", last, size)
	}
	return nil
}
