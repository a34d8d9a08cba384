package replay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/zklog/zklog/internal/survey"
	"github.com/zklog/zklog/pkg/datadir"
	"github.com/zklog/zklog/pkg/format"
	"github.com/zklog/zklog/pkg/txn"
	"github.com/zklog/zklog/pkg/txnlog"
)

// Point is the moment just after a transaction, or just before it.
type Point struct {
	Zxid   txn.Zxid
	Before bool
	// IgnoreDigests accepts a state whose digest does not match.
	IgnoreDigests bool
}

// Latest is the end of the history.
var Latest = Point{Zxid: txnlog.End}

// limit returns the highest zxid that the state may hold.
func (p Point) limit() txn.Zxid {
	if p.Before && p.Zxid > 0 {
		return p.Zxid - 1
	}
	return p.Zxid
}

func (p Point) String() string {
	switch {
	case p.Zxid == txnlog.End:
		return "the latest state"
	case p.Before:
		return "the state before " + p.Zxid.String()
	}
	return "the state at " + p.Zxid.String()
}

// ErrUnavailable means that the files cannot give a state exactly.
var ErrUnavailable = errors.New("the files cannot give")

// obstacle is the reason why, before the available points are added to it.
type obstacle struct{ error }

func because(format string, values ...any) error { return obstacle{fmt.Errorf(format, values...)} }

// At returns the exact state at a point, or an error that wraps ErrUnavailable
// and says which points there are. It reads only the files that it needs.
func At(ctx context.Context, dir *datadir.Dir, point Point) (*State, error) {
	return survey.Retry(dir, func(dir *datadir.Dir) (*State, error) {
		search := search{dir: dir, point: point, snapshots: survey.Unchecked(dir.Snapshots)}
		state, err := search.run(ctx)
		if err == nil && point.Zxid == txnlog.End {
			var odd *datadir.File
			if odd, err = survey.Beyond(ctx, dir, state.Zxid); odd != nil {
				err = because("%s is stray, misplaced or misnamed, and hides later transactions; `zklog repair %s` puts it in its place", odd.Path, dir.Args())
			}
		}
		if reason, ok := errors.AsType[obstacle](err); ok {
			return nil, unavailable(ctx, dir, point.String(), reason.error)
		}
		return state, err
	})
}

// unavailable returns the error for a state that cannot be had for some reason.
func unavailable(ctx context.Context, dir *datadir.Dir, what string, reason error) error {
	all, err := survey.Read(ctx, dir, survey.NoLimit)
	if err != nil {
		return err
	}
	advice := "zxids with an unbroken history: " + all.Restorable().String()
	if len(all.Restorable()) == 0 && len(dir.Snapshots) == 0 {
		advice = "there is no snapshot: if they are elsewhere, name their folder with --snap-dir"
	}
	return fmt.Errorf("%w %s: %w (%s)", ErrUnavailable, what, reason, advice)
}

// search tries the snapshots from the newest back, and then the empty tree.
type search struct {
	dir       *datadir.Dir
	point     Point
	snapshots []*survey.Snapshot
	logs      []*survey.Log // those surveyed so far, up to the point
	notes     []string
}

func (s *search) run(ctx context.Context) (*State, error) {
	var unproven *survey.Snapshot
	var reason error // the first is the most telling
	for i := len(s.snapshots) - 1; i >= -1; i-- {
		state, err := s.start(ctx, i)
		if err != nil {
			return nil, err
		} else if state == nil {
			continue
		}
		history, target, err := s.route(ctx, state)
		if _, ok := errors.AsType[obstacle](err); ok {
			reason = cmp.Or(reason, err)
			break // an older start meets the same obstacle
		} else if err != nil {
			return nil, err
		}
		from := state.Snapshot
		switch {
		case from != nil && from.Reach(from.Zxid) > target:
			reason = cmp.Or(reason, because("%s is fuzzy up to %s, and no older start leads here", from.Name(), from.Reach(from.Zxid)))
		case from != nil && target < from.ExactFrom(s.successor(i, history)):
			unproven = cmp.Or(unproven, from)
		default:
			if err := s.play(ctx, state, history, target); err != nil || s.accepts(state) {
				return state, err
			}
			reason = cmp.Or(reason, because("from %s on, the digests in the logs do not match the tree; --ignore-digests shows it all the same", state.Differs.Zxid))
			if state.Differs.LastGood != 0 {
				return nil, reason // the snapshot was right, so the logs are at fault
			}
		}
	}
	if unproven != nil {
		return s.fromUnproven(ctx, unproven)
	}
	return nil, cmp.Or(reason, because("there is no sound snapshot from before it, and the logs do not start at the first transaction"))
}

// accepts lets only a snapshot's own digest decide whether it holds too much.
func (s *search) accepts(state *State) bool {
	return state.Differs == nil || s.point.IgnoreDigests && (state.Snapshot == nil || state.Zxid > state.compareFrom || s.point.Zxid == txnlog.End)
}

