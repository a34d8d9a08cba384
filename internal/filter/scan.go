package filter

import (
	"cmp"
	"context"
	"slices"

	"github.com/zklog/zklog/pkg/datadir"
	"github.com/zklog/zklog/pkg/format"
	"github.com/zklog/zklog/pkg/txn"
	"github.com/zklog/zklog/pkg/txnlog"
)

// Observer hears, in order, of what is wrong within the zxid bounds.
type Observer interface {
	Damage(log *datadir.File, damage *format.Damage)
	// Gap is a step from one zxid to another that does not follow it.
	Gap(log *datadir.File, from, to txn.Zxid)
	// Truncated is called when records that a Follow has delivered are cut away.
	Truncated(lastSeen txn.Zxid)
}

// Scan runs the shared scan over the wanted transactions of a directory. R is
// what is gathered from one batch.
type Scan[R any] struct {
	Filter
	Dir      *datadir.Dir
	Observer Observer
	// Reset and Add run on many batches at once. Emit gets them in order.
	Reset func(*R)
	Add   func(*R, *txnlog.Record)
	Emit  func(*txnlog.Batch, *R) error
}

// trouble is damage, or else a gap between two zxids. A zero zxid stands for the
// last one before the batch, or for none after it.
type trouble struct {
	damage        *format.Damage
	before, after txn.Zxid
}

type picked[R any] struct {
	result   R
	troubles []trouble
	events   []event
	last     txn.Zxid
}

// run is the state of one Scan from batch to batch.
type run[R any] struct {
	Scan[R]
	last    txn.Zxid
	damaged bool // since the last whole record
	// tracks is set if a closeSession can be wanted for its paths.
	tracks bool
	owners *owners
	// seeded is set once owners also knows what came before the scan.
	seeded bool
}

// Parts returns the logs that can hold a wanted transaction.
func (s Scan[R]) Parts() []txnlog.Part {
	if s.Dir.Loose() {
		return txnlog.Whole(s.Dir.Logs) // their names need not be true
	}
	return txnlog.Whole(txnlog.Between(s.Dir.Logs, s.From, s.To))
}

// Run scans some parts of the directory's logs.
func (s Scan[R]) Run(ctx context.Context, parts []txnlog.Part) error {
	return s.scanner(ctx).Run(ctx, parts)
}

// Follow goes on from parts as a server writes.
func (s Scan[R]) Follow(ctx context.Context, parts []txnlog.Part) error {
	return s.scanner(ctx).Follow(ctx, s.Dir, parts, s.Observer.Truncated)
}

func (s Scan[R]) scanner(ctx context.Context) txnlog.Scanner[picked[R]] {
	r := &run[R]{Scan: s, owners: newOwners(), tracks: s.byPath() && s.takesType(txn.CloseSession) && s.Data == nil}
	r.seeded = slices.ContainsFunc(s.Dir.Logs, func(log datadir.File) bool { return log.Stream != nil })
	return txnlog.Scanner[picked[R]]{
		Work:    func(b *txnlog.Batch, p *picked[R]) { r.pick(b, p, nil) },
		Emit:    func(b *txnlog.Batch, p *picked[R]) error { return r.emit(ctx, b, p) },
		OnError: txnlog.SkipPurged,
	}
}

// pick gathers a batch. Closes lists the old-form closeSessions that are wanted.
func (r *run[R]) pick(b *txnlog.Batch, p *picked[R], closes []txn.Zxid) {
	r.Reset(&p.result)
	p.troubles, p.events, p.last = p.troubles[:0], p.events[:0], 0
	open := 0 // troubles from here on have no record after them yet
	for record, damage := range b.Records {
		if damage != nil {
			p.troubles = append(p.troubles, trouble{damage: damage, before: p.last})
			continue
		}
		if open == len(p.troubles) && (record.Zxid != p.last+1 || p.last == 0) && !record.RepeatsZxid() {
			p.troubles = append(p.troubles, trouble{before: p.last})
		}
		for p.last = record.Zxid; open < len(p.troubles); open++ {
			p.troubles[open].after = record.Zxid
		}
		if r.tracks {
			p.events = r.appendEvents(p.events, &record.Txn)
		}
		if r.takesHeader(&record.Txn) && r.takesBody(&record.Txn) || closes != nil && record.Type == txn.CloseSession && contains(closes, record.Zxid) {
			r.Add(&p.result, record)
		}
	}
}

func contains(sorted []txn.Zxid, zxid txn.Zxid) bool {
	_, found := slices.BinarySearch(sorted, zxid)
	return found
}

func (r *run[R]) emit(ctx context.Context, b *txnlog.Batch, p *picked[R]) (err error) {
	var closes []txn.Zxid
	for _, e := range p.events {
		if e.undecided && !r.seeded {
			if r.owners, err = r.ownersBefore(ctx, r.Dir, e.zxid); err != nil {
				return err
			}
			r.seeded = true
		}
		if r.owners.apply(e) && e.undecided {
			closes = append(closes, e.zxid)
		}
	}
	if slices.Sort(closes); closes != nil {
		r.pick(b, p, closes)
	}
	if err := r.Emit(b, &p.result); err != nil {
		return err
	}
	r.report(b, p)
	if !r.Dir.Loose() && r.last > r.To {
		return txnlog.ErrStop
	}
	return nil
}

func (r *run[R]) report(b *txnlog.Batch, p *picked[R]) {
	for _, t := range p.troubles {
		before, inBatch := cmp.Or(t.before, r.last), t.before != 0
		switch {
		case before >= r.To || t.after != 0 && t.after <= r.From:
		case t.damage != nil:
			t.damage.LastGood = before
			r.Observer.Damage(b.Log, t.damage)
		case before != 0 && !t.after.Follows(before) && (inBatch || !r.damaged):
			r.Observer.Gap(b.Log, before, t.after)
		}
	}
	if n := len(p.troubles); p.last != 0 || n > 0 {
		r.last, r.damaged = cmp.Or(p.last, r.last), n > 0 && p.troubles[n-1].after == 0
	}
}
