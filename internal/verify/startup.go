package verify

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/zklog/zklog/internal/survey"
	"github.com/zklog/zklog/pkg/datadir"
	"github.com/zklog/zklog/pkg/format"
	"github.com/zklog/zklog/pkg/snapshot"
	"github.com/zklog/zklog/pkg/txn"
	"github.com/zklog/zklog/pkg/txnlog"
)

// Outcome is how a server's start ends.
type Outcome string

// The outcomes.
const (
	Starts    Outcome = "ok"
	LosesData Outcome = "loses-data"
	Fails     Outcome = "fails"
)

// Startup is the verdict.
type Startup struct {
	Outcome Outcome `json:"outcome"`
	// Zxid is where a server that starts gets to.
	Zxid *txn.Zxid `json:"zxid,omitempty"`
	// Lost is what it silently goes without.
	Lost survey.Ranges `json:"lost,omitempty"`
	// Error is what a server that fails logs. File and Offset are where it
	// stumbled, which it does not log.
	Error  string `json:"error,omitempty"`
	File   string `json:"file,omitempty"`
	Offset *int64 `json:"offset,omitempty"`
	// Detail adds what the other fields cannot say.
	Detail   string `json:"detail,omitempty"`
	Snapshot string `json:"snapshot,omitempty"`
	Version  string `json:"server_version"`
}

// boot follows a server through its start, on the survey alone.
type boot struct {
	*checker
	verdict Startup
	from    *survey.Snapshot // nil for the empty tree
	reached txn.Zxid
	// parts are the stretches of log that it applies, even if it then fails.
	parts []txnlog.Part
	// noTree is set if it has nothing to build a tree from.
	noTree bool
}

func (b *boot) fail(file string, message string, values ...any) {
	if b.verdict.Outcome != Fails {
		b.verdict.Outcome, b.verdict.File, b.verdict.Error = Fails, file, fmt.Sprintf(message, values...)
	}
}

func (b *boot) failAt(log *survey.Log, offset int64, message string, values ...any) {
	if b.verdict.Outcome != Fails {
		b.fail(log.Name(), message, values...)
		b.verdict.Offset = &offset
	}
}

func (b *boot) failed() bool { return b.verdict.Outcome == Fails }

func (b *boot) run() {
	b.verdict = Startup{Outcome: Starts, Version: b.Server.Version}
	if b.Server.has(checksFolders) {
		for _, kind := range []datadir.Kind{datadir.Snapshot, datadir.Log} {
			if i := slices.IndexFunc(b.dir.Misplaced, func(f datadir.File) bool { return f.Kind == kind }); i >= 0 {
				message := map[datadir.Kind]string{datadir.Snapshot: "Log directory has snapshot files.", datadir.Log: "Snapshot directory has log files."}
				b.fail(b.dir.Misplaced[i].Name(), "%s Check if dataLogDir and dataDir configuration is correct.", message[kind])
			}
		}
	}
	logs := visible(b, b.Survey.Logs, b.Survey.StrayLogs, func(l *survey.Log) *datadir.File { return &l.File })
	if last := len(logs) - 1; last >= 0 && logs[last].Size == 0 && b.Server.has(deletesEmptyLastLog) {
		logs = logs[:last]
	}
	if b.chooseSnapshot(len(logs) > 0); b.noTree {
		return
	}
	b.readLogs(logs)
	if path, failure := epochFailure(b.dir, b.Server, b.reached); failure != "" {
		b.fail(filepath.Base(path), "%s", failure)
	}
}

// visible returns the files of one kind that the server finds, in its order.
func visible[T any](b *boot, proper, strays []T, file func(T) *datadir.File) []T {
	all := slices.DeleteFunc(slices.Concat(proper, strays), func(item T) bool {
		f := file(item)
		return f.Path != b.dir.Home(f.Kind, f.Name()) || strings.Count(f.Name(), ".") > 1 && !b.Server.has(ignoresNameSuffix)
	})
	slices.SortStableFunc(all, func(x, y T) int { return cmp.Compare(file(x).Zxid, file(y).Zxid) })
	return all
}

