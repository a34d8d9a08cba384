package plan

import (
	"context"

	"github.com/zklog/zklog/internal/edit"
	"github.com/zklog/zklog/pkg/txnlog"
)

// Undo describes taking an edit back.
func Undo(ctx context.Context, u *edit.Undo) (*Plan, error) {
	p := New()
	p.Steps = u.Steps
	old, err := u.Dir()
	if err != nil {
		return nil, err
	}
	tail, err := txnlog.Last(ctx, old.Logs)
	if p.LastZxid = tail.Zxid; len(old.Snapshots) > 0 {
		p.LastZxid = max(p.LastZxid, old.Snapshots[len(old.Snapshots)-1].Zxid)
	}
	return p, err
}
