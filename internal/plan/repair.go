package plan

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/zklog/zklog/internal/fault"
	"github.com/zklog/zklog/internal/survey"
	"github.com/zklog/zklog/internal/verify"
	"github.com/zklog/zklog/pkg/datadir"
	"github.com/zklog/zklog/pkg/format"
	"github.com/zklog/zklog/pkg/txn"
	"github.com/zklog/zklog/pkg/txnlog"
)

// RepairOptions say how far a repair may go.
type RepairOptions struct {
	verify.Options
	// Peer, if set, has the same history, and gives what is missing here.
	Peer *datadir.Dir
	// AllowLoss cuts back to the last sound state.
	AllowLoss bool
	// Restamp accepts damaged records under a new checksum.
	Restamp bool
	// IfNeeded does only what a server needs to start with all its data.
	IfNeeded bool
}

// repairer drafts one kind of fix after another, and looks at the drafted
// directory anew after each, so that every fix sees only what is left.
type repairer struct {
	*planner
	RepairOptions
	// report judges the drafted directory, or is nil if that has changed since.
	report   *verify.Report
	surveyed int // how many steps the survey has seen
	// highest is the latest transaction that the files held at the start.
	highest txn.Zxid
	// peer is surveyed, and compared with this directory, when it is first needed.
	peer *survey.Survey
	// taken is the last frame taken from the peer, and the offset behind it.
	taken struct {
		zxid   txn.Zxid
		path   string
		offset int64
	}
	// suspect is a transaction whose digest is wrong, to be taken from the peer.
	suspect   txn.Zxid
	restamped []*txn.Txn
}

// maxRounds is far more than the rounds that one fix can open up for another.
const maxRounds = 10

// Repair plans the fixes for what a check has found. If they are not enough, it
// returns a refusal, with a Plan that has no steps and names the obstacles.
func Repair(ctx context.Context, found *verify.Report, options RepairOptions) (*Plan, error) {
	p, err := newPlanner(found.Survey)
	if err != nil {
		return nil, err
	}
	r := &repairer{planner: p, RepairOptions: options, report: found, highest: highestHeld(found.Survey)}
	if r.starts() && (r.IfNeeded || !slices.ContainsFunc(found.Findings, verify.Finding.Repairable)) {
		r.LastZxid = r.reached()
		return r.finish(), nil
	}
	if i := slices.IndexFunc(found.Findings, isBeyondRepair); i >= 0 && !r.IfNeeded {
		return r.refuse(fmt.Sprintf("%s: %s", found.Findings[i].File, found.Findings[i].Message))
	}
	if s := found.Survey; r.Peer != nil && len(s.Logs)+len(s.StrayLogs) == 0 && !r.dir.Declared && !r.Partial {
		return nil, fault.Refuse("%s has no log, and logs from the peer would stop the server there if it has a dataLogDir; "+
			"say where logs belong with --log-dir (this same folder, if the layout is not split), or name the zoo.cfg", r.dir.LogDir)
	}
	for range maxRounds {
		before := len(r.Draft.Steps)
		if err := r.round(ctx); err != nil {
			return nil, err
		}
		if r.enough() {
			return r.conclude(ctx, found.Survey)
		} else if len(r.Draft.Steps) == before {
			break
		}
	}
	return r.refuse(r.choices())
}

func isBeyondRepair(f verify.Finding) bool {
	return f.Kind == verify.Kind(format.UnsupportedFormat) || f.Kind == verify.Kind(survey.Unreadable)
}

func highestHeld(s *survey.Survey) txn.Zxid {
	highest := s.Last
	for _, log := range s.StrayLogs {
		highest = max(highest, log.Whole.Last)
	}
	for _, snapshot := range s.StraySnapshots {
		if snapshot.Sound() {
			highest = max(highest, snapshot.Held())
		}
	}
	return highest
}

