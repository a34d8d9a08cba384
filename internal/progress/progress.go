// Package progress counts the bytes that a command has to read and has read,
// so that a display can poll them without the readers knowing of it.
package progress

import (
	"context"
	"sync/atomic"
)

// Meter is a pair of counters. A nil Meter counts nothing.
type Meter struct{ done, total atomic.Int64 }

type key struct{}

// With returns a context that carries m.
func With(ctx context.Context, m *Meter) context.Context { return context.WithValue(ctx, key{}, m) }

// From returns the context's Meter, or nil.
func From(ctx context.Context) *Meter {
	m, _ := ctx.Value(key{}).(*Meter)
	return m
}

// Expect announces n more bytes of work.
func (m *Meter) Expect(n int64) {
	if m != nil {
		m.total.Add(n)
	}
}

// Add records n bytes as done.
func (m *Meter) Add(n int64) {
	if m != nil {
		m.done.Add(n)
	}
}

// Read returns both counters.
func (m *Meter) Read() (done, total int64) { return m.done.Load(), m.total.Load() }
