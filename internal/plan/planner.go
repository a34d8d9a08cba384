package plan

import (
	"github.com/zklog/zklog/internal/edit"
	"github.com/zklog/zklog/internal/fault"
	"github.com/zklog/zklog/internal/survey"
	"github.com/zklog/zklog/pkg/datadir"
	"github.com/zklog/zklog/pkg/tree"
)

// planner is a plan in the making, with the survey of the directory as drafted.
type planner struct {
	*Plan
	s   *survey.Survey
	dir *datadir.Dir // as it is on disk
}

func newPlanner(s *survey.Survey) (*planner, error) {
	draft, err := edit.NewDraft(s.Dir)
	p := &planner{Plan: New(), s: s, dir: s.Dir}
	p.Draft, p.LastZxid = draft, s.Newest()
	return p, err
}

func (p *planner) finish() *Plan {
	p.Steps = p.Draft.Steps
	return p.Plan
}

func (p *planner) putSnapshot(path string, t *tree.Tree, reason string, values ...any) error {
	var content edit.Content
	t.RecountQuotas()
	if err := t.WriteSnapshot(&content); err != nil {
		return fault.Refuse("cannot write %s: %w", path, err)
	}
	p.Draft.Put(path, content, reason, values...)
	return nil
}
