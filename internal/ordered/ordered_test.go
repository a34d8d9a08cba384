package ordered

import (
	"context"
	"errors"
	"io"
	"runtime"
	"testing"
)

func TestOrderAndErrors(t *testing.T) {
	broken := errors.New("broken")
	for _, c := range []struct {
		end       error
		failAt    int
		wantCount int
		want      error
	}{{io.EOF, -1, 1000, nil}, {broken, -1, 1000, broken}, {io.EOF, 500, 500, broken}} {
		for workers := 1; workers <= 5; workers++ {
			issued, emitted := 0, 0
			err := Pipeline[int]{
				Workers: workers,
				Next: func(job *int) error {
					if *job, issued = issued, issued+1; *job == 1000 {
						return c.end
					}
					return nil
				},
				Work: func(job *int) {
					for range *job % 3 {
						runtime.Gosched()
					}
				},
				Emit: func(job *int) error {
					if *job == c.failAt || *job != emitted {
						return broken
					}
					emitted++
					return nil
				},
			}.Run(t.Context())
			if !errors.Is(err, c.want) || emitted != c.wantCount {
				t.Errorf("%+v with %d workers: %d emitted, %v", c, workers, emitted, err)
			}
		}
	}
}

func TestCancelDoesNotWaitForInput(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	err := Pipeline[int]{Next: func(*int) error {
		cancel()
		<-t.Context().Done()
		return io.EOF
	}}.Run(ctx)
	if !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
}
