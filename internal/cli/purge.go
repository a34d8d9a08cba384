package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/zklog/zklog/internal/plan"
	"github.com/zklog/zklog/internal/survey"
	"github.com/zklog/zklog/pkg/datadir"
)

func (a *app) purge() *cobra.Command {
	var keep int
	var dryRun, allowDamage bool
	cmd := &cobra.Command{
		Use:        "purge PATH",
		SuggestFor: []string{"clean", "prune"},
		Short:      "Delete the files that no server needs",
		Long: `Keep the newest snapshots that pass their seals, and all the logs that they
need, and delete what is older. It works on a full disk, and so it really
deletes: there is no undo.`,
		Example: `  zklog purge /var/lib/zookeeper --dry-run
  zklog purge /etc/zookeeper/conf/zoo.cfg --keep 5`,
		Args: takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if keep < 1 {
				return errors.New("--keep must be at least 1")
			}
			dir, err := a.openToChange(args[0], false)
			if err != nil {
				return err
			}
			return a.locked(cmd.Context(), dir, func(ctx context.Context, dir *datadir.Dir) error {
				if err := a.needBoth(dir, datadir.Log); err != nil {
					return err
				}
				s, err := survey.Read(ctx, dir, survey.NoLimit)
				if err != nil {
					return err
				}
				p, err := plan.Purge(ctx, s, keep, allowDamage)
				if err != nil {
					return err
				}
				c := forGood(ctx, p)
				c.DryRun, c.idle = dryRun, "Nothing to purge."
				return a.carryOut(c)
			})
		},
	}
	cmd.Flags().IntVar(&keep, "keep", 3, "keep `N` sound snapshots")
	cmd.Flags().BoolVar(&allowDamage, "allow-damage", false, "purge although the logs have a hole after the newest snapshot, or another digest")
	dryRunFlag(cmd, &dryRun)
	return cmd
}