// round runs the fixes that keep the most first. Those that destroy evidence of
// a hole come last, and wait until there is none.
func (r *repairer) round(ctx context.Context) error {
	fixes := []func(context.Context) error{
		r.placeFiles, r.settleStrays, r.salvage, r.restoreHeaders, r.renameLogs, r.dropRepeats, r.dropOpaque, r.dropJunk, r.takeFromPeer,
		r.correctBytes, r.dropCovered, r.restamp, r.giveUp, r.trimLeftovers, r.dropBadSnapshots, r.addSnapshot, r.raiseEpochs, r.fixTree,
	}
	for _, fix := range fixes {
		err := fix(ctx)
		if err == nil {
			err = r.refresh(ctx)
		}
		if err == nil && r.IfNeeded {
			err = r.judge(ctx)
		}
		if err != nil || r.IfNeeded && r.enough() {
			return err
		}
	}
	return r.judge(ctx)
}

func (r *repairer) refresh(ctx context.Context) error {
	if r.surveyed == len(r.Draft.Steps) {
		return nil
	}
	r.surveyed, r.report = len(r.Draft.Steps), nil
	dir, err := r.Draft.Dir()
	if err == nil {
		r.s, err = r.s.Reread(ctx, dir, r.Server.Limit())
	}
	return err
}

func (r *repairer) judge(ctx context.Context) (err error) {
	if r.report == nil {
		r.report, err = verify.Judge(ctx, r.s, r.Options)
	}
	return err
}

func (r *repairer) starts() bool {
	if r.report.Startup == nil {
		return r.report.OK
	}
	return r.report.Startup.Outcome == verify.Starts
}

// obstacles returns the errors that are left, but for those the user accepted.
func (r *repairer) obstacles() []verify.Finding {
	return slices.DeleteFunc(slices.Clone(r.report.Findings), func(f verify.Finding) bool {
		return f.Severity != verify.Error || f.Kind == verify.DigestMismatch && r.Restamp
	})
}

func (r *repairer) enough() bool {
	if r.IfNeeded {
		// A fix must not leave a server starting on data that its digests disown.
		return r.starts() && r.keepsAll() && (r.Restamp || !r.report.Has(verify.DigestMismatch))
	}
	return (r.report.Startup == nil || r.starts()) && r.keepsAll() && len(r.obstacles()) == 0
}

func (r *repairer) keepsAll() bool { return r.AllowLoss || r.reached() >= r.highest }

// reached returns where a server gets to, which a stray file can carry further.
func (r *repairer) reached() txn.Zxid {
	if startup := r.report.Startup; startup != nil && startup.Outcome == verify.Starts {
		return *startup.Zxid
	}
	return r.s.Newest()
}

// blocked returns the seam that keeps the newest sound start from the end of
// the history, or nil.
func (r *repairer) blocked() *survey.Seam {
	var from txn.Zxid
	if newest := r.s.NewestSound(); newest != nil {
		from = newest.Zxid
	} else if r.Partial {
		from = r.s.First()
	}
	_, stop := r.s.Reach(from)
	return stop
}

// matters reports whether a fix to a log is wanted: always, or with IfNeeded
// only if a server opens it.
func (r *repairer) matters(log *survey.Log) bool {
	newest := r.s.NewestSound()
	if !r.IfNeeded || newest == nil {
		return true
	}
	next, _ := slices.BinarySearchFunc(r.s.Logs, log.Zxid+1, func(l *survey.Log, zxid txn.Zxid) int { return cmp.Compare(l.Zxid, zxid) })
	return next == len(r.s.Logs) || r.s.Logs[next].Zxid > newest.Zxid
}

