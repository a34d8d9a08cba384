package plan

import (
	"context"
	"slices"

	"github.com/zklog/zklog/internal/edit"
	"github.com/zklog/zklog/internal/replay"
	"github.com/zklog/zklog/internal/survey"
	"github.com/zklog/zklog/internal/verify"
	"github.com/zklog/zklog/pkg/datadir"
	"github.com/zklog/zklog/pkg/snapshot"
	"github.com/zklog/zklog/pkg/tree"
)

// placeFiles moves each file to its half of a split layout. One whose name is
// taken there becomes a stray, and is judged as such.
func (r *repairer) placeFiles(context.Context) error {
	for _, file := range r.s.Dir.Misplaced {
		home := r.dir.Home(file.Kind, file.Name())
		for r.Draft.Has(home) {
			home += ".misplaced"
		}
		r.Draft.Move(file.Path, home, "a server does not start with a %s here", file.Kind)
	}
	return nil
}

// settleStrays gives a stray its proper name if it alone holds something, and
// otherwise sets it aside.
func (r *repairer) settleStrays(context.Context) error {
	have := held(r.s)
	for _, log := range r.s.StrayLogs {
		proper := r.dir.Home(datadir.Log, datadir.Log.Name(log.Zxid))
		var holds survey.Ranges
		for _, run := range log.Runs() {
			holds = append(holds, survey.Range{From: run.First, To: run.Last})
		}
		if only := holds.Merge().Without(have); len(only) > 0 && !r.Draft.Has(proper) {
			r.highest = max(r.highest, log.Whole.Last)
			r.Draft.Move(log.Path, proper, "no other log holds %s", only)
		} else if r.matters(log) {
			r.Draft.SetAside(log.Path, "a server would load this stray file as a log")
		}
	}
	newest := r.s.NewestSound()
	for _, stray := range r.s.StraySnapshots {
		proper := r.dir.Home(datadir.Snapshot, datadir.Snapshot.Name(stray.Zxid))
		isNewest := newest == nil || stray.Zxid > newest.Zxid
		if stray.Sound() && stray.Compression == snapshot.Plain && isNewest && (newest == nil || r.blocked() != nil) {
			r.Draft.SetAside(proper, "%s is a sound copy of it", stray.Name())
			r.Draft.Move(stray.Path, proper, "the history needs this snapshot")
		} else if isNewest || stray.Zxid == newest.Zxid || !r.IfNeeded {
			r.Draft.SetAside(stray.Path, "a server would load this stray file as a snapshot")
		}
	}
	return nil
}

func (r *repairer) renameLogs(context.Context) error {
	for _, log := range r.s.Foreign {
		if !r.IfNeeded {
			r.Draft.SetAside(log.Path, "it is from another history")
		}
	}
	for _, log := range r.s.Logs {
		if !log.Misnamed() {
			continue
		}
		if proper := r.dir.Home(datadir.Log, datadir.Log.Name(log.Whole.First)); !r.Draft.Has(proper) {
			r.Draft.Move(log.Path, proper, "its first zxid is %s", log.Whole.First)
		}
	}
	return nil
}

// canStart reports whether some sound start leads to the end of the history.
func (r *repairer) canStart() bool {
	return r.blocked() == nil && (r.s.NewestSound() != nil || r.s.StartsAtFirst())
}

func (r *repairer) dropBadSnapshots(context.Context) error {
	if !r.canStart() {
		return nil
	}
	for _, bad := range slices.Backward(r.s.Snapshots) {
		if !bad.Sound() && !bad.IsUnreadable() && (!r.IfNeeded || r.s.NewestSound() == nil || bad.Zxid > r.s.NewestSound().Zxid) {
			r.Draft.SetAside(bad.Path, "%v, and the other files make up for it", bad.Err)
		}
	}
	return nil
}

// holdsSnapshots reports whether the snapshot folder is surely no dataLogDir.
func (r *repairer) holdsSnapshots() bool {
	return r.dir.Declared || len(r.dir.Epochs) > 0 || slices.ContainsFunc(r.dir.Files(), func(f datadir.File) bool { return f.Kind == datadir.Snapshot })
}

func (r *repairer) addSnapshot(ctx context.Context) error {
	if len(r.s.Snapshots) > 0 || !r.canStart() || !r.holdsSnapshots() {
		return nil
	}
	if len(r.dir.Epochs) > 0 {
		// A leader may yet tell this member to take back its last transactions.
		return r.putSnapshot(r.dir.Home(datadir.Snapshot, datadir.Snapshot.Name(0)), tree.New(), "the true state before the first transaction, from which the logs run unbroken")
	}
	state := replay.Empty()
	if err := state.Play(ctx, r.s.Parts(0, r.s.Last), r.s.Last); err != nil {
		return err
	}
	if state.Mismatch() != nil {
		state = replay.Empty() // leave the mismatch where a check finds it
	}
	return r.putState(state, "from the logs, which run unbroken from the first transaction")
}

func (r *repairer) putState(state *replay.State, why string) error {
	return r.putSnapshot(r.dir.Home(datadir.Snapshot, datadir.Snapshot.Name(state.Zxid)), state.Tree, "the true state at %s, %s", state.Zxid, why)
}

func (r *repairer) raiseEpochs(context.Context) error {
	if !verify.EpochsFail(r.s, r.Server) {
		return nil
	}
	for _, raise := range r.s.Dir.RaisedEpochs(int64(r.s.Newest().Epoch())) {
		r.Draft.Put(raise.Path, edit.Literal(raise.Content), "epoch %s, as the data calls for", raise.Content)
	}
	return nil
}
