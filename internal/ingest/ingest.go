// Package ingest turns JSON lines into transactions at the end of a log: records
// exactly as given, and requests as a server would carry them out.
package ingest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"time"

	"github.com/zklog/zklog/internal/files"
	"github.com/zklog/zklog/internal/ordered"
	"github.com/zklog/zklog/internal/replay"
	"github.com/zklog/zklog/internal/verify"
	"github.com/zklog/zklog/pkg/tree"
	"github.com/zklog/zklog/pkg/txn"
	"github.com/zklog/zklog/pkg/txnlog"
)

const (
	syncEvery = 1000
	slowSync  = time.Second
)

// Result is what a run appended.
type Result struct {
	Txns      int64    `json:"txns"`
	FirstZxid txn.Zxid `json:"first_zxid,omitempty"`
	LastZxid  txn.Zxid `json:"last_zxid"`
}

// Writer feeds an Appender. After an error the caller must abort that.
type Writer struct {
	Appender *txnlog.Appender
	server   *verify.Server
	now      func() time.Time
	warn     func(message string)

	result    Result
	tree      *tree.Tree // nil until the first request
	decoder   txn.JSONDecoder
	scratch   txn.Txn
	payload   []byte
	oversized bool
}

// NewWriter returns a Writer that holds requests to a server's settings. Warn
// may be called from several goroutines.
func NewWriter(appender *txnlog.Appender, server *verify.Server, now func() time.Time, warn func(message string)) *Writer {
	appender.Synced = func(took time.Duration) {
		if took > slowSync {
			warn(fmt.Sprintf("a sync took %s; a server on this disk would stall as long", took.Round(time.Millisecond)))
		}
	}
	return &Writer{Appender: appender, server: server, now: now, warn: warn}
}

// Lines appends each line of the input. An error names the line.
func (w *Writer) Lines(ctx context.Context, name string, input io.Reader) error {
	before := 0
	err := ordered.Pipeline[chunk]{
		Next: newSplitter(input).next,
		Work: func(c *chunk) { c.parse(w.now().UnixMilli()) },
		Emit: func(c *chunk) error {
			for _, l := range c.lines {
				if err := w.line(ctx, c, l); err != nil {
					return fmt.Errorf("%s, line %d: %w", name, before+l.number, err)
				}
			}
			before += c.count
			return w.Appender.Flush()
		},
	}.Run(ctx)
	if errors.Is(err, errLongLine) {
		return fmt.Errorf("%s, line %d: %w", name, before+1, err)
	}
	return err
}

func (w *Writer) line(ctx context.Context, c *chunk, l line) error {
	switch {
	case l.err != nil:
		return l.err
	case l.request != nil:
		w.decoder.Now = c.decoder.Now
		if _, err := w.decoder.Decode(l.request, &w.scratch); err != nil {
			return err
		}
		return w.Request(ctx, &w.scratch)
	}
	payload := c.payloads[l.payload[0]:l.payload[1]]
	if len(payload) > w.server.Limit() && !w.oversized {
		w.oversized = true
		w.warn(fmt.Sprintf("%s has %d bytes; a server needs -Djute.maxbuffer=%[2]d or more to read it", txn.ZxidOf(payload), len(payload)))
	}
	err := w.append(payload)
	if errors.Is(err, txnlog.ErrGap) {
		return fmt.Errorf("%w; add --allow-gap if that is meant", err)
	}
	if err == nil && w.tree != nil && w.scratch.Decode(payload) == nil {
		w.tree.Apply(&w.scratch)
	}
	return err
}

// Request checks a request against the tree, and appends its transaction.
func (w *Writer) Request(ctx context.Context, request *txn.Txn) error {
	if err := w.loadTree(ctx); err != nil {
		return err
	}
	last := w.Appender.LastZxid()
	if last.Counter() == math.MaxUint32 {
		return fmt.Errorf("the zxids of epoch %d are used up; move on with `zklog restore --epoch next`", last.Epoch())
	}
	if request.Zxid = last + 1; last == 0 && len(w.Appender.Dir().Epochs) > 0 {
		request.Zxid = txn.NewZxid(1, 1)
	}
	if err := w.tree.Submit(request); err != nil {
		return err
	}
	request.HasDigest = w.server.WritesDigests()
	if w.payload = request.Append(w.payload[:0]); len(w.payload) > w.server.RequestLimit() {
		return fmt.Errorf("the request has %d bytes, more than a server takes; if yours runs with a higher limit, give that as -D jute.maxbuffer=N", len(w.payload))
	}
	return w.append(w.payload)
}

func (w *Writer) loadTree(ctx context.Context) error {
	if w.tree != nil {
		return nil
	}
	if err := w.Appender.Flush(); err != nil {
		return err
	}
	dir, err := w.Appender.Dir().Relist()
	if err != nil {
		return err
	}
	state := replay.Empty()
	if !dir.Empty() {
		if state, err = replay.At(ctx, dir, replay.Latest); err != nil {
			return fmt.Errorf("a request is checked against the tree, but %w", err)
		}
	}
	w.tree = state.Tree
	return nil
}

func (w *Writer) append(payload []byte) error {
	if err := w.Appender.Append(payload); err != nil {
		return err
	}
	if w.result.Txns++; w.result.Txns == 1 {
		w.result.FirstZxid = txn.ZxidOf(payload)
	}
	if w.result.Txns%syncEvery == 0 {
		return w.Appender.StartCommit()
	}
	return nil
}

// Finish makes all durable, raises the epoch files as needed, and closes the Appender.
func (w *Writer) Finish() (Result, error) {
	if w.result.LastZxid = w.Appender.LastZxid(); w.result.Txns == 0 {
		return w.result, w.Appender.Abort()
	}
	if err := w.Appender.Commit(); err != nil {
		return Result{}, err
	}
	if dir := w.Appender.Dir(); len(dir.Epochs) > 0 {
		for _, raise := range dir.RaisedEpochs(int64(w.result.LastZxid.Epoch())) {
			if err := files.Publish(raise.Path, dir.Model(raise.Path), files.Bytes(raise.Content)); err != nil {
				return Result{}, err
			}
		}
	}
	return w.result, w.Appender.Close()
}
