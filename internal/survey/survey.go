// Package survey reads a directory once and keeps its outline: what each file
// holds, where the history is broken, and which states it can still give.
// Verification, replay and the planners all work from that outline.
package survey

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"math"
	"slices"

	"github.com/zklog/zklog/pkg/datadir"
	"github.com/zklog/zklog/pkg/txn"
	"github.com/zklog/zklog/pkg/txnlog"
)

// NoLimit is a record length limit that marks nothing.
const NoLimit = math.MaxInt32

// Survey is the outline of a directory.
type Survey struct {
	Dir *datadir.Dir
	// Logs and Snapshots are in zxid order, and include misplaced files that
	// have no namesake in their place.
	Logs      []*Log
	Snapshots []*Snapshot
	// StrayLogs and StraySnapshots are no part of the history.
	StrayLogs      []*Log
	StraySnapshots []*Snapshot
	// Foreign logs are misnamed, are of an epoch that nothing else here knows,
	// and are never opened by a server. They are no part of it either.
	Foreign []*Log

	// Seams lie between the runs of Logs, and before and after them all.
	Seams []*Seam
	// breaks are the Seams that a state cannot be carried across.
	breaks         []*Seam
	withoutRecords []*Log
	// Last is the highest zxid in Logs.
	Last txn.Zxid
}

// Read surveys every byte of a directory. Records longer than limit are marked.
func Read(ctx context.Context, dir *datadir.Dir, limit int) (*Survey, error) {
	return Retry(dir, func(dir *datadir.Dir) (*Survey, error) { return new(Survey).Reread(ctx, dir, limit) })
}

// Retry runs an operation again on a fresh listing when a file has gone since
// it was listed, as it does when a live server purges.
func Retry[T any](dir *datadir.Dir, operation func(*datadir.Dir) (T, error)) (T, error) {
	for attempt := 0; ; attempt++ {
		result, err := operation(dir)
		if !errors.Is(err, fs.ErrNotExist) || attempt == 20 {
			return result, err
		}
		if dir, err = dir.Relist(); err != nil {
			return result, err
		}
	}
}

// Reread surveys a directory that is imagined from s's, and reads only the
// files that differ.
func (s *Survey) Reread(ctx context.Context, dir *datadir.Dir, limit int) (*Survey, error) {
	files := history(dir, datadir.Snapshot)
	snapshots := Unchecked(slices.Concat(files, ofKind(dir.Strays, datadir.Snapshot)))
	known := byPath(slices.Concat(s.Snapshots, s.StraySnapshots), func(s *Snapshot) *datadir.File { return &s.File })
	for i, snapshot := range snapshots {
		snapshots[i] = cmp.Or(known(snapshot.File), snapshot)
	}
	if err := checkAll(ctx, snapshots); err != nil {
		return nil, err
	}
	if !dir.Loose() {
		for _, s := range snapshots {
			s.rejectMisnamed()
		}
	}
	snapshots, straySnapshots := snapshots[:len(files):len(files)], snapshots[len(files):]
	// On a live server, logs listed now hold all that those snapshots do.
	now, err := dir.Relist()
	if err != nil {
		return nil, err
	}
	files = history(now, datadir.Log)
	logs, err := s.rereadLogs(ctx, slices.Concat(files, ofKind(now.Strays, datadir.Log)), limit)
	if err != nil {
		return nil, err
	}
	fresh := New(now, logs[:len(files)], slices.DeleteFunc(snapshots, func(s *Snapshot) bool { return s.InProgress }))
	fresh.StrayLogs, fresh.StraySnapshots = logs[len(files):], straySnapshots
	return fresh, nil
}

func (s *Survey) rereadLogs(ctx context.Context, files []datadir.File, limit int) ([]*Log, error) {
	known := byPath(slices.Concat(s.Logs, s.StrayLogs), func(l *Log) *datadir.File { return &l.File })
	read, err := ReadLogs(ctx, slices.DeleteFunc(slices.Clone(files), func(f datadir.File) bool { return known(f) != nil }), limit)
	logs := make([]*Log, len(files))
	for i, file := range files {
		if logs[i] = known(file); logs[i] == nil {
			logs[i], read = read[0], read[1:]
		}
	}
	return logs, err
}

// byPath returns a function that finds what was read of a file as it is on disk.
func byPath[T any](items []*T, fileOf func(*T) *datadir.File) func(datadir.File) *T {
	index := map[string]*T{}
	for _, item := range items {
		if file := fileOf(item); file.Substitute == nil {
			index[file.Path] = item
		}
	}
	return func(file datadir.File) *T {
		if file.Substitute != nil {
			return nil
		}
		return index[file.Path]
	}
}

func ofKind(files []datadir.File, kind datadir.Kind) []datadir.File {
	return slices.DeleteFunc(slices.Clone(files), func(f datadir.File) bool { return f.Kind != kind })
}

func history(dir *datadir.Dir, kind datadir.Kind) []datadir.File {
	files := ofKind(slices.Concat(dir.Logs, dir.Snapshots), kind)
	for _, file := range ofKind(dir.Misplaced, kind) {
		if _, stray := datadir.ParseName(file.Path); !stray && !slices.ContainsFunc(files, func(f datadir.File) bool { return f.Name() == file.Name() }) {
			files = append(files, file)
		}
	}
	slices.SortStableFunc(files, func(a, b datadir.File) int { return cmp.Compare(a.Zxid, b.Zxid) })
	return files
}

