package stats

import (
	"cmp"
	"context"
	"encoding/binary"
	"hash/maphash"
	"math"
	"math/bits"
	"slices"
	"sync/atomic"

	"github.com/zklog/zklog/internal/filter"
	"github.com/zklog/zklog/pkg/datadir"
	"github.com/zklog/zklog/pkg/format"
	"github.com/zklog/zklog/pkg/txn"
	"github.com/zklog/zklog/pkg/txnlog"
)

// Options adjust the lists in a Report.
type Options struct {
	// Top is their length.
	Top int
	// Depth, unless 0, groups paths by their first so many names.
	Depth int
	// ByTxns ranks by transactions instead of bytes.
	ByTxns bool
}

// byType has a place for each known type, and a last one for the others.
type byType [txn.CreateTTL - txn.CloseSession + 2]Tally

func (b *byType) at(t txn.Type) *Tally { return &b[min(uint32(t-txn.CloseSession), uint32(len(b)-1))] }

type second struct {
	start int64
	Tally
}

// batch is what can be worked out without the counters.
type batch struct {
	Tally
	firstZxid, lastZxid txn.Zxid
	firstTime, lastTime int64
	ops, inner          byType
	errors              []txn.Code
	paths, sessions     hits
	seconds             []second
	large               []Record
	groups              []byte // the keys that are no part of a record
}

type collector struct {
	Options
	Report
	filter          filter.Filter
	ops, inner      byType
	errors          map[txn.Code]int64
	paths, sessions heaviest
	timeline        timeline
	// smallest is the size that a record has to beat to be among the largest.
	smallest               atomic.Int64
	epochFirst, epochLast  txn.Zxid
	epochStart, epochUntil int64
}

// Collect counts the wanted transactions of a directory.
func Collect(ctx context.Context, dir *datadir.Dir, wanted filter.Filter, observer filter.Observer, options Options) (*Report, error) {
	c := &collector{Options: options, filter: wanted, errors: map[txn.Code]int64{}}
	weight := func(t Tally) int64 { return t.Bytes }
	if options.ByTxns {
		weight = func(t Tally) int64 { return t.Txns }
	}
	c.paths.weight, c.sessions.weight, c.Largest = weight, weight, []Record{}
	scan := filter.Scan[batch]{Filter: wanted, Dir: dir, Observer: observer, Add: c.add, Emit: c.merge, Reset: func(b *batch) {
		*b = batch{errors: b.errors[:0], paths: b.paths[:0], sessions: b.sessions[:0], seconds: b.seconds[:0], large: b.large[:0], groups: b.groups[:0]}
	}}
	if err := scan.Run(ctx, scan.Parts()); err != nil {
		return nil, err
	}
	return c.finish(), nil
}

func (c *collector) add(b *batch, r *txnlog.Record) {
	size, number := int64(len(r.Frame.Payload)+format.Overhead), int32(b.Txns)
	one := Tally{1, size}
	if b.Txns == 0 {
		b.firstZxid, b.firstTime = r.Zxid, r.Time
	}
	b.Tally, b.lastZxid, b.lastTime = b.plus(one), r.Zxid, r.Time
	*b.ops.at(r.Type) = b.ops.at(r.Type).plus(one)
	if n := len(b.seconds); n == 0 || uint64(r.Time-b.seconds[n-1].start*1000) >= 1000 {
		b.seconds = append(b.seconds, second{start: floorTo(r.Time, 1000) / 1000})
	}
	current := &b.seconds[len(b.seconds)-1]
	current.Tally = current.plus(one)
	// An odd multiplier spreads the ids, and maps no two to one hash.
	b.sessions.add(bits.RotateLeft64(uint64(r.Session)*0x9e3779b97f4a7c15, 32), r.Frame.Payload[:8], size, number)

	var firstPath []byte
	if r.Type != txn.Multi && r.Type != txn.Error {
		if firstPath = r.Path; firstPath != nil {
			b.hitPath(r.Path, c.Depth, size, number)
		}
	} else {
		firstPath = c.addOps(b, r, size, number)
	}
	if size > c.smallest.Load() {
		b.large = append(b.large, Record{r.Zxid, r.Type.String(), string(firstPath), size})
	}
}

