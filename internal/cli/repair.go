package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/zklog/zklog/internal/fault"
	"github.com/zklog/zklog/internal/plan"
	"github.com/zklog/zklog/internal/render"
	"github.com/zklog/zklog/internal/verify"
	"github.com/zklog/zklog/pkg/datadir"
)

type repairFlags struct {
	plan.RepairOptions
	serverFlags
	from   optional
	dryRun bool
}

func (a *app) repair() *cobra.Command {
	var flags repairFlags
	cmd := &cobra.Command{
		Use:        "repair PATH",
		SuggestFor: []string{"fix", "recover"},
		Short:      "Fix what verify finds",
		Long: `Make every fix that loses no state, check the result, and print the verdict. If
those fixes are not enough, change nothing, exit 3 and show the choices. The
originals move to zklog-undo, and undo takes the change back.`,
		Example: `  zklog repair /etc/zookeeper/conf/zoo.cfg --dry-run
  zklog repair /var/lib/zookeeper --from /mnt/zk2/version-2
  zklog repair /var/lib/zookeeper --allow-loss
  zklog repair /data --snap-dir /data --if-needed`,
		Args: takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			dir, err := a.openToChange(args[0], flags.IfNeeded)
			if err != nil {
				return err
			}
			if flags.Server, err = a.server(&flags.serverFlags, dir); err != nil {
				return err
			}
			if flags.Partial = a.partial || dir.OneFile(); flags.from.set {
				if flags.Peer, err = datadir.Open(datadir.Options{}, flags.from.text); err != nil {
					return fmt.Errorf("--from: %w", err)
				}
			}
			return a.locked(cmd.Context(), dir, func(ctx context.Context, dir *datadir.Dir) error { return a.runRepair(ctx, dir, &flags) })
		},
	}
	flags.register(cmd)
	flags.from.register(cmd, "from", "take missing or damaged records from this `PEER`: another member, or a backup")
	cmd.Flags().BoolVar(&flags.AllowLoss, "allow-loss", false, "cut back to the last sound state")
	cmd.Flags().BoolVar(&flags.Restamp, "restamp", false, "accept damaged bytes under a new checksum")
	cmd.Flags().BoolVar(&flags.IfNeeded, "if-needed", false, "do only what a server needs to start with all its data")
	dryRunFlag(cmd, &flags.dryRun)
	return cmd
}

func (a *app) runRepair(ctx context.Context, dir *datadir.Dir, flags *repairFlags) error {
	if dir.Empty() {
		if hint := dir.Nearby(); hint != "" {
			a.note("there is no data in %s; %s", dir.SnapDir, hint)
		}
		return a.carryOut(&change{Plan: plan.New(), DryRun: flags.dryRun, idle: "Nothing to repair: there is no data yet."})
	}
	found, err := verify.Run(ctx, dir, flags.Options)
	if err != nil {
		return err
	}
	p, err := plan.Repair(ctx, found, flags.RepairOptions)
	if err != nil {
		if p != nil {
			err = errors.Join(err, show(a, change{Plan: p, DryRun: flags.dryRun}, func(page *render.Page) { page.Plan(p) }))
		}
		return err
	}
	c := a.journalled(ctx, dir, p, "repair")
	if c.DryRun, c.idle = flags.dryRun, "Nothing to repair."; len(p.Steps) == 0 {
		c.Verify = found
	}
	apply := c.apply
	c.apply = func() error {
		if err := apply(); err != nil {
			return err
		}
		repaired, err := dir.Relist()
		if err == nil {
			c.Verify, err = verify.Run(ctx, repaired, flags.Options)
		}
		if err != nil {
			return fmt.Errorf("the repair is made, but was not checked; run `zklog verify %s`: %w", dir.Args(), err)
		}
		return nil
	}
	if err := a.carryOut(c); err != nil || c.Verify == nil || c.Verify.Startup == nil || c.Verify.Startup.Outcome == verify.Starts {
		return err
	}
	return fault.ErrFound
}
