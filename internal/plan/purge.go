package plan

import (
	"slices"

	"github.com/zklog/zklog/internal/edit"
	"github.com/zklog/zklog/internal/fault"
	"github.com/zklog/zklog/internal/survey"
	"github.com/zklog/zklog/internal/text"
)

// Purge plans to keep a number of usable snapshots and the logs that they need,
// and to delete all that is older. Unless allowHole is set, it refuses where
// the newest sound snapshot does not lead to the end of the history.
func Purge(s *survey.Survey, keep int, allowHole bool) (*Plan, error) {
	p, err := newPlanner(s)
	if err != nil {
		return nil, err
	}
	if newest := s.NewestSound(); newest != nil && !allowHole {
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
			kept = append(kept, snapshot)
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
