package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"slices"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/zklog/zklog/internal/compare"
	"github.com/zklog/zklog/internal/fault"
	"github.com/zklog/zklog/internal/render"
	"github.com/zklog/zklog/internal/replay"
	"github.com/zklog/zklog/pkg/datadir"
	"github.com/zklog/zklog/pkg/tree"
)

func (a *app) diff() *cobra.Command {
	var from, to moment
	cmd := &cobra.Command{
		Use:        "diff PATH --from POINT [--to POINT] | PATH PATH…",
		SuggestFor: []string{"compare"},
		Short:      "Compare two points in time, or ensemble members",
		Long: `With one PATH, list the nodes that were created, deleted or changed between the
state at --from and the state at --to, with their old and new values.

With several, compare ensemble members: who is ahead, the first transaction that
they disagree on, which is the odd one, and the nodes that differ at their
newest common zxid. A member that is merely behind is no difference. Name a
member with a split layout by its zoo.cfg.

It exits 1 if there is a difference.`,
		Example: `  zklog diff /var/lib/zookeeper --from 1h
  zklog diff zk1/data zk2/data zk3/data`,
		Args: takes(1, -1),
		RunE: func(cmd *cobra.Command, args []string) error {
			switch several := len(args) > 1; {
			case several && (from.at.set || to.at.set || a.logDir != "" || a.snapDir != ""):
				return errors.New("--from, --to, --log-dir and --snap-dir go with one PATH; name each member by its directory or its zoo.cfg")
			case several:
				return a.diffMembers(cmd.Context(), args)
			case !from.at.set:
				return errors.New("give --from POINT to compare two points, or a second PATH to compare members")
			}
			to.ignoreDigests = from.ignoreDigests
			return a.diffPoints(cmd.Context(), args[0], [2]moment{from, to})
		},
	}
	from.at.register(cmd, "from", "start from the state just after this `POINT`")
	to.at.register(cmd, "to", "end at the state just after this `POINT` (default: the latest)")
	cmd.Flags().BoolVar(&from.ignoreDigests, "ignore-digests", false, "accept states that the digests in the logs do not match")
	return cmd
}

func (a *app) diffPoints(ctx context.Context, path string, moments [2]moment) error {
	dir, err := a.open(path)
	if err != nil {
		return err
	}
	var states [2]*replay.State
	group, ctx := errgroup.WithContext(ctx)
	for i, m := range moments {
		group.Go(func() (err error) {
			states[i], err = a.stateOf(ctx, dir, m)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	// Members rewrite this node outside any transaction, so two snapshots can differ in it.
	changes := slices.DeleteFunc(tree.Diff(states[0].Tree, states[1].Tree), func(c tree.Change) bool {
		return string(c.Path) == tree.ConfigPath && c.Old != nil && c.New != nil && bytes.Equal(c.Old.Data(), c.New.Data())
	})
	if a.json {
		err = render.ChangesJSON(a.out(), changes, nil)
	} else if err = a.style().Changes(a.out(), changes); err == nil {
		_, err = io.WriteString(a.out(), render.ChangeSummary(changes, states[0].Zxid, states[1].Zxid))
	}
	if err = unlessClosedPipe(err); err != nil || len(changes) == 0 {
		return err
	}
	return fault.ErrFound
}

func (a *app) diffMembers(ctx context.Context, paths []string) (err error) {
	dirs := make([]*datadir.Dir, len(paths))
	for i, path := range paths {
		if dirs[i], err = a.open(path); err != nil {
			return err
		}
	}
	result, err := compare.Members(ctx, dirs)
	if err != nil {
		return err
	}
	if a.json {
		err = unlessClosedPipe(render.MembersJSON(a.out(), result, paths))
	} else {
		err = show(a, result, func(p *render.Page) { p.Members(result, paths) })
	}
	if !result.Common {
		a.note("there is no zxid whose state all of them can give, so only their transactions were compared")
	}
	for _, member := range result.Members {
		if member.Unsound() {
			a.note("only the sound part of %s was compared; see `zklog verify %[1]s`", member.Dir.Args())
			err = cmp.Or(err, fault.ErrFound)
		}
	}
	if err == nil && result.Differ() {
		return fault.ErrFound
	}
	return err
}
