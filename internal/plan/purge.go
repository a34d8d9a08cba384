package plan

import (
	"context"
	"slices"

	"github.com/zklog/zklog/internal/edit"
	"github.com/zklog/zklog/internal/fault"
	"github.com/zklog/zklog/internal/survey"
	"github.com/zklog/zklog/internal/text"
	"github.com/zklog/zklog/pkg/datadir"
	"github.com/zklog/zklog/pkg/format"
	"github.com/zklog/zklog/pkg/txn"
)

// Purge plans to keep a number of usable snapshots and the logs that they need,
// and to delete all that is older. Unless allowDamage is set, it refuses where
// the newest sound snapshot does not lead to the end of the history.
func Purge(ctx context.Context, s *survey.Survey, keep int, allowDamage bool) (*Plan, error) {
	p, err := newPlanner(s)
	if err != nil {
		return nil, err
	}
	if newest := s.NewestSound(); newest != nil && !allowDamage {
		if _, stop := s.Reach(newest.Zxid); stop != nil {
			return nil, fault.Refuse("the history breaks off after %s, and no sound snapshot covers that, so old files may yet be needed; "+
				"run `zklog repair %s` first, or if that needs the space, add --allow-damage", max(stop.After, newest.Zxid), s.Dir.Args())
		}
	}
	var kept []*survey.Snapshot
	for _, snapshot := range slices.Backward(s.Snapshots) {
		switch reach, _ := s.Reach(snapshot.Zxid); {
		case len(kept) == keep:
		case !snapshot.Sound():
			p.note("%s does not count, as %v; `zklog repair %s` sets it aside.", snapshot.Name(), snapshot.Err, s.Dir.Args())
		case reach < snapshot.Reach(snapshot.Zxid) && len(s.Logs) > 0:
			p.note("%s does not count: it is fuzzy up to %s, and the logs lead only to %s.", snapshot.Name(), snapshot.Reach(snapshot.Zxid), reach)
		default:
			if foreign, err := disowned(ctx, s, snapshot); err != nil {
				return nil, err
			} else if foreign && !allowDamage {
				p.note("%s does not count, as its digest is not the one in the logs; see `zklog verify %s`, or add --allow-damage.", snapshot.Name(), s.Dir.Args())
			} else {
				kept = append(kept, snapshot)
			}
		}
	}
	if len(kept) < keep {
		p.note("With %s and %d to keep, nothing is old enough to go.", text.Count(len(kept), "usable snapshot"), keep)
	} else {
		p.deleteBefore(kept[keep-1])
	}
	if edits, _ := edit.List(s.Dir); len(edits) > 0 {
		p.note("Earlier changes are still kept, and cannot be undone after a purge; `zklog undo %s --discard` frees their space.", s.Dir.Args())
	}
	return p.finish(), nil
}

// disowned reports whether the logs have another digest than a snapshot has for
// the same transaction, as when it was copied from another history.
func disowned(ctx context.Context, s *survey.Survey, snapshot *survey.Snapshot) (differs bool, err error) {
	zxid := snapshot.DigestZxid
	if !snapshot.HasDigest || zxid < max(snapshot.Zxid, 1) {
		return false, nil
	}
	err = framesIn(ctx, s.Parts(zxid-1, zxid), survey.Range{From: zxid, To: zxid}, func(_ *datadir.File, f format.Frame) {
		var t txn.Txn
		differs = differs || t.Decode(f.Payload) == nil && t.HasDigest && t.Digest != snapshot.Digest
	})
	return differs, err
}

// deleteBefore goes oldest first, and snapshots before the logs that they need.
func (p *planner) deleteBefore(oldest *survey.Snapshot) {
	var freed int64
	for _, snapshot := range p.s.Snapshots {
		if snapshot.Zxid < oldest.Zxid {
			freed += snapshot.Size
			p.Draft.Delete(snapshot.Path, "older than %s", oldest.Name())
		}
	}
	// A server opens the newest log that is not named above its snapshot.
	for i, log := range p.s.Logs[:max(len(p.s.Logs)-1, 0)] {
		if p.s.Logs[i+1].Zxid > oldest.Zxid || log.Whole.Last > oldest.Zxid {
			break
		}
		freed += log.Whole.End
		p.Draft.Delete(log.Path, "%s holds all of it", oldest.Name())
	}
	if len(p.Draft.Steps) > 0 {
		p.note("This frees at least %s. States before %s can no longer be restored.", text.Size(freed), oldest.Reach(oldest.Zxid))
	}
}
