package plan

import (
	"context"
	"fmt"

	"github.com/zklog/zklog/internal/edit"
	"github.com/zklog/zklog/pkg/datadir"
	"github.com/zklog/zklog/pkg/txnlog"
)

// Roll plans to cut the padding off the newest log, so that nothing more is
// appended to it.
func Roll(ctx context.Context, dir *datadir.Dir) (*Plan, error) {
	tail, err := txnlog.SoundTail(ctx, dir)
	if err != nil {
		return nil, err
	} else if tail.Log == nil {
		return nil, fmt.Errorf("there is no log in %s to roll; if the logs are elsewhere, name their folder with --log-dir", dir.LogDir)
	}
	p := &planner{Plan: New()}
	if p.Draft, err = edit.NewDraft(dir); err != nil {
		return nil, err
	}
	if p.LastZxid = tail.Zxid; tail.Size > tail.End {
		p.Draft.Cut(tail.Log.Path, tail.End, "only its padding, so that the next append starts a new log")
	}
	return p.finish(), nil
}
