package cli

import (
	"context"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"

	"github.com/zklog/zklog/internal/progress"
)

// progressBar appears on a terminal once work has taken a second. A nil one
// shows nothing.
type progressBar struct {
	mu      sync.Mutex
	timer   *time.Timer
	drawn   *progressbar.ProgressBar
	stopped bool
}

func (a *app) showProgress(ctx context.Context) context.Context {
	if a.Width(a.Stderr) == 0 || a.Getenv("TERM") == "dumb" {
		return ctx
	}
	const steps = 1000
	meter, b := new(progress.Meter), new(progressBar)
	b.mu.Lock()
	defer b.mu.Unlock()
	a.bar, b.timer = b, time.AfterFunc(time.Second, func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		if b.stopped {
			return
		}
		if b.drawn == nil {
			b.drawn = progressbar.NewOptions(steps, progressbar.OptionSetWriter(a.Stderr), progressbar.OptionSetPredictTime(false), progressbar.OptionSetWidth(30))
		}
		// Later phases announce their work late, so it is never shown as done.
		done, total := meter.Read()
		_ = b.drawn.Set64(min(done*steps/max(total, 1), steps-10))
		b.timer.Reset(100 * time.Millisecond)
	})
	return progress.With(ctx, meter)
}

// around runs write with the bar out of its way.
func (b *progressBar) around(write func()) {
	if b != nil {
		b.mu.Lock()
		defer b.mu.Unlock()
		if b.drawn != nil {
			_ = b.drawn.Clear()
			b.drawn = nil
		}
	}
	write()
}

func (b *progressBar) stop() {
	if b != nil {
		b.around(func() { b.stopped = true })
	}
}
