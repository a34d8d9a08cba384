package txnlog

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/zklog/zklog/pkg/datadir"
	"github.com/zklog/zklog/pkg/format"
	"github.com/zklog/zklog/pkg/txn"
)

// Iterator reads transactions one at a time, on the caller's goroutine.
type Iterator struct {
	logs   []datadir.File
	from   txn.Zxid
	closer io.Closer
	reader *format.Reader
	record Record
}

// Read returns an Iterator over the transactions from a zxid on. It opens only
// the logs that it needs.
func Read(logs []datadir.File, from txn.Zxid) *Iterator {
	return &Iterator{logs: Between(logs, from, End), from: from, reader: new(format.Reader)}
}

// Next returns the next record, which is valid until the next call. The error
// is io.EOF at the end. After one that wraps a *format.Damage, reading can go on.
func (it *Iterator) Next() (*Record, error) {
	for {
		if it.closer == nil {
			if err := it.openNext(); err != nil {
				return nil, err
			}
		}
		frame, err := it.reader.Next()
		if err == nil {
			if frame.Zxid() < it.from {
				continue
			}
			it.from, it.record.Frame = 0, frame
			if err = it.record.Decode(frame.Payload); err == nil {
				return &it.record, nil
			}
			err = format.Undecodable(frame, err)
		}
		if !errors.Is(err, io.EOF) {
			return nil, fmt.Errorf("%s: %w", it.record.Log.Path, err)
		}
		if err := it.closeCurrent(); err != nil {
			return nil, err
		}
	}
}

func (it *Iterator) openNext() error {
	if len(it.logs) == 0 {
		return io.EOF
	}
	log := &it.logs[0]
	it.logs, it.record.Log = it.logs[1:], log
	if log.Stream != nil {
		stream, err := log.Stream()
		if err == nil {
			it.closer, it.reader = stream, format.NewReader(stream)
		}
		return err
	}
	content, size, err := log.Open()
	if err == nil {
		it.closer = content
		it.reader.Reset(content, size, 0, size+1)
	}
	return err
}

func (it *Iterator) closeCurrent() (err error) {
	if it.closer != nil {
		err, it.closer = it.closer.Close(), nil
	}
	return err
}

// Close releases the open log.
func (it *Iterator) Close() error {
	it.logs = nil
	return it.closeCurrent()
}

// Tail describes the end of a log.
type Tail struct {
	Log    *datadir.File
	Header format.Header
	// Zxid is the last whole transaction. If the log has none, it is that of
	// the logs before it, or 0.
	Zxid txn.Zxid
	// Records counts the log's transactions, which end at offset End.
	Records   int
	End, Size int64
	// Damage is the first damaged stretch in the logs read, or nil.
	Damage   *format.Damage
	DamageIn *datadir.File
}

// Last reads the newest log, and older ones only if that holds no transaction.
// Unlike ZooKeeper, it never takes a log's name for a transaction.
func Last(ctx context.Context, logs []datadir.File) (newest Tail, err error) {
	for i := range slices.Backward(logs) {
		tail, err := readTail(ctx, logs[i])
		if i == len(logs)-1 {
			newest = tail
		} else if newest.Zxid = tail.Zxid; newest.Damage == nil {
			newest.Damage, newest.DamageIn = tail.Damage, tail.DamageIn
		}
		if err != nil || tail.Records > 0 {
			return newest, err
		}
	}
	return newest, nil
}

func readTail(ctx context.Context, log datadir.File) (Tail, error) {
	tail := Tail{Log: &log, End: format.HeaderSize, DamageIn: &log}
	err := Scanner[Tail]{
		Work: func(b *Batch, part *Tail) {
			*part = Tail{}
			for record, damage := range b.Records {
				if record != nil {
					part.Zxid, part.End, part.Records = record.Zxid, record.Frame.End(), part.Records+1
				} else if part.Damage == nil {
					part.Damage = damage
				}
			}
		},
		Emit: func(b *Batch, part *Tail) error {
			if b.First {
				tail.Header, tail.Size = b.Header, b.Size
			}
			if part.Records > 0 {
				tail.Zxid, tail.End, tail.Records = part.Zxid, part.End, tail.Records+part.Records
			}
			if tail.Damage == nil {
				tail.Damage = part.Damage
			}
			return nil
		},
	}.Run(ctx, []Part{{File: log}})
	return tail, err
}

// DBID returns the database id in the header of the oldest log.
func DBID(logs []datadir.File) (int64, error) {
	it := Read(logs, 0)
	defer it.Close()
	if err := it.openNext(); errors.Is(err, io.EOF) {
		return 0, datadir.ErrNoFiles
	} else if err != nil {
		return 0, err
	}
	header := it.reader.Header()
	if _, err := it.reader.Next(); err != nil && !errors.Is(err, io.EOF) {
		if damage, ok := errors.AsType[*format.Damage](err); !ok || damage.Offset == 0 {
			return 0, fmt.Errorf("%s: %w", logs[0].Path, err)
		}
	}
	return header.DBID, nil
}

// ErrNoSuchZxid means that no whole transaction has the zxid asked for.
var ErrNoSuchZxid = errors.New("no such transaction in the logs")

// Cut says how to keep exactly the transactions up to a zxid: shorten Log to
// Size, and remove the Later logs.
type Cut struct {
	Log   datadir.File
	Size  int64
	Later []datadir.File
}

// FindCut returns the Cut right after a transaction, which must exist. It
// changes nothing. Snapshots that hold later transactions have to go as well.
func FindCut(ctx context.Context, logs []datadir.File, zxid txn.Zxid) (cut Cut, err error) {
	// Only the last of them can hold it, unless a log is misnamed.
	for index := len(Between(logs, 0, zxid)) - 1; index >= 0 && cut.Size == 0 && err == nil; index-- {
		cut = Cut{Log: logs[index], Later: logs[index+1:]}
		err = Scanner[struct{}]{Emit: func(b *Batch, _ *struct{}) error {
			for _, frame := range b.Frames {
				// An error for an undecodable request repeats the zxid before it.
				if frame.Zxid() == zxid && (cut.Size == 0 || cut.Size == frame.Offset && repeatsZxid(frame.Payload)) {
					cut.Size = frame.End()
				} else if cut.Size > 0 {
					return ErrStop
				}
			}
			return nil
		}}.Run(ctx, []Part{{File: cut.Log}})
	}
	if err == nil && cut.Size == 0 {
		err = fmt.Errorf("%s: %w", zxid, ErrNoSuchZxid)
	}
	return cut, err
}

func repeatsZxid(payload []byte) bool {
	var t txn.Txn
	return t.Decode(payload) == nil && t.RepeatsZxid()
}
