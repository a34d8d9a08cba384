package replay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/zklog/zklog/internal/text"
	"github.com/zklog/zklog/pkg/datadir"
	"github.com/zklog/zklog/pkg/txn"
	"github.com/zklog/zklog/pkg/txnlog"
)

// ResolveTime returns the last transaction before the first one stamped later
// than a time, or with before set, stamped at that time or later.
func ResolveTime(ctx context.Context, dir *datadir.Dir, when time.Time, before bool) (Point, error) {
	limit := when.UnixMilli()
	if before && when.Equal(time.UnixMilli(limit)) {
		limit--
	}
	// crossing is the last transaction up to the limit, and the first past it.
	type crossing struct {
		last, next txn.Zxid
		nextTime   int64
	}
	var found crossing
	err := txnlog.Scanner[crossing]{
		Work: func(b *txnlog.Batch, c *crossing) {
			*c = crossing{}
			for _, frame := range b.Frames {
				if stamp := txn.TimeOf(frame.Payload); stamp > limit {
					c.next, c.nextTime = frame.Zxid(), stamp
					return
				}
				c.last = frame.Zxid()
			}
		},
		Emit: func(_ *txnlog.Batch, c *crossing) error {
			if found = (crossing{cmp.Or(c.last, found.last), c.next, c.nextTime}); c.next != 0 {
				return txnlog.ErrStop
			}
			return nil
		},
	}.Run(ctx, txnlog.Whole(dir.Logs))
	between := func(f datadir.File) bool {
		return f.Zxid > found.last && f.Zxid <= found.next-1 && f.Zxid.Counter() != 0
	}
	var reason error
	switch {
	case err != nil:
		return Point{}, err
	case found.last == 0 && found.next == 0:
		reason = errors.New("there is no log to find that time in")
	case found.last == 0:
		reason = fmt.Errorf("the logs start later, at %s", time.UnixMilli(found.nextTime).In(when.Location()).Format(text.TimeLayout))
	case found.next != 0 && !found.next.Follows(found.last) || slices.ContainsFunc(dir.Snapshots, between):
		reason = fmt.Errorf("that time falls where the logs have a gap, after %s", found.last)
	case found.next == 0:
		return Latest, nil
	default:
		return Point{Zxid: found.last}, nil
	}
	return Point{}, unavailable(ctx, dir, "the state at "+when.Format(text.TimeLayout), reason)
}