func (r *repairer) conclude(ctx context.Context, before *survey.Survey) (*Plan, error) {
	r.LastZxid = r.reached()
	if err := r.lose(ctx, allRuns(before), r.LastZxid); err != nil {
		return nil, err
	}
	if gone := before.Restorable().Without(append(r.s.Restorable(), survey.Range{From: r.LastZxid + 1, To: txnlog.End - 1}).Merge()); len(gone) > 0 {
		r.note("Earlier states that can no longer be restored: %s.", gone)
	}
	if r.LostTxns > 0 {
		r.warnOfLoss(r.dir)
	}
	for _, t := range r.restamped {
		r.note("%s now reads: %s.", t.Zxid, summary(t))
	}
	if len(r.restamped) > 0 {
		r.note("A re-stamped record holds whatever the damage made of it. See all of it with `zklog dump` afterwards; only a peer or a backup has the true bytes.")
	}
	return r.finish(), nil
}

func (r *repairer) refuse(reason string) (*Plan, error) {
	p := New()
	p.LastZxid, p.Obstacles = r.LastZxid, r.obstacles()
	return p, fault.Refuse("nothing was changed: %s", reason)
}

// choices says why there is no safe repair, and what the user can do.
func (r *repairer) choices() string {
	command, startup := "zklog repair "+r.dir.Args()+r.Server.Flags, r.report.Startup
	switch {
	case slices.ContainsFunc(r.report.Findings, isBeyondRepair) && len(r.obstacles()) == 1:
		return r.obstacles()[0].Message
	case r.report.Has(verify.NoSnapshot) && r.s.StartsAtFirst() && r.blocked() == nil:
		return fmt.Sprintf("the logs are whole, and only a snapshot is missing, but %s may be a dataLogDir, where a snapshot stops the server. "+
			"Say where snapshots belong: run `%s --snap-dir DATADIR` (this same folder, if the layout is not split), or name the zoo.cfg", r.dir.LogDir, command)
	case r.keepsAll() && len(r.obstacles()) == 0 && startup != nil:
		return fmt.Sprintf("the files are sound, but a %s server would not start on them with all its data (%s). No repair fits that: "+
			"`zklog verify %s` names the setting or the version that it needs, which repair takes as -D or --server-version",
			startup.Version, strings.TrimSpace(startup.Error+" "+startup.Detail), r.dir.Args())
	}
	lines := []string{"no repair keeps all the data. The choices are:"}
	choice := func(offered bool, flag, meaning string) {
		if offered {
			lines = append(lines, fmt.Sprintf("  %s %s\n      %s", command, flag, meaning))
		}
	}
	if !r.keepsAll() && r.suspect == 0 {
		lines[0] = fmt.Sprintf("a stray file holds transactions up to %s, which the logs lack. The choices are:", r.highest)
	}
	choice(!r.dir.Declared && r.report.Has(verify.NoSnapshot), "--snap-dir DATADIR", "if the snapshots lie in another folder")
	choice(!r.dir.Declared && r.report.Has(verify.NoLogs), "--log-dir DATALOGDIR", "if the logs lie in another folder")
	choice(r.Peer == nil, "--from PEER", "take what is missing from another member, a backup or a copy of the file")
	choice(r.Peer != nil, "--from PEER", "try another peer, as this one cannot give what is missing")
	if target, ok := r.lastSound(); ok && !r.AllowLoss {
		choice(!r.looksHalf(), "--allow-loss --dry-run", fmt.Sprintf("see what is lost by cutting back to the last sound state, %s", target))
	} else if !ok {
		lines = append(lines, "  There is no sound state to cut back to, and a blank snapshot would only hide the loss.")
	}
	choice(!r.Restamp && r.report.Has(verify.Kind(format.BadChecksum)), "--restamp", "accept the damaged bytes as they are, under a new checksum")
	if r.report.Has(verify.DigestMismatch) {
		lines = append(lines, "  zklog restore "+r.dir.Args()+" --ignore-digests --out DIR", "      accept the tree as it is, in a new directory")
	}
	if len(r.dir.Epochs) > 0 {
		lines = append(lines, "  If a quorum is healthy, a resync loses nothing:", "      move this member's version-2 away, keep myid, and start it")
	}
	return strings.Join(lines, "\n")
}
