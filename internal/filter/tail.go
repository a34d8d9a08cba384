package filter

import (
	"bytes"
	"context"
	"slices"

	"github.com/zklog/zklog/pkg/datadir"
	"github.com/zklog/zklog/pkg/format"
	"github.com/zklog/zklog/pkg/txnlog"
)

// Kept is a wanted record that outlives its batch.
type Kept struct {
	Log    *datadir.File
	Header format.Header
	Frame  format.Frame
}

// Tail returns the last n wanted records, reading from the newest log back and
// no further than it must. Rest is where following the logs would go on.
func Tail(ctx context.Context, f Filter, dir *datadir.Dir, observer Observer, n int) (kept []Kept, rest []txnlog.Part, err error) {
	var group []Kept
	var header format.Header
	var room int
	scan := Scan[[]format.Frame]{
		Filter: f, Dir: dir, Observer: observer,
		Reset: func(frames *[]format.Frame) { *frames = (*frames)[:0] },
		Add:   func(frames *[]format.Frame, r *txnlog.Record) { *frames = append(*frames, r.Frame) },
	}
	parts := scan.Parts()
	if len(parts) > 0 {
		rest = []txnlog.Part{parts[len(parts)-1]}
	}
	scan.Emit = func(b *txnlog.Batch, frames *[]format.Frame) error {
		if b.First {
			header = b.Header
		}
		if len(b.Frames) > 0 && b.Log.Path == rest[0].Path {
			rest[0].Start = b.Frames[len(b.Frames)-1].End()
		}
		for _, frame := range (*frames)[max(len(*frames)-room, 0):] {
			group = append(group, Kept{b.Log, header, format.Frame{Offset: frame.Offset, Payload: bytes.Clone(frame.Payload)}})
		}
		clear(group[:max(len(group)-room, 0)])
		group = group[max(len(group)-room, 0):]
		return nil
	}
	// Doubling keeps the number of scans small where few records are wanted.
	for size := 1; len(parts) > 0 && (size == 1 || len(kept) < n); size *= 2 {
		from := max(len(parts)-size, 0)
		group, room = nil, n-len(kept)
		if err := scan.Run(ctx, parts[from:]); err != nil {
			return nil, nil, err
		}
		kept, parts = slices.Concat(group, kept), parts[:from]
	}
	return kept, rest, nil
}
