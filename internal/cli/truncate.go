package cli

import (
	"cmp"
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/zklog/zklog/internal/plan"
	"github.com/zklog/zklog/internal/survey"
	"github.com/zklog/zklog/pkg/datadir"
)

func (a *app) truncate() *cobra.Command {
	var zxid string
	var dryRun bool
	cmd := &cobra.Command{
		Use:        "truncate PATH --zxid ZXID",
		SuggestFor: []string{"chop", "rollback"},
		Short:      "Drop everything after a zxid",
		Long: `Keep exactly the transactions up to a zxid. Later records are cut off, and the
snapshots that hold anything later are set aside, so that they cannot bring it
back. The originals move to zklog-undo, and undo takes the change back.`,
		Example: `  zklog truncate /var/lib/zookeeper --zxid 0x11f --dry-run
  zklog truncate /var/lib/zookeeper --zxid 0x11f`,
		Args: takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			p, err := a.point("--zxid", zxid)
			if err != nil || p.isTime {
				return errors.New("give --zxid with the last transaction to keep, as 0x1f or decimal 31; `zklog dump PATH --to TIME --tail 1` finds the one for a time")
			}
			dir, err := a.openToChange(args[0], false)
			if err != nil {
				return err
			}
			return a.locked(cmd.Context(), dir, func(ctx context.Context, dir *datadir.Dir) error {
				s, err := survey.Read(ctx, dir, survey.NoLimit)
				if err != nil {
					return err
				}
				if err := cmp.Or(a.needBoth(dir, datadir.Snapshot), p.unambiguous(s)); err != nil {
					return err
				}
				planned, err := plan.Truncate(ctx, s, p.zxid)
				if err != nil {
					return p.hint(ctx, dir, err)
				}
				c := a.journalled(ctx, dir, planned, "truncate --zxid "+p.zxid.String())
				c.DryRun, c.idle = dryRun, "Nothing comes after "+p.zxid.String()+"."
				return a.carryOut(c)
			})
		},
	}
	cmd.Flags().StringVar(&zxid, "zxid", "", "the last `ZXID` to keep")
	dryRunFlag(cmd, &dryRun)
	return cmd
}
