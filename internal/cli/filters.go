package cli

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/zklog/zklog/internal/fault"
	"github.com/zklog/zklog/internal/filter"
	"github.com/zklog/zklog/pkg/datadir"
	"github.com/zklog/zklog/pkg/format"
	"github.com/zklog/zklog/pkg/txn"
)

// filterFlags are shared by dump and stats.
type filterFlags struct {
	from, to, grep              optional
	sessions, ops, paths, globs []string
}

func (f *filterFlags) register(cmd *cobra.Command) {
	f.from.register(cmd, "from", "only from this `POINT` on")
	f.to.register(cmd, "to", "only up to this `POINT`")
	f.grep.register(cmd, "grep", "only data that matches this `REGEXP`")
	flags := cmd.Flags()
	flags.StringArrayVar(&f.sessions, "session", nil, "only the session with this `ID`; repeat it for more")
	flags.StringArrayVar(&f.ops, "op", nil, "only the ops with these `NAMES`, between commas; also inside a multi")
	flags.StringArrayVar(&f.paths, "path", nil, "only this `ZNODE` and all below it; repeat it for more")
	flags.StringArrayVar(&f.globs, "glob", nil, "only paths that match this `PATTERN`; * stops at a slash, and ** does not")
}

func items(lists []string) []string {
	if len(lists) == 0 {
		return nil
	}
	return strings.Split(strings.Join(lists, ","), ",")
}

func (a *app) filter(flags *filterFlags) (f filter.Filter, err error) {
	f = filter.All()
	if err := errors.Join(a.bound(flags.from, &f.From, &f.FromTime), a.bound(flags.to, &f.To, &f.ToTime)); err != nil {
		return f, err
	} else if f.From > f.To || f.FromTime > f.ToTime {
		return f, errors.New("--from is later than --to; swap them")
	}
	for _, typed := range items(flags.sessions) {
		id, err := txn.ParseSessionID(typed)
		if f.Sessions = append(f.Sessions, id); err != nil {
			return f, fmt.Errorf("--session %w", err)
		}
	}
	for _, name := range items(flags.ops) {
		if t, ok := txn.ParseType(strings.TrimSpace(name)); ok {
			f.Types = append(f.Types, t)
		} else if f.Unknown = strings.EqualFold(strings.TrimSpace(name), "unknown"); !f.Unknown {
			return f, fmt.Errorf("--op %q is none of %s, unknown", name, strings.Join(txn.TypeNames(), ", "))
		}
	}
	for _, typed := range flags.paths {
		path, err := znode("--path", typed)
		if strings.HasSuffix(path, "*") {
			a.note("--path takes * literally, and takes in all below a node anyway; --glob takes a pattern")
		}
		if f.Paths = append(f.Paths, path); err != nil {
			return f, err
		}
	}
	for _, pattern := range flags.globs {
		glob, ok := filter.NewGlob(pattern)
		if f.Globs = append(f.Globs, glob); !ok {
			return f, fmt.Errorf("--glob %q is no pattern for a whole path; write it as '/app/*/lock-*' or '**/lock-*'", pattern)
		}
	}
	if flags.grep.set {
		if f.Data, err = regexp.Compile(flags.grep.text); err != nil {
			return f, fmt.Errorf("--grep: %w; put \\ before a character that is meant literally", err)
		}
	}
	return f, nil
}

func (a *app) bound(given optional, zxid *txn.Zxid, ms *int64) error {
	if !given.set {
		return nil
	}
	p, err := a.point(given.flag, given.text)
	if p.isTime {
		*ms = p.time.UnixMilli()
	} else if err == nil {
		*zxid = p.zxid
	}
	return err
}

// witness reports what a scan runs into on standard error.
type witness struct {
	*app
	dir     *datadir.Dir
	damaged int
}

func (w *witness) Damage(log *datadir.File, damage *format.Damage) {
	if damage.Kind != format.DirtyPadding {
		w.damaged++
	}
	w.note("%s: %v", log.Path, damage)
}

func (w *witness) Gap(log *datadir.File, from, to txn.Zxid) {
	w.note("%s: the zxids jump from %s to %s", log.Path, from, to)
}

func (w *witness) Truncated(lastSeen txn.Zxid) {
	w.note("the log was truncated: %s is no longer in it; following what is written in its place", lastSeen)
}

// outcome adds the damage seen to how a scan ended.
func (w *witness) outcome(err error) error {
	if err = unlessClosedPipe(err); err != nil || w.damaged == 0 {
		return err
	}
	w.note("there is damage; `zklog verify %s` says what that costs", w.dir.Args())
	return fault.ErrFound
}
