package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/zklog/zklog/internal/plan"
	"github.com/zklog/zklog/pkg/datadir"
)

func (a *app) roll() *cobra.Command {
	var dryRun bool
	cmd := &cobra.Command{
		Use:   "roll PATH",
		Short: "End the current log",
		Long: `Seal the newest log by cutting off its padding, so that the next append starts a
new file. It creates no file, as a log is named after its first transaction.`,
		Example: `  zklog roll /var/lib/zookeeper`,
		Args:    takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			dir, err := a.openToChange(args[0], false)
			if err != nil {
				return err
			}
			return a.locked(cmd.Context(), dir, func(ctx context.Context, dir *datadir.Dir) error {
				p, err := plan.Roll(ctx, dir)
				if err != nil {
					return err
				}
				c := forGood(ctx, p)
				c.DryRun, c.idle = dryRun, "The newest log is sealed already."
				return a.carryOut(c)
			})
		},
	}
	dryRunFlag(cmd, &dryRun)
	return cmd
}