// New joins what is known of some logs and snapshots.
func New(dir *datadir.Dir, logs []*Log, snapshots []*Snapshot) *Survey {
	s := &Survey{Dir: dir, Snapshots: snapshots}
	// Logs go by what they hold, whatever they are called.
	startOf := func(log *Log) txn.Zxid {
		if dir.Loose() || log.Misnamed() {
			return cmp.Or(log.Whole.First, log.Zxid)
		}
		return log.Zxid
	}
	for i, log := range logs {
		if s.isForeign(logs, i) {
			s.Foreign = append(s.Foreign, log)
		} else {
			s.Logs = append(s.Logs, log)
		}
	}
	slices.SortStableFunc(s.Logs, func(a, b *Log) int { return cmp.Compare(startOf(a), startOf(b)) })
	seam := &Seam{}
	for _, log := range s.Logs {
		if log.Whole.Count == 0 && !dir.Loose() {
			s.withoutRecords = append(s.withoutRecords, log)
		}
		for _, segment := range log.Segments {
			if segment.Fault != nil {
				seam.Faults = append(seam.Faults, segment.Fault)
				continue
			}
			seam.Next = segment.Run
			s.addSeam(seam)
			s.Last = max(s.Last, segment.Run.Last)
			seam = &Seam{Previous: segment.Run}
		}
	}
	s.addSeam(seam)
	return s
}

func (s *Survey) isForeign(logs []*Log, i int) bool {
	log, newest := logs[i], s.NewestSound()
	if s.Dir.Loose() || !log.Misnamed() || newest == nil || i+1 == len(logs) || logs[i+1].Zxid > newest.Zxid {
		return false
	}
	epoch := log.Whole.First.Epoch()
	return !slices.ContainsFunc(logs, func(other *Log) bool { return other != log && other.Whole.Last.Epoch() >= epoch }) &&
		newest.Zxid.Epoch() < epoch && !slices.ContainsFunc(s.Dir.Epochs, func(f datadir.EpochFile) bool { return f.Value >= int64(epoch) })
}

// Records returns the number of whole transactions.
func (s *Survey) Records() (n int64) {
	for _, log := range s.Logs {
		n += log.Whole.Count
	}
	return n
}

// First returns the zxid of the first whole transaction, or 0.
func (s *Survey) First() txn.Zxid {
	if run := s.Seams[0].Next; run != nil {
		return run.First
	}
	return 0
}

// Runs yields the runs of all logs in order.
func (s *Survey) Runs(yield func(*Run) bool) {
	for _, seam := range s.Seams {
		if seam.Next != nil && !yield(seam.Next) {
			return
		}
	}
}

// Has reports whether the logs hold a whole transaction with this zxid.
func (s *Survey) Has(zxid txn.Zxid) bool {
	for run := range s.Runs {
		if run.First <= zxid && zxid <= run.Last {
			return true
		}
	}
	return false
}

// Before returns the highest zxid in the logs that is below the given one, or 0.
func (s *Survey) Before(zxid txn.Zxid) (before txn.Zxid) {
	for run := range s.Runs {
		if run.First < zxid {
			before = max(before, min(run.Last, zxid-1))
		}
	}
	return before
}

// Parts returns the stretches of the logs that hold the transactions above
// after, up to and including upTo.
func (s *Survey) Parts(after, upTo txn.Zxid) (parts []txnlog.Part) {
	for run := range s.Runs {
		if run.Last > after && run.First <= upTo {
			parts = append(parts, run.Part())
		}
		if run.Last >= upTo {
			break
		}
	}
	return parts
}

// NewestSound returns the sound snapshot with the highest name, or nil.
func (s *Survey) NewestSound() *Snapshot {
	for _, snapshot := range slices.Backward(s.Snapshots) {
		if snapshot.Sound() {
			return snapshot
		}
	}
	return nil
}

// SnapshotAt returns the sound snapshot with this name, or nil.
func (s *Survey) SnapshotAt(zxid txn.Zxid) *Snapshot {
	for _, snapshot := range s.Snapshots {
		if snapshot.Sound() && snapshot.Zxid == zxid {
			return snapshot
		}
	}
	return nil
}

// Newest returns the last whole transaction, or the name of the newest sound
// snapshot where that is higher.
func (s *Survey) Newest() txn.Zxid {
	if snapshot := s.NewestSound(); snapshot != nil {
		return max(s.Last, snapshot.Zxid)
	}
	return s.Last
}

// Beyond returns a stray, misplaced or misnamed file that hides something after a
// zxid, or nil. What is found by the names of the files is then not the latest.
func Beyond(ctx context.Context, dir *datadir.Dir, zxid txn.Zxid) (*datadir.File, error) {
	odd := slices.Concat(dir.Strays, dir.Misplaced)
	for _, file := range ofKind(odd, datadir.Snapshot) {
		if file.Zxid > zxid {
			return &file, nil
		}
	}
	misnamed := txnlog.Misnamed(dir, zxid.Epoch())
	if misnamed != nil {
		odd = append(odd, dir.Logs...)
	}
	logs, err := ReadLogs(ctx, ofKind(odd, datadir.Log), NoLimit)
	for _, log := range logs {
		if err == nil && log.Whole.Last > zxid {
			return cmp.Or(misnamed, &log.File), nil
		}
	}
	return nil, err
}
