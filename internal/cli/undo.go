package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/zklog/zklog/internal/edit"
	"github.com/zklog/zklog/internal/plan"
	"github.com/zklog/zklog/internal/render"
	"github.com/zklog/zklog/internal/text"
	"github.com/zklog/zklog/pkg/datadir"
)

type undoFlags struct {
	list, discard, dryRun bool
	out                   optional
}

func (a *app) undo() *cobra.Command {
	var flags undoFlags
	cmd := &cobra.Command{
		Use:        "undo PATH",
		SuggestFor: []string{"revert"},
		Short:      "Take the last truncate or repair back",
		Long: `Take the last truncate or repair back, finished or interrupted, to the very
bytes. If a log, snapshot or epoch file has changed since, as after a server
start, it refuses rather than splice two histories; --out then rebuilds the old
files elsewhere, as far as they are still to be had.`,
		Example: `  zklog undo /var/lib/zookeeper
  zklog undo /var/lib/zookeeper --list
  zklog undo /var/lib/zookeeper --out /tmp/before-repair`,
		Args: takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			dir, err := a.openToChange(args[0], true)
			switch {
			case flags.list && (flags.discard || flags.out.set) || flags.discard && flags.out.set:
				return errors.New("give only one of --list, --discard and --out")
			case err != nil:
				return err
			case flags.list || flags.discard:
				return a.listEdits(dir, flags)
			case flags.out.set:
				ctx, release := a.Interruptible(cmd.Context())
				defer release()
				return a.runUndo(ctx, dir, flags)
			}
			return a.locked(cmd.Context(), dir, func(ctx context.Context, dir *datadir.Dir) error { return a.runUndo(ctx, dir, flags) })
		},
	}
	cmd.Flags().BoolVar(&flags.list, "list", false, "list the changes that can be taken back")
	cmd.Flags().BoolVar(&flags.discard, "discard", false, "delete what was kept of all changes, to free its space")
	flags.out.register(cmd, "out", "rebuild the old files in this new `DIR`, and leave PATH alone")
	dryRunFlag(cmd, &flags.dryRun)
	return cmd
}

func (a *app) listEdits(dir *datadir.Dir, flags undoFlags) error {
	entries, err := edit.List(dir)
	discarded := flags.discard && !flags.dryRun && len(entries) > 0
	if err == nil && discarded {
		// A server never looks into zklog-undo, so it may go on running.
		var unlock func()
		if unlock, err = dir.Exclude(); err == nil {
			defer unlock()
			err = edit.Discard(dir)
		}
	}
	if err != nil {
		return err
	}
	result := struct {
		Edits     []edit.Entry `json:"edits"`
		Discarded bool         `json:"discarded"`
	}{entries, discarded}
	return show(a, result, func(p *render.Page) {
		if p.Edits(entries); discarded {
			p.Line("Discarded %s.", text.Count(len(entries), "change"))
		}
	})
}

func (a *app) runUndo(ctx context.Context, dir *datadir.Dir, flags undoFlags) error {
	u, err := edit.Last(ctx, dir)
	if err != nil {
		return err
	}
	c := &change{DryRun: flags.dryRun, check: u.Check, apply: func() error { return u.Apply(ctx) }, done: fmt.Sprintf("Done; `%s` is taken back.", u.Command)}
	if c.Plan, err = plan.Undo(ctx, u); err != nil {
		return err
	}
	if flags.out.set {
		out, err := edit.Prepare(flags.out.text, dir)
		if err == nil {
			err = u.Rebuild(ctx, out)
		}
		if err != nil {
			return err
		}
		if len(u.Gone) > 0 {
			c.Notes = append(c.Notes, "No longer to be had: "+strings.Join(u.Gone, ", ")+".")
		}
		c.Steps, c.check, c.apply = out.Steps, out.Check, func() error { return out.Apply(ctx) }
		c.done, c.idle = "Done; check it with: zklog verify "+text.ShellPath(flags.out.text), "None of the old files is left."
	} else if err := u.Check(); err != nil {
		return err
	}
	return a.carryOut(c)
}
