package cli

import (
	"context"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"

	"strings"

	"github.com/spf13/cobra"

	"github.com/zklog/zklog/internal/edit"
	"github.com/zklog/zklog/internal/plan"
	"github.com/zklog/zklog/internal/render"
	"github.com/zklog/zklog/internal/replant"
	"github.com/zklog/zklog/internal/text"
	"github.com/zklog/zklog/pkg/datadir"
	"github.com/zklog/zklog/pkg/txn"
)

type restoreFlags struct {
	moment
	plan.RestoreOptions
	out, epoch, server, path optional
	dryRun                   bool
}

func (a *app) restore() *cobra.Command {
	flags := restoreFlags{moment: moment{strict: true}}
	cmd := &cobra.Command{
		Use:   "restore PATH --out DIR | --server HOST:PORT --path ZNODE",
		Short: "Put the state at a point into a new directory, or a subtree into a live server",
		Long: `With --out, write DIR/version-2 with one exact snapshot of the state at a point,
and epoch files if PATH has them. PATH is left alone.

With --server, put a deleted subtree back through a running server, as a client.
Missing nodes are created with their data and ACLs, nodes that exist are left as
they are, and ephemerals are skipped. It can be run again. Digest credentials
come from ZKLOG_AUTH, as user:password.`,
		Example: `  zklog restore data --before "2027-01-02 14:03" --epoch next --out new-data
  zklog restore data --before 0x1f --path /brokers --server 127.0.0.1:2181`,
		Args: takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := flags.check(); err != nil {
				return err
			}
			dir, err := a.open(args[0])
			if err != nil {
				return err
			}
			ctx, release := a.Interruptible(cmd.Context())
			defer release()
			if flags.server.set {
				return a.restoreToServer(ctx, dir, &flags)
			}
			return a.restoreToDir(ctx, dir, &flags)
		},
	}
	flags.register(cmd)
	flags.out.register(cmd, "out", "write the state into this new or empty `DIR`")
	flags.epoch.register(cmd, "epoch", "move the state to this `EPOCH`, a number or next, past the zxids that clients have seen")
	flags.server.register(cmd, "server", "put a subtree back through the server at `HOST:PORT`")
	flags.path.register(cmd, "path", "the `ZNODE` to put back with --server")
	cmd.Flags().BoolVar(&flags.DropSessions, "drop-sessions", false, "leave out all sessions and their ephemerals")
	cmd.Flags().StringArrayVar(&flags.Exclude, "exclude", nil, "leave out this `ZNODE` and all below it; repeat it for more")
	dryRunFlag(cmd, &flags.dryRun)
	return cmd
}

func (f *restoreFlags) check() (err error) {
	switch {
	case f.out.set == f.server.set:
		return errors.New("give either --out DIR for a new data directory, or --server HOST:PORT with --path ZNODE")
	case f.server.set != f.path.set:
		return errors.New("--server and --path go together; to leave a subtree out of a new directory, use --exclude")
	case f.server.set && (f.epoch.set || f.DropSessions):
		return errors.New("--epoch and --drop-sessions go with --out")
	case f.server.set:
		if f.path.text, err = znode("--path", f.path.text); err != nil {
			return err
		}
	}
	for i := range f.Exclude {
		if f.Exclude[i], err = znode("--exclude", f.Exclude[i]); err != nil {
			return err
		}
	}
	if word := strings.ToLower(strings.TrimSpace(f.epoch.text)); word == "next" {
		f.Epoch = plan.NextEpoch
	} else if epoch, err := txn.ParseZxid(word); f.epoch.set && (err != nil || epoch == 0 || epoch > math.MaxInt32) {
		return fmt.Errorf("--epoch %q is neither next nor a number from 1 to %d", f.epoch.text, math.MaxInt32)
	} else {
		f.Epoch = int64(epoch)
	}
	return nil
}

func (a *app) restoreToDir(ctx context.Context, dir *datadir.Dir, flags *restoreFlags) error {
	out, err := edit.Prepare(flags.out.text, dir)
	if err != nil {
		return err
	}
	state, err := a.stateOf(ctx, dir, flags.moment)
	if err != nil {
		return err
	}
	p, err := plan.Restore(ctx, dir, state, out, flags.RestoreOptions)
	if err != nil {
		return err
	}
	return a.carryOut(&change{
		Plan: p, DryRun: flags.dryRun, check: out.Check, apply: func() error { return out.Apply(ctx) },
		done: fmt.Sprintf("Done; a server with the dataDir %s starts at zxid %s.", text.ShellPath(filepath.Dir(out.Folder)), p.LastZxid),
	})
}

const clientLimits = "a client cannot restore stats: the nodes get new zxids, times and versions, and their sequence counters start from the number of children put back, so sequential names can be used again"

func (a *app) restoreToServer(ctx context.Context, dir *datadir.Dir, flags *restoreFlags) error {
	state, err := a.stateOf(ctx, dir, flags.moment)
	if err != nil {
		return err
	}
	for _, path := range flags.Exclude {
		if !state.Tree.Remove(path) {
			return fmt.Errorf("--exclude %s: there is no such node at that point; `zklog tree` shows them", path)
		}
	}
	top, err := nodeIn(state, dir, flags.path.text)
	if err != nil {
		return err
	}
	client, err := replant.Connect(ctx, flags.server.text, a.Getenv("ZKLOG_AUTH"))
	if err != nil {
		return err
	}
	defer client.Close()
	steps, err := client.Restore(ctx, state.Tree, top, flags.dryRun)
	result := struct {
		Steps    []*replant.Step `json:"steps"`
		LostTxns int             `json:"lost_txns"`
		LastZxid txn.Zxid        `json:"last_zxid"`
		Notes    []string        `json:"notes"`
		DryRun   bool            `json:"dry_run"`
	}{append([]*replant.Step{}, steps...), 0, state.Zxid, []string{clientLimits}, flags.dryRun}
	err = errors.Join(err, show(a, result, func(p *render.Page) { p.Replanted(steps, flags.dryRun, clientLimits) }))
	if i := slices.IndexFunc(steps, func(s *replant.Step) bool { return s.Action == replant.Failed }); i >= 0 && err == nil {
		return fmt.Errorf("not all nodes are back, such as %s: %s", steps[i].Path, steps[i].Reason)
	}
	return err
}
