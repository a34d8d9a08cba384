// Package dump prints the wanted transactions of a directory, formatting them on
// all cores.
package dump

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"sync"

	"github.com/zklog/zklog/internal/filter"
	"github.com/zklog/zklog/internal/render"
	"github.com/zklog/zklog/pkg/datadir"
	"github.com/zklog/zklog/pkg/format"
	"github.com/zklog/zklog/pkg/txnlog"
)

// Options say what to print, and how.
type Options struct {
	Filter   filter.Filter
	Observer filter.Observer
	Lines    render.Lines
	// Limit and Tail count transactions, and are negative for all.
	Limit, Tail int64
	Follow      bool
}

// batch is the text of some records, and where each ends.
type batch struct {
	lines *render.Lines
	text  []byte
	ends  []int
}

type printer struct {
	Options
	out io.Writer
	// header is the one printed last, and count the records since then.
	header       *format.Header
	count, total int64
}

// Run prints the transactions. With Follow it returns when ctx is done.
func Run(ctx context.Context, out io.Writer, dir *datadir.Dir, options Options) error {
	p := &printer{Options: options, out: out}
	scan := filter.Scan[batch]{Filter: p.Filter, Dir: dir, Observer: p.Observer, Reset: p.reset, Add: add, Emit: p.emit}
	parts := scan.Parts()
	var err error
	if p.Tail >= 0 {
		parts, err = p.tail(ctx, dir)
	}
	switch {
	case err != nil || p.total == p.Limit:
	case p.Follow:
		err = scan.Follow(ctx, parts)
	case p.Tail < 0:
		err = scan.Run(ctx, parts)
	}
	if err != nil || p.Lines.Form == render.JSONForm {
		return err
	}
	_, err = out.Write(render.Footer(p.count, p.total == p.Limit))
	return err
}

// texts has the buffers between batches. One that has taken a huge record stays
// huge, so there should be no more of them than are in use at once.
var texts = sync.Pool{New: func() any { return new([]byte) }}

func (p *printer) reset(b *batch) {
	if b.lines == nil {
		b.lines = new(p.Lines)
	}
	b.release()
}

func (b *batch) release() {
	if b.text != nil {
		texts.Put(new(b.text[:0]))
	}
	b.text, b.ends = nil, b.ends[:0]
}

func add(b *batch, r *txnlog.Record) {
	if b.text == nil {
		b.text = *texts.Get().(*[]byte)
	}
	b.text = slices.Grow(b.text, 2*len(r.Frame.Payload)+512)
	b.text = b.lines.Append(b.text, r)
	b.ends = append(b.ends, len(b.text))
}

func (p *printer) emit(source *txnlog.Batch, b *batch) error {
	if source.First && source.Header != (format.Header{}) {
		if err := p.startFile(source.Header); err != nil {
			return err
		}
	}
	return p.write(b)
}

// startFile prints a header: for each file in ZooKeeper's own forms, as its tools
// would, and otherwise only where it differs from the one before.
func (p *printer) startFile(header format.Header) error {
	var text []byte
	switch {
	case p.Lines.Form == render.JSONForm, p.Lines.Form == render.TextForm && p.header != nil && *p.header == header:
		return nil
	case p.Lines.Form != render.TextForm && p.header != nil:
		text, p.count = render.Footer(p.count, false), 0
	}
	p.header = &header
	_, err := p.out.Write(append(text, render.Header(header)...))
	return err
}

func (p *printer) write(b *batch) error {
	defer b.release()
	n := int64(len(b.ends))
	if p.Limit >= 0 {
		n = min(n, p.Limit-p.total)
	}
	if n > 0 {
		if _, err := p.out.Write(b.text[:b.ends[n-1]]); err != nil {
			return err
		}
	}
	if p.count, p.total = p.count+n, p.total+n; p.total == p.Limit {
		return txnlog.ErrStop
	}
	return nil
}

// tail prints the last records, and returns where following goes on.
func (p *printer) tail(ctx context.Context, dir *datadir.Dir) ([]txnlog.Part, error) {
	observer := p.Observer
	if p.Follow && len(dir.Logs) > 0 {
		observer = patient{observer, dir.Logs[len(dir.Logs)-1].Path}
	}
	kept, rest, err := filter.Tail(ctx, p.Filter, dir, observer, int(p.Tail))
	var b batch
	var record txnlog.Record
	for i := 0; i < len(kept) && err == nil; {
		log := kept[i].Log
		if i == 0 || kept[i-1].Log != log {
			err = p.startFile(kept[i].Header)
		}
		for p.reset(&b); i < len(kept) && kept[i].Log == log && len(b.text) < 256<<10; i++ {
			if record.Log, record.Frame = log, kept[i].Frame; record.Decode(record.Frame.Payload) == nil {
				add(&b, &record)
			}
		}
		err = cmp.Or(err, p.write(&b))
	}
	if errors.Is(err, txnlog.ErrStop) {
		err = nil
	}
	return rest, err
}

// patient leaves the end of the newest log to following, which waits for it.
type patient struct {
	filter.Observer
	newest string
}

func (p patient) Damage(log *datadir.File, damage *format.Damage) {
	if !damage.AtEnd || log.Path != p.newest {
		p.Observer.Damage(log, damage)
	}
}
