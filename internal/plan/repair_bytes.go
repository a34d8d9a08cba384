package plan

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/zklog/zklog/internal/replay"
	"github.com/zklog/zklog/internal/survey"
	"github.com/zklog/zklog/pkg/format"
	"github.com/zklog/zklog/pkg/txn"
	"github.com/zklog/zklog/pkg/txnlog"
)

// correctBytes undoes single changed bytes. The checksum names candidates, and
// the tree digest must hold with exactly one of them, and not without.
func (r *repairer) correctBytes(ctx context.Context) error {
	c := corrector{repairer: r, restorable: r.s.Restorable()}
	for _, seam := range r.s.Seams {
		if seam.UpTo != 0 {
			if err := c.correct(ctx, seam); err != nil {
				return err
			}
		}
		if c.state != nil && seam.Next != nil {
			c.pending = append(c.pending, seam.Next.Part())
		}
	}
	c.draft(r.Draft, "one changed byte in %s, as checksum and digest prove")
	return nil
}

// corrector carries one state through all the seams.
type corrector struct {
	*repairer
	mends
	restorable survey.Ranges
	// state, once it has played pending, is that before the seam at hand.
	state   *replay.State
	pending []txnlog.Part
}

func (c *corrector) correct(ctx context.Context, seam *survey.Seam) error {
	after := seam.After
	for _, f := range seam.Faults {
		if !c.matters(f.Log) {
			continue
		}
		found, err := remnants(ctx, f)
		if err != nil {
			return err
		}
		for _, remnant := range found {
			if seam.Previous == nil && after == 0 && !f.Log.Zxid.IsFirst() {
				after = f.Log.Zxid - 1
			}
			payload, err := c.prove(ctx, seam, remnant, after)
			var record txn.Txn
			if err != nil {
				return err
			} else if payload == nil || record.Decode(payload) != nil {
				break
			}
			c.addFrame(f.Log, remnant, payload)
			c.state.Apply(&record, f.Log.Path, remnant.Offset)
			after = record.Zxid
		}
	}
	if after == seam.After || seam.Next != nil && !seam.Next.First.Follows(after) {
		c.state, c.pending = nil, nil
	}
	return nil
}

// prove returns the one correction of a remnant that its digest bears out, or nil.
func (c *corrector) prove(ctx context.Context, seam *survey.Seam, remnant format.Remnant, after txn.Zxid) (proven []byte, err error) {
	var record txn.Txn
	matches := func(p []byte) bool { return record.Decode(p) == nil && c.state.Tree.WouldMatch(&record) }
	for candidate := range remnant.Corrections {
		if !fitsSeam(candidate, after, seam) || !txn.ZxidOf(candidate).Follows(after) {
			continue
		} else if err := cmp.Or(ctx.Err(), c.advance(ctx, after)); err != nil || c.state == nil {
			return nil, err
		}
		if matches(candidate) {
			if proven != nil || matches(remnant.Payload) {
				return nil, nil
			}
			proven = slices.Clone(candidate)
		}
	}
	return proven, nil
}

// advance sets state to that at a zxid, if the files can give it.
func (c *corrector) advance(ctx context.Context, zxid txn.Zxid) (err error) {
	switch {
	case c.state != nil:
		err, c.pending = c.state.Play(ctx, c.pending, zxid), nil
	case c.report != nil && c.report.State != nil && c.report.State.Zxid == zxid && c.report.State.Confirmed:
		c.state = c.report.State // the check stopped right here; a correction outdates it anyway
	case zxid == 0:
		c.state = replay.Empty()
	case c.restorable.Contains(zxid):
		if c.state, err = replay.At(ctx, c.s.Dir, replay.Point{Zxid: zxid}); errors.Is(err, replay.ErrUnavailable) {
			c.restorable, err = nil, nil // each failure costs a survey
		}
	}
	return err
}
