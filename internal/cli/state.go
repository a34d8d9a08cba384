package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/zklog/zklog/internal/fault"
	"github.com/zklog/zklog/internal/replay"
	"github.com/zklog/zklog/internal/survey"
	"github.com/zklog/zklog/internal/text"
	"github.com/zklog/zklog/pkg/datadir"
	"github.com/zklog/zklog/pkg/tree"
)

// moment is the flags that choose a state.
type moment struct {
	at, before    optional
	ignoreDigests bool
	// strict refuses digits that have two readings.
	strict bool
}

// optional is a flag's text that tells an empty value, as from a shell variable
// that was never set, from none.
type optional struct {
	flag, text string
	set        bool
}

func (o *optional) String() string { return o.text }
func (o *optional) Type() string   { return "string" }
func (o *optional) Set(text string) error {
	o.text, o.set = text, true
	return nil
}

func (o *optional) register(cmd *cobra.Command, name, usage string) {
	o.flag = "--" + name
	cmd.Flags().Var(o, name, usage)
}

func (m *moment) register(cmd *cobra.Command) {
	m.at.register(cmd, "at", "the state just after this `POINT` (default: the latest)")
	m.before.register(cmd, "before", "the state just before this `POINT`")
	cmd.Flags().BoolVar(&m.ignoreDigests, "ignore-digests", false, "accept a state that the digests in the logs do not match")
}

// stateOf returns the exact state that the flags ask for, and prints its notes.
func (a *app) stateOf(ctx context.Context, dir *datadir.Dir, m moment) (state *replay.State, err error) {
	switch {
	case m.at.set && m.before.set:
		return nil, errors.New("give --at or --before, not both")
	case m.at.set:
		state, err = a.stateAt(ctx, dir, m, m.at)
	case m.before.set:
		state, err = a.stateAt(ctx, dir, m, m.before)
	case dir.Loose() && len(dir.Snapshots) == 1 && !m.strict:
		return a.stored(ctx, dir)
	default:
		state, err = a.replay(ctx, dir, replay.Latest, m)
	}
	if err != nil {
		return nil, err
	}
	for _, note := range state.Notes {
		a.note("%s", note)
	}
	state.Tree.RecountQuotas()
	return state, nil
}

func (a *app) stateAt(ctx context.Context, dir *datadir.Dir, m moment, given optional) (*replay.State, error) {
	p, err := a.point(given.flag, given.text)
	target := replay.Point{Zxid: p.zxid, Before: m.before.set}
	if err == nil && p.isTime {
		if target, err = replay.ResolveTime(ctx, dir, p.time, m.before.set); target == replay.Latest {
			late := fmt.Sprintf("%s %s is after the last transaction", given.flag, p.time.Format(text.TimeLayout))
			if m.strict && m.before.set {
				return nil, fmt.Errorf("%s, so nothing would be left out; check the date and the time zone against `zklog dump %s --tail 1`", late, dir.Args())
			}
			a.note("%s, so this is the latest state", late)
		}
	} else if err == nil && m.strict && p.hex != 0 {
		var s *survey.Survey
		if s, err = survey.Read(ctx, dir, survey.NoLimit); err == nil {
			err = p.unambiguous(s)
		}
	}
	if err != nil {
		return nil, err
	}
	state, err := a.replay(ctx, dir, target, m)
	return state, p.hint(ctx, dir, err)
}

func (a *app) replay(ctx context.Context, dir *datadir.Dir, target replay.Point, m moment) (*replay.State, error) {
	if err := a.needBoth(dir, datadir.Log); err != nil && target == replay.Latest {
		return nil, err
	}
	target.IgnoreDigests = m.ignoreDigests
	return replay.At(ctx, dir, target)
}

// stored returns what a single snapshot file holds, fuzzy or not.
func (a *app) stored(ctx context.Context, dir *datadir.Dir) (*replay.State, error) {
	from := survey.Unchecked(dir.Snapshots)[0]
	state, err := replay.Load(ctx, from)
	switch {
	case err != nil:
		return nil, err
	case state == nil:
		a.note("%s cannot be loaded: %v; name its directory, so that an older snapshot and the logs can stand in", from.Path, from.Err)
		return nil, fault.ErrFound
	case from.Fuzzy():
		a.note("%s is fuzzy: it holds all up to %s, and part of what followed up to %s; name its directory for an exact state", from.Name(), from.Zxid, from.Reach(from.Zxid))
	case !from.Named:
		a.note("%s is shown as stored; without its name, which gives its zxid, there is no telling whether it is fuzzy", from.Name())
	}
	return state, nil
}

// nodeIn returns a node of a state.
func nodeIn(state *replay.State, dir *datadir.Dir, path string) (tree.Node, error) {
	n, ok := state.Tree.Get([]byte(path))
	if !ok {
		return n, fmt.Errorf("there is no node %s at %s; `zklog dump %s --path %s` shows its history", path, state.Zxid, dir.Args(), text.ShellPath(path))
	}
	return n, nil
}

// openNode returns the node that the arguments PATH and ZNODE name.
func (a *app) openNode(ctx context.Context, path, name string, m moment) (tree.Node, error) {
	name, err := znode("the znode", name)
	if err != nil {
		return tree.Node{}, err
	}
	dir, err := a.open(path)
	if err != nil {
		return tree.Node{}, err
	}
	state, err := a.stateOf(ctx, dir, m)
	if err != nil {
		return tree.Node{}, err
	}
	return nodeIn(state, dir, name)
}
