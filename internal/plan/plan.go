// Package plan decides how to change a directory, and changes nothing itself.
// Each planner returns a Plan, which holds the steps for package edit and says
// what they cost.
package plan

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/zklog/zklog/internal/edit"
	"github.com/zklog/zklog/internal/survey"
	"github.com/zklog/zklog/internal/verify"
	"github.com/zklog/zklog/pkg/datadir"
	"github.com/zklog/zklog/pkg/txn"
	"github.com/zklog/zklog/pkg/txnlog"
)

// Plan is what a command would do.
type Plan struct {
	Steps []edit.Step `json:"steps"`
	// LostTxns counts the transactions that the directory no longer has afterwards.
	LostTxns int64    `json:"lost_txns"`
	Loss     *Loss    `json:"lost,omitempty"`
	LastZxid txn.Zxid `json:"last_zxid"`
	Notes    []string `json:"notes"`
	// Obstacles are the findings that keep a refused plan from being enough.
	Obstacles []verify.Finding `json:"obstacles,omitempty"`

	// One of these carries the steps out.
	Draft  *edit.Draft  `json:"-"`
	NewDir *edit.NewDir `json:"-"`
}

// New returns a Plan with no steps.
func New() *Plan { return &Plan{Steps: []edit.Step{}, Notes: []string{}} }

func (p *Plan) note(format string, values ...any) {
	if note := fmt.Sprintf(format, values...); !slices.Contains(p.Notes, note) {
		p.Notes = append(p.Notes, note)
	}
}

// Loss describes the transactions that a plan gives up.
type Loss struct {
	Zxids survey.Ranges `json:"zxids"`
	// Unreadable are among Zxids, but were damaged or missing already.
	Unreadable survey.Ranges `json:"unreadable,omitempty"`
	// Whole counts the others. First has the first few of them, and Last the last.
	Whole int64      `json:"whole"`
	First []*txn.Txn `json:"first,omitempty"`
	Last  *txn.Txn   `json:"last,omitempty"`
}

// shownLosses is how many lost transactions a plan names one by one.
const shownLosses = 10

// lose adds the transactions in some runs that lie above a zxid to the loss. Each
// counts once, however many files hold it.
func (p *Plan) lose(ctx context.Context, runs []*survey.Run, after txn.Zxid) error {
	var counted survey.Ranges
	if p.Loss != nil {
		counted = p.Loss.Zxids
	}
	var shown []txnlog.Part
	var last txnlog.Part
	upTo := after
	for _, run := range slices.SortedStableFunc(slices.Values(runs), func(a, b *survey.Run) int { return cmp.Compare(a.First, b.First) }) {
		fresh := survey.Ranges{{From: max(run.First, upTo+1), To: run.Last}}.Without(counted)
		if upTo = max(upTo, run.Last); len(fresh) == 0 {
			continue
		}
		loss := p.loss()
		if last = run.Part(); loss.Whole < shownLosses {
			shown = append(shown, last)
		}
		for _, r := range fresh {
			count := int64(r.To-r.From) + 1
			if r.From == run.First && r.To == run.Last {
				count = run.Count // errors can repeat a zxid
			}
			loss.Whole, p.LostTxns = loss.Whole+count, p.LostTxns+count
		}
		loss.Zxids = append(loss.Zxids, fresh...)
	}
	if last.Path == "" {
		return nil
	}
	p.Loss.Zxids = p.Loss.Zxids.Merge()
	if n := len(shown); n == 0 || shown[n-1].Path != last.Path || shown[n-1].Start != last.Start {
		shown = append(shown, last)
	}
	return p.Loss.name(ctx, shown, after)
}

// name fills in First and Last from the transactions in some parts above a zxid.
func (loss *Loss) name(ctx context.Context, parts []txnlog.Part, after txn.Zxid) error {
	return txnlog.Scanner[struct{}]{Emit: func(b *txnlog.Batch, _ *struct{}) error {
		var record txn.Txn
		for i, frame := range b.Frames {
			shown := len(loss.First) < shownLosses
			isNew := frame.Zxid() > after && (loss.Last == nil || frame.Zxid() > loss.Last.Zxid)
			if isNew && (shown || i == len(b.Frames)-1) && record.Decode(frame.Payload) == nil {
				if loss.Last = record.Clone(); shown {
					loss.First = append(loss.First, loss.Last)
				}
			}
		}
		return nil
	}}.Run(ctx, parts)
}

// loseAfter adds all that a directory holds or lacks above a zxid to the loss.
func (p *Plan) loseAfter(ctx context.Context, s *survey.Survey, after txn.Zxid) error {
	for _, seam := range s.Breaks() {
		if lost := seam.Lost(); seam.UpTo > after && !seam.Disorder && !seam.Opaque {
			if lost.From = max(lost.From, after+1); !lost.Open && lost.From.Epoch() == lost.To.Epoch() {
				p.LostTxns += int64(lost.To-lost.From) + 1
			} else {
				p.LostTxns++ // at least
			}
			loss := p.loss()
			loss.Unreadable, loss.Zxids = append(loss.Unreadable, lost), append(loss.Zxids, lost)
		}
	}
	if p.Loss != nil {
		p.Loss.Zxids = p.Loss.Zxids.Merge()
	}
	return p.lose(ctx, allRuns(s), after)
}

// allRuns has those of stray logs too.
func allRuns(s *survey.Survey) []*survey.Run {
	runs := slices.Collect(s.Runs)
	for _, stray := range s.StrayLogs {
		runs = append(runs, stray.Runs()...)
	}
	return runs
}

func (p *Plan) loss() *Loss {
	if p.Loss == nil {
		p.Loss = &Loss{}
	}
	return p.Loss
}

// warnOfLoss says what going back means for clients and for an ensemble.
func (p *Plan) warnOfLoss(dir *datadir.Dir) {
	p.note("A server turns away clients that have seen a later zxid than %s, until they restart. "+
		"To avoid that, start it on the output of `zklog restore %s --at %[1]s --epoch next --out DIR` instead.", p.LastZxid, dir.Args())
	if len(dir.Epochs) > 0 {
		p.note("This is an ensemble member. If a quorum is healthy, a resync loses nothing: move this member's version-2 away, keep myid, and start it. " +
			"To go back for good, stop every member and give each the same directory, or the leader brings the transactions back.")
	}
}
