// Package compare finds where the members of an ensemble disagree. Healthy ones
// differ in file boundaries, snapshots, gaps after a snapshot sync, their
// configuration node and the bytes of failed multis; none of that counts.
package compare

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"slices"

	"github.com/zklog/zklog/internal/survey"
	"github.com/zklog/zklog/pkg/datadir"
	"github.com/zklog/zklog/pkg/format"
	"github.com/zklog/zklog/pkg/txn"
	"github.com/zklog/zklog/pkg/txnlog"
)

// Divergence is the first transaction that members disagree on.
type Divergence struct {
	Zxid txn.Zxid
	// Versions has what each member that knows of this point logged there.
	Versions []Version
}

// Version is one member's transaction, or nil if it went on to a later epoch without it.
type Version struct {
	Member int
	Txn    *txn.Txn
}

// Histories compares the transactions that members have in common. It returns
// the first divergence, or nil, and how many transactions agree before it.
func Histories(ctx context.Context, members []*survey.Survey) (first *Divergence, shared int64, err error) {
	cursors, limit := make([]*cursor, len(members)), firstSkipped(members)
	for i, member := range members {
		cursors[i] = &cursor{iterator: txnlog.Read(filesOf(member), 0)}
		defer cursors[i].iterator.Close()
		if err := cursors[i].advance(); err != nil {
			return nil, 0, err
		}
	}
	for n := 0; ; n++ {
		zxid := slices.MinFunc(cursors, func(a, b *cursor) int { return cmp.Compare(a.zxid, b.zxid) }).zxid
		if zxid == txnlog.End || n%4096 == 0 && ctx.Err() != nil {
			return nil, shared, ctx.Err()
		}
		var model *txnlog.Record
		holders, agree := 0, zxid != limit
		for _, c := range cursors {
			if c.zxid != zxid {
				continue
			}
			if holders++; model == nil {
				model = c.record
			} else if !bytes.Equal(model.Frame.Payload, c.record.Frame.Payload) {
				agree = agree && equivalent(&model.Txn, &c.record.Txn)
			}
		}
		if !agree {
			return divergence(members, cursors, zxid), shared, nil
		}
		if holders > 1 {
			shared++
		}
		for _, c := range cursors {
			if c.zxid == zxid {
				if err := c.advance(); err != nil {
					return nil, 0, err
				}
			}
		}
	}
}

func filesOf(member *survey.Survey) []datadir.File {
	files := make([]datadir.File, len(member.Logs))
	for i, log := range member.Logs {
		files[i] = log.File
	}
	return files
}

func divergence(members []*survey.Survey, cursors []*cursor, zxid txn.Zxid) *Divergence {
	d := &Divergence{Zxid: zxid}
	for i, c := range cursors {
		if c.zxid == zxid {
			d.Versions = append(d.Versions, Version{i, c.record.Clone()})
		} else if slices.ContainsFunc(skips(members[i]), func(r survey.Range) bool { return r.From <= zxid && zxid <= r.To }) {
			d.Versions = append(d.Versions, Version{Member: i})
		}
	}
	return d
}

// cursor goes through one member's transactions in rising order.
type cursor struct {
	iterator *txnlog.Iterator
	record   *txnlog.Record
	zxid     txn.Zxid // txnlog.End after the last
}

func (c *cursor) advance() (err error) {
	for {
		if c.record, err = c.iterator.Next(); err == nil && c.record.Zxid > c.zxid {
			c.zxid = c.record.Zxid
			return nil
		} else if errors.Is(err, io.EOF) {
			c.zxid = txnlog.End
			return nil
		} else if _, isDamage := errors.AsType[*format.Damage](err); err != nil && !isDamage {
			return err
		}
	}
}

// skips returns the zxids that a member passed over when it went on to a later
// epoch, and which it therefore holds never to have happened.
func skips(member *survey.Survey) (ranges []survey.Range) {
	for _, seam := range member.Seams {
		if seam.Previous != nil && seam.Next != nil && seam.UpTo == 0 && seam.Next.First > seam.After+1 && !resynced(member, seam) {
			ranges = append(ranges, survey.Range{From: seam.After + 1, To: seam.Next.First - 1})
		}
	}
	return ranges
}

// resynced reports whether a snapshot, perhaps a leader's, stands in the seam.
func resynced(member *survey.Survey, seam *survey.Seam) bool {
	return slices.ContainsFunc(member.Snapshots, func(s *survey.Snapshot) bool {
		return s.Zxid > seam.After && (seam.Next == nil || s.Zxid < seam.Next.First)
	})
}

// firstSkipped returns the first zxid that one member passed over and another
// builds on, or 0. A proposal that a snapshot sync left behind does not count.
func firstSkipped(members []*survey.Survey) (first txn.Zxid) {
	for _, member := range members {
		for _, skipped := range skips(member) {
			for _, other := range members {
				for _, seam := range other.Seams {
					run := seam.Previous
					if run != nil && run.First <= skipped.To && run.Last >= skipped.From && !resynced(other, seam) {
						if zxid := max(run.First, skipped.From); first == 0 || zxid < first {
							first = zxid
						}
					}
				}
			}
		}
	}
	return first
}

// equivalent reports whether two members logged the same transaction. One may
// have digests off or be of another version, or have had a failed multi rewritten.
func equivalent(a, b *txn.Txn) bool {
	switch {
	case a == nil || b == nil:
		return a == b
	case a.Zxid != b.Zxid || a.Session != b.Session || a.Cxid != b.Cxid || a.Time != b.Time || a.Type != b.Type:
		return false
	case a.HasDigest && b.HasDigest && a.Digest != b.Digest:
		return false
	case a.Type == txn.Multi && a.Failed() && b.Failed():
		return len(a.Ops) == len(b.Ops)
	case a.Type == txn.CloseSession && a.OldForm != b.OldForm:
		return true
	}
	return bytes.Equal(a.AppendBody(nil), b.AppendBody(nil))
}
