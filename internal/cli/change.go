package cli

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/zklog/zklog/internal/edit"
	"github.com/zklog/zklog/internal/plan"
	"github.com/zklog/zklog/internal/render"
	"github.com/zklog/zklog/internal/text"
	"github.com/zklog/zklog/internal/verify"
	"github.com/zklog/zklog/pkg/datadir"
)

func dryRunFlag(cmd *cobra.Command, dryRun *bool) {
	cmd.Flags().BoolVarP(dryRun, "dry-run", "n", false, "print the plan, and change nothing")
}

// locked runs work while no server and no other zklog uses a directory, with
// Ctrl-C ending its context instead of the process.
func (a *app) locked(ctx context.Context, dir *datadir.Dir, work func(context.Context, *datadir.Dir) error) error {
	unlock, err := dir.Lock()
	if err != nil {
		return err
	}
	defer unlock()
	if dir, err = dir.Relist(); err != nil {
		return err
	}
	ctx, release := a.Interruptible(ctx)
	defer release()
	return work(ctx, dir)
}

// change is a plan and what came of it.
type change struct {
	*plan.Plan
	DryRun  bool `json:"dry_run"`
	Applied bool `json:"applied"`
	// Verify is the check after a repair.
	Verify *verify.Report `json:"verify,omitempty"`

	// check stands in for apply in a dry run.
	check, apply func() error
	// done and idle are said after some steps, and if there are none.
	done, idle string
}

// carryOut prints a plan, applies it unless this is a dry run, and says how it went.
func (a *app) carryOut(c *change) (err error) {
	if !a.json && len(c.Steps)+len(c.Notes) > 0 {
		if err := show(a, c, func(p *render.Page) { p.Plan(c.Plan) }); err != nil {
			return err
		}
	}
	outcome := c.idle
	if len(c.Steps) > 0 && c.DryRun {
		outcome, err = "Dry run: nothing was changed.", c.check()
	} else if len(c.Steps) > 0 {
		outcome, err, c.Applied = c.done, c.apply(), true
	}
	if err != nil {
		return err
	}
	return show(a, c, func(p *render.Page) {
		if p.Line("%s", outcome); c.Verify != nil {
			p.Line("")
			p.Report(c.Verify)
		}
	})
}

// journalled returns the change for a plan that undo can take back.
func (a *app) journalled(ctx context.Context, dir *datadir.Dir, p *plan.Plan, command string) *change {
	args := dir.Args()
	if dir.OneFile() && slices.ContainsFunc(p.Steps, func(s edit.Step) bool { return s.Action == edit.Move || s.Action == edit.SetAside }) {
		args = text.ShellPath(dir.LogDir) // the file will no longer be there to name
	}
	return &change{
		Plan: p, check: p.Draft.Check, apply: func() error { return p.Draft.Apply(ctx, command, a.Now()) },
		done: "Done; the last zxid is " + p.LastZxid.String() + ". To take it back: zklog undo " + args,
	}
}

// forGood returns the change for a plan that keeps no journal.
func forGood(ctx context.Context, p *plan.Plan) *change {
	return &change{Plan: p, check: p.Draft.Check, apply: func() error { return p.Draft.ApplyForGood(ctx) }, done: "Done."}
}
