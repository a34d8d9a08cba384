package plan

import (
	"context"
	"fmt"
	"math"
	"os"
	"strconv"

	"github.com/zklog/zklog/internal/edit"
	"github.com/zklog/zklog/internal/files"
	"github.com/zklog/zklog/internal/replay"
	"github.com/zklog/zklog/internal/survey"
	"github.com/zklog/zklog/internal/text"
	"github.com/zklog/zklog/pkg/datadir"
	"github.com/zklog/zklog/pkg/tree"
	"github.com/zklog/zklog/pkg/txn"
	"github.com/zklog/zklog/pkg/txnlog"
)

// NextEpoch asks for the epoch above all that the source knows.
const NextEpoch = -1

// RestoreOptions say how the restored state differs from the source's.
type RestoreOptions struct {
	// Epoch, unless 0, moves the state to the start of that epoch.
	Epoch        int64
	DropSessions bool
	Exclude      []string
}

// Restore plans a new directory with one exact snapshot of a state, which it changes.
func Restore(ctx context.Context, source *datadir.Dir, state *replay.State, out *edit.NewDir, options RestoreOptions) (*Plan, error) {
	p := New()
	p.NewDir, p.LastZxid = out, state.Zxid
	later, err := laterHistory(ctx, source, state.Zxid)
	if err == nil {
		err = p.loseAfter(ctx, later, state.Zxid)
	}
	if err == nil {
		err = p.prune(state.Tree, options)
	}
	if err != nil {
		return nil, err
	}
	known, epoch := highestEpoch(later), int64(state.Zxid.Epoch())
	switch {
	case options.Epoch == NextEpoch:
		options.Epoch = known + 1
	case options.Epoch != 0 && options.Epoch <= known:
		return nil, fmt.Errorf("--epoch %d is not above epoch %d, which the source knows, so zxids would be used twice; give a higher one, or next", options.Epoch, known)
	case options.Epoch == 0 && p.LostTxns > 0:
		p.note("A server turns away clients that have seen a later zxid than %s, until they restart. Add --epoch next to avoid that.", state.Zxid)
	}
	if options.Epoch > math.MaxInt32 {
		return nil, fmt.Errorf("epoch %d is above the highest that a server can use, %d", options.Epoch, math.MaxInt32)
	} else if options.Epoch != 0 {
		epoch, p.LastZxid = options.Epoch, txn.NewZxid(uint32(options.Epoch), 0)
	}
	write := func(file *os.File) error { return state.Tree.WriteSnapshot(file) }
	what := "the exact state"
	if state.Differs != nil {
		what = "the state, which its digests do not confirm,"
	}
	out.Add(datadir.Snapshot.Name(p.LastZxid), write, "%s at %s, with %s", what, state.Zxid, text.Count(state.Tree.Len(), "node"))
	if len(source.Epochs) > 0 {
		for _, name := range []string{datadir.CurrentEpoch, datadir.AcceptedEpoch} {
			if file := source.Epoch(name); file != nil {
				epoch = max(epoch, file.Value)
			}
			out.Add(name, files.Bytes(strconv.AppendInt(nil, epoch, 10)), "epoch %d", epoch)
		}
	}
	if source.LogDir != source.SnapDir {
		p.note("Move the old logs out of the dataLogDir too, or a server replays them onto this state.")
	}
	p.note("In an ensemble, stop every member and give each this same directory (keeping its own myid) before any starts.")
	p.Steps = out.Steps
	return p, nil
}

// laterHistory surveys the logs from a zxid on, without reading a snapshot.
func laterHistory(ctx context.Context, dir *datadir.Dir, zxid txn.Zxid) (*survey.Survey, error) {
	return survey.Retry(dir, func(dir *datadir.Dir) (*survey.Survey, error) {
		logs, err := survey.ReadLogs(ctx, txnlog.Between(dir.Logs, zxid+1, txnlog.End), survey.NoLimit)
		if err != nil {
			return nil, err
		}
		return survey.New(dir, logs, survey.Unchecked(dir.Snapshots)), nil
	})
}

func highestEpoch(s *survey.Survey) int64 {
	highest := int64(s.Last.Epoch())
	for _, file := range s.Dir.Files() {
		highest = max(highest, int64(file.Zxid.Epoch()))
	}
	for _, file := range s.Dir.Epochs {
		highest = max(highest, file.Value)
	}
	return highest
}

func (p *Plan) prune(t *tree.Tree, options RestoreOptions) error {
	for _, path := range options.Exclude {
		if _, exists := t.Get([]byte(path)); !exists {
			return fmt.Errorf("--exclude %s: there is no such node at that point; `zklog tree` shows them", path)
		} else if tree.IsBuiltIn(path) {
			return fmt.Errorf("--exclude %s: a server cannot do without that node; name the nodes below it", path)
		}
	}
	for _, path := range options.Exclude {
		before := t.Len()
		t.Remove(path)
		p.note("%s is left out (%s).", path, text.Count(before-t.Len(), "node"))
	}
	if before, sessions := t.Len(), len(t.Sessions()); options.DropSessions {
		t.DropSessions()
		p.note("Left out: %s and %s.", text.Count(sessions, "session"), text.Count(before-t.Len(), "ephemeral node"))
	}
	for n := range t.Unusual {
		if n.ACL() == nil {
			return fmt.Errorf("%s has no ACL at that point, and a server would fail on it; choose a later point, or leave it out with --exclude", n.Path())
		}
	}
	t.RecountQuotas()
	return nil
}
