// Package ordered runs jobs on all cores and hands over their results in order.
package ordered

import (
	"context"
	"errors"
	"io"
	"runtime"
	"sync"
)

// maxWorkers bounds the memory in flight on machines with many cores.
const maxWorkers = 6

// Pipeline is the three steps that each job goes through. A job's J is reused
// for later jobs, so its buffers are allocated once.
type Pipeline[J any] struct {
	// Next fills in the next job, or returns io.EOF. Calls do not overlap. Any
	// other error ends the run after the jobs before it are emitted.
	Next func(*J) error
	// Work runs on many jobs at once.
	Work func(*J)
	// Emit receives the jobs in order. Calls do not overlap. An error ends the run.
	Emit func(*J) error
	// Workers defaults to the number of cores.
	Workers int
}

// run has no goroutine of its own for Emit: the worker that finishes the job
// whose turn it is emits it, and those behind it. Waking another goroutine
// would cost about as much as a job.
type run[J any] struct {
	Pipeline[J]

	intake sync.Mutex // held across Next, which may block on a pipe

	mu       sync.Mutex
	freed    sync.Cond // workers wait here for a J
	settled  sync.Cond // Run waits here for the end
	free     []*J
	finished []*J // a ring, indexed by job number
	issued   int
	emitted  int
	emitting bool
	stopped  bool // no more jobs will be issued
	failed   bool // no more jobs will be emitted
	busy     int  // workers in Work or Emit
	err      error
}

// Run returns when all jobs are emitted, a step fails or ctx is done. No Work
// or Emit is running then, but a Next that waits for input may be.
func (p Pipeline[J]) Run(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if p.Workers <= 0 {
		p.Workers = min(runtime.GOMAXPROCS(0), maxWorkers)
	}
	r := &run[J]{Pipeline: p, finished: make([]*J, 2*p.Workers+2)}
	r.freed.L, r.settled.L = &r.mu, &r.mu
	for range r.finished {
		r.free = append(r.free, new(J))
	}
	defer context.AfterFunc(ctx, func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.stop(ctx.Err(), true)
	})()
	for range p.Workers {
		go r.work()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for !r.stopped || r.busy > 0 {
		r.settled.Wait()
	}
	if errors.Is(r.err, io.EOF) && !r.failed {
		return nil
	}
	return r.err
}

func (r *run[J]) stop(err error, failed bool) {
	if !r.failed {
		r.stopped, r.failed, r.err = true, failed, err
	}
	r.freed.Broadcast()
	r.settled.Signal()
}

func (r *run[J]) work() {
	for {
		job, number := r.take()
		if job == nil {
			return
		}
		r.Work(job)
		r.deliver(job, number)
	}
}

func (r *run[J]) take() (job *J, number int) {
	r.intake.Lock()
	defer r.intake.Unlock()
	r.mu.Lock()
	defer r.mu.Unlock()
	for len(r.free) == 0 && !r.stopped {
		r.freed.Wait()
	}
	if r.stopped {
		return nil, 0
	}
	// The job freed last still has its buffers in the processor's cache.
	job, r.free = r.free[len(r.free)-1], r.free[:len(r.free)-1]
	r.mu.Unlock()
	err := r.Next(job)
	r.mu.Lock()
	if err != nil {
		r.stop(err, false)
	}
	if r.stopped {
		return nil, 0
	}
	r.busy++
	r.issued++
	return job, r.issued - 1
}

func (r *run[J]) deliver(job *J, number int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.finished[number%len(r.finished)] = job
	if !r.emitting {
		r.emitting = true
		r.emitReady()
		r.emitting = false
	}
	if r.busy--; r.stopped {
		r.settled.Signal()
	}
}

func (r *run[J]) emitReady() {
	for !r.failed {
		slot := &r.finished[r.emitted%len(r.finished)]
		job := *slot
		if job == nil {
			return
		}
		*slot = nil
		r.mu.Unlock()
		err := r.Emit(job)
		r.mu.Lock()
		if err != nil {
			r.stop(err, true)
		}
		r.emitted++
		r.free = append(r.free, job)
		r.freed.Signal()
	}
}
