package survey

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/zklog/zklog/internal/progress"
	"github.com/zklog/zklog/pkg/datadir"
	"github.com/zklog/zklog/pkg/snapshot"
	"github.com/zklog/zklog/pkg/txn"
)

// Snapshot is what one snapshot file holds.
type Snapshot struct {
	datadir.File
	Size int64
	// Checked is set once it has been read. Summary and Err are known then.
	Checked bool
	snapshot.Summary
	// Err says why it is of no use.
	Err error
	// Candidate is set if a server would try to load it.
	Candidate bool
	// InProgress is set if it is unfinished because a server is writing it.
	InProgress bool
}

// Unchecked returns a Snapshot for each file, without reading any.
func Unchecked(files []datadir.File) []*Snapshot {
	snapshots := make([]*Snapshot, len(files))
	for i, file := range files {
		snapshots[i] = &Snapshot{File: file}
	}
	return snapshots
}

// Sound reports whether the snapshot was read and its seals hold.
func (s *Snapshot) Sound() bool { return s.Checked && s.Err == nil }

// Fuzzy reports whether it shows signs of transactions after its name.
func (s *Snapshot) Fuzzy() bool { return s.Sound() && s.Reach(s.Zxid) > s.Zxid }

// Held returns the latest transaction that the file proves to have existed. A
// name with the counter 0 is no transaction's.
func (s *Snapshot) Held() txn.Zxid {
	name := s.Zxid
	if name.Counter() == 0 {
		name = 0
	}
	if !s.Sound() {
		return name
	}
	return s.Reach(name)
}

// ExactFrom returns from where on the snapshot, with the logs, surely gives the
// exact state. Without a digest section it may be fuzzy up to next, the name of
// the snapshot after it or else the end of the logs, as a server writes one at a time.
func (s *Snapshot) ExactFrom(next txn.Zxid) txn.Zxid {
	if s.HasDigest || s.Zxid == 0 && s.MaxZxid == 0 && s.Sessions == 0 {
		return s.Reach(s.Zxid)
	}
	return max(s.Reach(s.Zxid), next)
}

// Read opens the snapshot for use, which must read it to its end, and records
// the outcome. It returns an error only if the fault is not the file's.
func (s *Snapshot) Read(ctx context.Context, use func(*snapshot.Reader) error) error {
	source, err := s.Reader()
	if err != nil {
		return err
	}
	defer source.Close()
	if s.Stream == nil {
		content, size, err := s.Open()
		if err != nil {
			return err
		}
		defer content.Close()
		s.Size, s.Candidate = size, snapshot.IsCandidate(s.Name(), content, size)
	}
	meter := progress.From(ctx)
	meter.Expect(s.Size)
	r := snapshot.NewReader(metered{ctx.Err, source, meter})
	s.Err, s.Checked = use(r), true
	if s.Summary = r.Summary(); ctx.Err() != nil {
		return ctx.Err()
	}
	if damage, ok := errors.AsType[*snapshot.Damage](s.Err); ok && (damage.Fault == snapshot.CutShort || damage.Fault == snapshot.BadTrailer) {
		s.InProgress = s.BeingWritten(func() bool {
			info, err := os.Stat(s.Path)
			return err != nil || info.Size() != s.Size
		})
	}
	if !s.Named {
		s.Zxid = s.Reach(0)
	}
	return nil
}

// metered reports progress, and lets a long read be interrupted.
type metered struct {
	interrupted func() error
	source      io.Reader
	meter       *progress.Meter
}

func (m metered) Read(p []byte) (int, error) {
	if err := m.interrupted(); err != nil {
		return 0, err
	}
	n, err := m.source.Read(p)
	m.meter.Add(int64(n))
	return n, err
}

// Check reads the snapshot, unless that has been done.
func (s *Snapshot) Check(ctx context.Context) error {
	if s.Checked {
		return nil
	}
	return s.Read(ctx, (*snapshot.Reader).Skip)
}

// IsUnreadable reports whether Err is a failure of the disk, not of the bytes.
func (s *Snapshot) IsUnreadable() bool {
	_, is := errors.AsType[*fs.PathError](s.Err)
	return is
}

// checkAll reads snapshots on all cores.
func checkAll(ctx context.Context, snapshots []*Snapshot) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(min(runtime.GOMAXPROCS(0), 4))
	for _, s := range snapshots {
		group.Go(func() error { return s.Check(ctx) })
	}
	return group.Wait()
}

// rejectMisnamed marks a snapshot in a server's directory whose name gives
// another compression than it has, since servers go by the name.
func (s *Snapshot) rejectMisnamed() {
	if want := snapshot.CompressionByName(s.Name()); s.Sound() && want != s.Compression {
		s.Err = fmt.Errorf("a server goes by its name and takes it for %s, but it is %s", want, s.Compression)
	}
}