// addOps gives the ops of a multi their own bytes, and even shares of the rest.
func (c *collector) addOps(b *batch, r *txnlog.Record, size int64, number int32) (firstPath []byte) {
	shared, ops, failed := size, int64(max(len(r.Ops), 1)), false
	for op := range r.Each {
		shared -= int64(len(op.Path) + len(op.Data))
	}
	for op := range r.Each {
		if r.Type == txn.Multi {
			b.inner.at(op.Type).Txns++
		}
		if op.Type == txn.Error && op.Code != 0 && !failed {
			b.errors, failed = append(b.errors, op.Code), true
		}
		share := shared / ops
		if shared, ops = shared-share, ops-1; op.Path != nil && c.filter.TakesPath(op.Path) {
			b.hitPath(op.Path, c.Depth, share+int64(len(op.Path)+len(op.Data)), number)
			if firstPath == nil {
				firstPath = op.Path
			}
		}
	}
	return firstPath
}

func (b *batch) hitPath(path []byte, depth int, size int64, number int32) {
	key := b.group(path, depth)
	b.paths.add(maphash.Bytes(seed, key), key, size, number)
}

func (c *collector) merge(source *txnlog.Batch, b *batch) error {
	c.noteRate(source.Frames)
	if b.Txns == 0 {
		return nil
	}
	if c.Txns == 0 {
		c.FirstZxid, c.FirstTime = b.firstZxid, Time(b.firstTime)
	}
	c.paths.add(b.paths, c.Txns+1)
	c.sessions.add(b.sessions, c.Txns+1)
	c.Tally, c.LastZxid, c.LastTime = c.plus(b.Tally), b.lastZxid, Time(b.lastTime)
	for i := range c.ops {
		c.ops[i], c.inner[i] = c.ops[i].plus(b.ops[i]), c.inner[i].plus(b.inner[i])
	}
	for _, code := range b.errors {
		c.errors[code]++
	}
	for _, s := range b.seconds {
		c.timeline.add(s.start, s.Tally)
	}
	if c.Largest = append(c.Largest, b.large...); len(b.large) > 0 {
		slices.SortStableFunc(c.Largest, func(a, b Record) int { return cmp.Compare(b.Bytes, a.Bytes) })
		if len(c.Largest) >= c.Top {
			c.Largest = c.Largest[:c.Top]
			c.smallest.Store(c.Largest[c.Top-1].Bytes)
		}
	}
	return nil
}

func (c *collector) noteRate(frames []format.Frame) {
	for len(frames) > 0 && frames[0].Zxid() < c.filter.From {
		frames = frames[1:]
	}
	for len(frames) > 0 && frames[len(frames)-1].Zxid() > c.filter.To {
		frames = frames[:len(frames)-1]
	}
	if len(frames) == 0 {
		return
	}
	last := frames[len(frames)-1]
	if c.epochFirst == 0 || last.Zxid().Epoch() != c.epochLast.Epoch() {
		first := frames[slices.IndexFunc(frames, func(f format.Frame) bool { return f.Zxid().Epoch() == last.Zxid().Epoch() })]
		c.epochFirst, c.epochStart = first.Zxid(), txn.TimeOf(first.Payload)
	}
	c.epochLast, c.epochUntil = last.Zxid(), txn.TimeOf(last.Payload)
}

func (c *collector) finish() *Report {
	r := &c.Report
	r.Ops, r.OpBytes, r.MultiOps, r.Errors = map[string]int64{}, map[string]int64{}, map[string]int64{}, map[string]int64{}
	for i, tally := range c.ops {
		name := (txn.Type(i) + txn.CloseSession).String()
		if tally.Txns > 0 {
			r.Ops[name], r.OpBytes[name] = r.Ops[name]+tally.Txns, r.OpBytes[name]+tally.Bytes
		}
		if c.inner[i].Txns > 0 {
			r.MultiOps[name] += c.inner[i].Txns
		}
	}
	for code, count := range c.errors {
		r.Errors[code.String()] += count
	}
	r.TopPaths, r.TopSessions = []TopPath{}, []TopSession{}
	for _, top := range c.paths.top(c.Top) {
		r.TopPaths = append(r.TopPaths, TopPath{string(top.key), top.Tally, top.estimated})
	}
	for _, top := range c.sessions.top(c.Top) {
		r.TopSessions = append(r.TopSessions, TopSession{txn.SessionID(binary.BigEndian.Uint64(top.key)), top.Tally, top.estimated})
	}
	r.Sessions, r.Timeline = Churn{c.ops.at(txn.CreateSession).Txns, c.ops.at(txn.CloseSession).Txns}, c.timeline.list()
	if c.epochUntil > c.epochStart && c.epochLast > c.epochFirst {
		rate, remaining := float64(c.epochLast-c.epochFirst)*1000/(float64(c.epochUntil)-float64(c.epochStart)), math.MaxUint32-c.epochLast.Counter()
		r.Rollover = &Rollover{c.epochLast.Epoch(), remaining, rate, int64(min(float64(remaining)/rate, 1<<53))}
	}
	return r
}