// start returns the state in snapshot i, or the empty one for -1, if it is of use.
func (s *search) start(ctx context.Context, i int) (*State, error) {
	if i < 0 {
		if len(s.dir.Logs) == 0 || !s.dir.Logs[0].Zxid.IsFirst() {
			return nil, nil
		}
		return Empty(), nil
	}
	from := s.snapshots[i]
	if from.Zxid > s.point.limit() {
		return nil, nil
	}
	state, err := Load(ctx, from)
	if state == nil && err == nil && !from.InProgress {
		s.notes = append(s.notes, fmt.Sprintf("%s is of no use, as %v", from.Name(), from.Err))
	}
	return state, err
}

// successor returns the name of the snapshot after i, or the end of the logs.
func (s *search) successor(i int, history *survey.Survey) txn.Zxid {
	switch {
	case i+1 < len(s.snapshots) && s.point.Zxid != txnlog.End:
		return s.snapshots[i+1].Zxid
	case len(txnlog.Between(s.dir.Logs, 0, s.point.Zxid)) < len(s.dir.Logs):
		return txnlog.End
	}
	return history.Last
}

func (s *search) fromUnproven(ctx context.Context, from *survey.Snapshot) (*State, error) {
	state, err := Load(ctx, from)
	if state == nil {
		return nil, cmp.Or(err, from.Err)
	}
	history, target, err := s.route(ctx, state)
	if err == nil {
		err = s.play(ctx, state, history, target)
	}
	if err == nil && state.Differs != nil && !s.point.IgnoreDigests {
		return nil, because("from %s on, the digests in the logs do not match the tree built on %s", state.Differs.Zxid, from.Name())
	}
	if !state.Confirmed {
		state.Notes = append(state.Notes, Unproven(from))
	}
	return state, err
}

// Unproven returns the note for relying on a snapshot without a digest section.
func Unproven(from *survey.Snapshot) string {
	return fmt.Sprintf("%s has no digest section; the highest zxid in it is %s, but that it holds nothing later is unproven", from.Name(), from.Reach(from.Zxid))
}

// route surveys the logs from a state to the point, and returns the zxid there.
func (s *search) route(ctx context.Context, state *State) (history *survey.Survey, target txn.Zxid, err error) {
	// The log that holds the state's own zxid shows how its epoch ends.
	files := txnlog.Between(s.dir.Logs, state.Zxid, s.point.Zxid)
	if next := txnlog.Between(files, state.Zxid+1, txnlog.End); len(next) > 0 && next[0].Zxid == state.Zxid+1 {
		files = next
	}
	if missing := len(files) - len(s.logs); missing > 0 {
		older, err := survey.ReadLogs(ctx, files[:missing], survey.NoLimit)
		if err != nil {
			return nil, 0, err
		}
		s.logs = append(older, s.logs...)
	}
	history = survey.New(s.dir, s.logs, slices.DeleteFunc(slices.Clone(s.snapshots), func(s *survey.Snapshot) bool { return s.InProgress }))
	reach, stop := history.Reach(state.Zxid)
	z, before := s.point.Zxid, s.point.Before
	switch {
	case z == txnlog.End && stop == nil:
		return history, reach, nil
	case !before && (z == state.Zxid || z <= reach && history.Has(z)):
		return history, z, nil
	case before && z <= reach && history.Has(z):
		return history, max(state.Zxid, history.Before(z)), nil
	case before && stop != nil && z == reach+1:
		return history, reach, nil
	case stop != nil && z > reach && (stop.Next != nil || len(stop.Faults) > 0 || z == txnlog.End):
		return nil, 0, because("%s; `zklog verify %s` says more", describe(stop, state.Zxid), s.dir.Args())
	}
	return nil, 0, because("there is no transaction %s", z)
}

func describe(stop *survey.Seam, from txn.Zxid) string {
	lost := stop.Lost()
	switch lost.From = max(lost.From, from+1); {
	case stop.Disorder:
		return fmt.Sprintf("the zxids fall back after %s", stop.After)
	case stop.Opaque:
		return fmt.Sprintf("%s is of a type that no server applies", stop.UpTo)
	}
	return fmt.Sprintf("the logs lack %s", lost)
}

func (s *search) play(ctx context.Context, state *State, history *survey.Survey, target txn.Zxid) error {
	state.Notes = slices.Clone(s.notes)
	for _, fault := range history.Seams[len(history.Seams)-1].Faults {
		if s.point.Zxid == txnlog.End && (fault.Kind == format.TornTail || fault.Kind == format.EmptyLog) {
			state.Notes = append(state.Notes, fmt.Sprintf("%s: %s; the state is that at %s", fault.Log.Name(), fault.Cause(), target))
		}
	}
	return state.Play(ctx, history.Parts(state.Zxid, target), target)
}
