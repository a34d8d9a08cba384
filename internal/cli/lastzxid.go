package cli

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/zklog/zklog/internal/render"
	"github.com/zklog/zklog/internal/survey"
	"github.com/zklog/zklog/pkg/datadir"
	"github.com/zklog/zklog/pkg/txn"
	"github.com/zklog/zklog/pkg/txnlog"
)

type lastZxid struct {
	Zxid     txn.Zxid  `json:"zxid"`
	Epoch    uint32    `json:"epoch"`
	Counter  uint32    `json:"counter"`
	Log      *txn.Zxid `json:"log_zxid"`
	Snapshot *txn.Zxid `json:"snapshot_zxid"`
}

func (a *app) lastZxid() *cobra.Command {
	return &cobra.Command{
		Use:   "last-zxid PATH…",
		Short: "Print the newest zxid",
		Long: `Print the zxid of the last whole transaction, or of the newest sound snapshot
where that is higher. If the newest log is damaged it still prints, and exits 1.`,
		Example: `  zklog last-zxid /var/lib/zookeeper
  zklog last-zxid /var/lib/zookeeper --json | jq .epoch`,
		Args: takes(1, -1),
		RunE: func(cmd *cobra.Command, args []string) error {
			dir, err := a.openStreams(args)
			if err != nil {
				return err
			}
			if err := a.needBoth(dir, datadir.Log); err != nil {
				return err
			}
			w := &witness{app: a, dir: dir}
			last, err := survey.Retry(dir, func(dir *datadir.Dir) (lastZxid, error) { return a.findLast(cmd.Context(), dir, w) })
			if err != nil {
				return err
			}
			return w.outcome(show(a, last, func(p *render.Page) { p.Line("%s", last.Zxid) }))
		},
	}
}

func (a *app) findLast(ctx context.Context, dir *datadir.Dir, w *witness) (last lastZxid, err error) {
	tail, err := txnlog.Last(ctx, dir.Logs)
	if err != nil {
		return last, err
	}
	if tail.Damage != nil {
		w.Damage(tail.DamageIn, tail.Damage)
	}
	if last.Zxid = tail.Zxid; tail.Zxid != 0 {
		last.Log = &tail.Zxid
	}
	for _, s := range slices.Backward(survey.Unchecked(dir.Snapshots)) {
		// Reading a snapshot takes long, so do it only if it shows.
		if s.Named && (last.Snapshot != nil && s.Zxid <= *last.Snapshot || s.Zxid <= tail.Zxid && !a.json) {
			continue
		}
		if err := s.Check(ctx); err != nil {
			return last, err
		} else if s.Sound() && (last.Snapshot == nil || s.Zxid > *last.Snapshot) {
			last.Snapshot, last.Zxid = &s.Zxid, max(last.Zxid, s.Zxid)
		} else if !s.Sound() && !s.InProgress && (s.Zxid > last.Zxid || last.Zxid == 0) {
			w.note("%s is left out, as %v", s.Path, s.Err)
			w.damaged++
		}
	}
	last.Epoch, last.Counter = last.Zxid.Epoch(), last.Zxid.Counter()
	odd, err := survey.Beyond(ctx, dir, last.Zxid)
	if odd != nil {
		w.note("%s is stray, misplaced or misnamed, and hides later transactions", odd.Path)
		w.damaged++
	}
	return last, err
}