func (b *boot) chooseSnapshot(hasLogs bool) {
	const mostTried = 100
	all := visible(b, b.Survey.Snapshots, b.Survey.StraySnapshots, func(s *survey.Snapshot) *datadir.File { return &s.File })
	all = slices.DeleteFunc(all, func(s *survey.Snapshot) bool { return !s.Candidate })
	for _, s := range slices.Backward(all[max(len(all)-mostTried, 0):]) {
		if damage, ok := errors.AsType[*snapshot.Damage](s.Err); ok && damage.Fault == snapshot.NullACL {
			b.noTree = true
			b.fail(s.Name(), "Incorrent format of InputArchive when deserialize DataTree - missing acls") // the server's spelling
			return
		}
		if why := b.whyNot(s); s.Sound() && why == "" {
			b.from, b.reached, b.verdict.Snapshot, b.verdict.Detail = s, s.Zxid, s.Name(), ""
			return
		} else if s.Sound() && b.verdict.Detail == "" {
			b.verdict.Detail = s.Name() + " is sound, but " + why
		}
	}
	if len(all) > 0 {
		b.noTree = true
		b.fail(all[len(all)-1].Name(), "Not able to find valid snapshots in %s", b.dir.SnapDir)
	} else if hasLogs && !b.Server.replaysWithoutSnapshot() {
		b.noTree = !b.Survey.StartsAtFirst()
		b.fail("", "No snapshot found, but there are log entries. Something is broken!")
	}
}

// whyNot returns why the server's settings make it reject a sound snapshot.
func (b *boot) whyNot(s *survey.Snapshot) string {
	digests := b.Server.WritesDigests()
	switch {
	case s.LongestValue > b.Server.limit:
		return fmt.Sprintf("the server logs Unreasonable length = %d; it needs -Djute.maxbuffer=%[1]d", s.LongestValue)
	case b.Server.has(readsDigestSection) && digests && s.HasLastZxid && !s.HasDigest:
		return "it was written with digests off; the server needs -D" + keyDigest + "=false"
	case b.Server.has(readsLastZxid) && !digests && s.HasDigest && b.Server.enabled(keyLastZxid, true):
		return "it was written with digests on; the server needs -D" + keyDigest + "=true"
	}
	return ""
}

func (b *boot) readLogs(logs []*survey.Log) {
	start := b.reached
	first := slices.IndexFunc(logs, func(log *survey.Log) bool { return log.Zxid > start })
	if first < 0 {
		first = len(logs)
	}
	var applied survey.Ranges
	for _, log := range logs[max(first-1, 0):] {
		runs, stop := b.readLog(log)
		for _, run := range runs {
			if len(b.parts) == 0 && run.Last <= start {
				continue
			}
			if len(b.parts) > 0 && run.First > b.reached+1 && run.First.Epoch() <= b.reached.Epoch() && b.Server.has(refusesGaps) {
				b.failAt(log, run.Offset, "Committed proposal cached out of order: %s is not the next proposal of %s", run.First, b.reached)
				return
			}
			b.parts, b.reached = append(b.parts, run.Part()), max(b.reached, run.Last)
			applied = append(applied, survey.Range{From: run.First, To: run.Last})
		}
		if stop != nil {
			stop()
			return
		}
	}
	b.findLosses(start, applied.Merge())
}

// readLog returns the runs that the server gets from a log, and a function that
// records its failure if it fails there.
func (b *boot) readLog(log *survey.Log) (runs []*survey.Run, fail func()) {
	failure := func(offset int64, message string, values ...any) func() {
		return func() { b.failAt(log, offset, message, values...) }
	}
	for _, segment := range log.Segments {
		if run := segment.Run; run != nil {
			if marks := log.Oversized; marks.Count > 0 && marks.Offset < run.End {
				return runs, failure(marks.Offset, "Unreasonable length = %d", marks.Length)
			}
			if marks := log.Modern; marks.Count > 0 && marks.Offset < run.End && !b.Server.has(knowsModernTypes) {
				return runs, failure(marks.Offset, "%s", b.unsupported(marks.Type))
			}
			runs = append(runs, run)
		} else if message, goesOn := b.reaction(segment.Fault); message != "" {
			return runs, failure(segment.Fault.Offset, "%s", message)
		} else if !goesOn {
			break
		}
	}
	return runs, nil
}

