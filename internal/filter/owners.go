package filter

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/zklog/zklog/internal/survey"
	"github.com/zklog/zklog/pkg/datadir"
	"github.com/zklog/zklog/pkg/snapshot"
	"github.com/zklog/zklog/pkg/txn"
	"github.com/zklog/zklog/pkg/txnlog"
)

// event is a step in the life of an ephemeral whose path is wanted.
type event struct {
	kind    txn.Type // Create, Delete or CloseSession
	path    []byte
	session txn.SessionID
	zxid    txn.Zxid
	// undecided marks a closeSession in the old form, which lists no paths and is
	// wanted only if its session still owns such a node.
	undecided bool
}

func (f *Filter) appendEvents(events []event, t *txn.Txn) []event {
	if t.Type == txn.CloseSession {
		return append(events, event{kind: txn.CloseSession, session: t.Session, zxid: t.Zxid, undecided: t.OldForm && f.takesHeader(t)})
	}
	for op := range t.Each {
		if (op.Ephemeral || op.Type == txn.Delete) && f.TakesPath(op.Path) && !t.Failed() {
			if events = append(events, event{kind: txn.Delete, path: op.Path, session: t.Session}); op.Ephemeral {
				events[len(events)-1].kind = txn.Create
			}
		}
	}
	return events
}

// owners knows the living ephemerals whose paths are wanted.
type owners struct {
	ownerOf map[string]txn.SessionID
	owned   map[txn.SessionID]map[string]struct{}
}

func newOwners() *owners {
	return &owners{map[string]txn.SessionID{}, map[txn.SessionID]map[string]struct{}{}}
}

// apply reports whether a closeSession removed a node.
func (o *owners) apply(e event) (removed bool) {
	if e.kind == txn.CloseSession {
		for path := range o.owned[e.session] {
			removed = true
			delete(o.ownerOf, path)
		}
		delete(o.owned, e.session)
		return removed
	}
	if owner, ok := o.ownerOf[string(e.path)]; ok {
		delete(o.owned[owner], string(e.path))
		delete(o.ownerOf, string(e.path))
	}
	if e.kind == txn.Create {
		if o.owned[e.session] == nil {
			o.owned[e.session] = map[string]struct{}{}
		}
		path := string(e.path)
		o.ownerOf[path], o.owned[e.session][path] = e.session, struct{}{}
	}
	return false
}

// ownersBefore works out the owners before a zxid: from the newest snapshot that
// holds nothing later, and the logs that lead on from it.
func (f *Filter) ownersBefore(ctx context.Context, dir *datadir.Dir, zxid txn.Zxid) (*owners, error) {
	o, from := newOwners(), txn.Zxid(0)
	for _, s := range slices.Backward(survey.Unchecked(dir.Snapshots)) {
		if s.Zxid >= zxid || s.Stream != nil {
			continue
		}
		found := newOwners()
		if err := s.Read(ctx, func(r *snapshot.Reader) error { return f.readOwners(r, found) }); err != nil {
			return nil, err
		}
		// A fuzzy one is better than none, but may have lost a node already.
		if s.Sound() && (from == 0 || s.Reach(s.Zxid) < zxid) {
			o, from = found, s.Zxid
		}
		if s.Sound() && s.Reach(s.Zxid) < zxid {
			break
		}
	}
	if len(dir.Logs) > 0 && dir.Logs[0].Zxid.IsFirst() {
		from = 0
	}
	err := txnlog.Scanner[[]event]{
		Work: func(b *txnlog.Batch, events *[]event) {
			*events = (*events)[:0]
			for record := range b.Records {
				if record != nil && record.Zxid < zxid {
					*events = f.appendEvents(*events, &record.Txn)
				}
			}
		},
		Emit: func(_ *txnlog.Batch, events *[]event) error {
			for _, e := range *events {
				o.apply(e)
			}
			return nil
		},
		OnError: txnlog.SkipPurged,
	}.Run(ctx, txnlog.Whole(txnlog.Between(dir.Logs, from, zxid)))
	return o, err
}

func (f *Filter) readOwners(r *snapshot.Reader, o *owners) error {
	for {
		n, err := r.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if n.Owner != 0 && f.TakesPath(n.Path) {
			o.apply(event{kind: txn.Create, path: n.Path, session: txn.SessionID(n.Owner)})
		}
	}
}