// reaction returns what the server fails with at a fault. Otherwise it silently
// drops the rest of the file, unless it does not notice the fault at all.
func (b *boot) reaction(f *survey.Fault) (failure string, goesOn bool) {
	badMagic := func(magic int32) string {
		return fmt.Sprintf("Transaction log: %s has invalid magic number %d != 1514884167", f.Log.Path, magic)
	}
	switch {
	case f.Err != nil:
		return "Input/output error", false
	case f.Kind == format.EmptyLog && f.Log.Size < format.HeaderSize:
		return "java.io.EOFException", false
	case f.Kind == format.EmptyLog, f.Kind == format.BadHeader:
		return badMagic(f.Declared), false
	case f.Kind == format.UnsupportedFormat && f.Length == 0:
		return "Transaction log: " + f.Log.Path + " has invalid magic number", false
	case f.Kind == format.UnsupportedFormat:
		return "", true
	case f.Offset+format.Overhead-1 > f.Log.Size:
		return "", false
	case f.Declared < -1 || int(f.Declared) > b.Server.limit:
		return fmt.Sprintf("Unreasonable length = %d", f.Declared), false
	case f.Declared == -1:
		return "java.lang.NullPointerException", false
	case f.Opaque:
		return b.unsupported(f.Type), false
	case f.InnerLength < -1 || int(f.InnerLength) > b.Server.limit:
		return fmt.Sprintf("Unreasonable length = %d", f.InnerLength), false
	case f.Terminated && f.Kind != format.BadRecord:
		return "CRC check failed", false
	}
	return "", false
}

func (b *boot) unsupported(t txn.Type) string {
	if b.Server.has(formatsTypeError) {
		return fmt.Sprintf("Unsupported Txn with type=%d", t)
	}
	return fmt.Sprintf("Unsupported Txn with type=%%d%d", t)
}

// findLosses lists what is known to have existed after start and was not applied.
func (b *boot) findLosses(start txn.Zxid, applied survey.Ranges) {
	var existed survey.Ranges
	for _, seam := range b.Survey.Seams {
		if seam.UpTo != 0 && !seam.Disorder && !seam.Opaque {
			existed = append(existed, seam.Lost())
		}
		if seam.Next != nil {
			existed = append(existed, survey.Range{From: seam.Next.First, To: seam.Next.Last})
		}
	}
	for _, stray := range b.Survey.StrayLogs {
		for _, segment := range stray.Segments {
			if run, f := segment.Run, segment.Fault; run != nil {
				existed = append(existed, survey.Range{From: run.First, To: run.Last})
			} else if f.Lossy() && f.LastGood != 0 {
				existed = append(existed, survey.Range{From: f.LastGood + 1, To: f.LastGood + 1})
			}
		}
	}
	b.verdict.Lost = existed.Merge().Without(append(applied, survey.Range{To: start}).Merge())
	if len(b.verdict.Lost) > 0 && !b.failed() {
		b.verdict.Outcome = LosesData
	}
}

// epochFailure returns the file that stops an ensemble member whose data ends at
// a zxid, and its message. A member makes a missing file from that zxid.
func epochFailure(dir *datadir.Dir, server *Server, last txn.Zxid) (path, failure string) {
	if len(dir.Epochs) == 0 {
		return "", ""
	}
	values := map[string]int64{datadir.CurrentEpoch: int64(last.Epoch()), datadir.AcceptedEpoch: int64(last.Epoch())}
	for _, name := range []string{datadir.CurrentEpoch, datadir.AcceptedEpoch} {
		path = dir.Home(datadir.Snapshot, name)
		if file := dir.Epoch(name); file != nil && !file.Valid {
			return path, fmt.Sprintf("Found %s in %s", cmp.Or(file.Text, "null"), path)
		} else if file != nil {
			values[name] = file.Value
		}
		if current := values[datadir.CurrentEpoch]; current < int64(last.Epoch()) {
			// The member died while it replaced the file, and will finish that.
			adopted := dir.PendingEpoch(name)
			if adopted < int64(last.Epoch()) || !server.has(adoptsEpochTemp) {
				return path, fmt.Sprintf("The current epoch, %x, is older than the last zxid, %d", current, uint64(last))
			}
			values[datadir.CurrentEpoch] = adopted
		}
	}
	if accepted, current := values[datadir.AcceptedEpoch], values[datadir.CurrentEpoch]; accepted < current {
		return path, fmt.Sprintf("The accepted epoch, %x is less than the current epoch, %x", accepted, current)
	}
	return "", ""
}
