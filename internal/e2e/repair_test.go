package e2e

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/zklog/zklog/internal/verify"
	"github.com/zklog/zklog/internal/zktest"
	"github.com/zklog/zklog/pkg/datadir"
	"github.com/zklog/zklog/pkg/format"
	"github.com/zklog/zklog/pkg/txn"
)

// trial is a damaged copy of a set.
type trial struct {
	dir, pristine string
	last          txn.Zxid
	// visible is set if the files still show that the last transaction existed.
	visible bool
	// traceless is set for damage that can take the end of the logs and leave no sign.
	traceless bool
}

var (
	trials = flag.Int("repair.trials", 4, "damaged directories for each kind of damage")
	seed   = flag.Uint64("repair.seed", 1, "chooses the damage")
)

func damaged(t *testing.T, random *rand.Rand, kinds ...string) trial {
	sets := []string{"demo", "v3.8-fuzzy-acl", "ensemble/1", "v3.8-purged", "upgraded", "v3.8-gz"}
	set := sets[random.IntN(len(sets))]
	all := sites(t, zktest.Data(set))
	tr := trial{dir: copyOf(t, set), pristine: zktest.Data(set), last: all[len(all)-1].Zxid}
	for _, kind := range kinds {
		// The last records are those that a server needs, and so are hit most.
		at := all[len(all)-1-random.IntN([]int{3, 60, len(all)}[random.IntN(3)])]
		if random.IntN(6) == 0 {
			at = all[slices.IndexFunc(all, func(s site) bool { return s.Log == at.Log })]
		}
		tr.traceless = tr.traceless || slices.Contains([]string{"lost log", "record removed", "zeroed record", "zeroed block"}, kind)
		at.Salt = random.IntN(1000)
		t.Logf("%s: %s at %s in %s, salt %d", set, kind, at.Zxid, at.Log, at.Salt)
		harms[kind](t, filepath.Join(tr.dir, "version-2"), at)
	}
	tr.visible = strings.Contains(command{}.run("dump", tr.dir, "--json", "--from", tr.last.String()).stdout, `"zxid":"`+tr.last.String())
	return tr
}

// repair returns the zxid that a repair reports, or false if it is refused. It
// requires the true state there, and leaves the directory as it was.
func (tr trial) repair(t *testing.T, flags ...string) (txn.Zxid, bool) {
	isBack := unchanged(t, tr.dir)
	args := append([]string{"repair", tr.dir, "--snap-dir", tr.dir, "--json"}, flags...)
	dry := command{}.run(append(args, "--dry-run")...)
	isBack("after a dry run")
	got := command{}.expect(t, dry.code, args...)
	if t.Logf("%v: %s%s", flags, got.stdout, got.stderr); got.code == 3 {
		isBack("after a refusal")
		return 0, false
	} else if got.code != 0 {
		t.Fatalf("repair exited %d", got.code)
	}
	result, report := parse[planned](t, got.stdout)[0], check(t, tr.dir)
	if report.Startup.Outcome != verify.Starts || *report.Startup.Zxid != result.LastZxid || !report.OK && !slices.Contains(flags, "--if-needed") {
		t.Fatalf("after the repair: %+v %+v", report, report.Startup)
	}
	if result.LostTxns > 0 && !slices.Contains(flags, "--allow-loss") || tr.visible && result.LastZxid != tr.last && result.LostTxns == 0 {
		t.Fatalf("the repair ends at %s, and reports %d lost", result.LastZxid, result.LostTxns)
	}
	for _, view := range []string{"tree", "sessions"} {
		if report.Has(verify.StrayFile, verify.ZxidOrder) {
			break // only a server reads across those, and --if-needed leaves them where it starts
		}
		same(t, view, userLines(zklog(t, view, tr.dir, "--json")), userLines(zklog(t, view, tr.pristine, "--json", "--at", result.LastZxid.String())))
	}
	same(t, "steps of a second repair", len(parse[planned](t, zklog(t, args...))[0].Steps), 0)
	if len(result.Steps) > 0 {
		zklog(t, "undo", tr.dir)
	}
	isBack("after undo")
	return result.LastZxid, true
}

func (tr trial) repairEveryWay(t *testing.T) {
	report := check(t, tr.dir)
	_, lossless := tr.repair(t)
	if _, ok := tr.repair(t, "--if-needed"); !ok && report.Startup.Outcome == verify.Starts {
		t.Fatalf("--if-needed refuses a directory that starts")
	}
	if zxid, ok := tr.repair(t, "--from", tr.pristine); !ok || zxid != tr.last && !tr.traceless {
		t.Fatalf("an intact peer is not enough: the repair ends at %s", zxid)
	}
	if !lossless {
		if _, ok := tr.repair(t, "--allow-loss"); !ok && !strings.Contains(tr.pristine, "purged") {
			t.Fatalf("--allow-loss finds no sound state")
		}
	}
}

func TestRepairOfEachKindAndOfPairs(t *testing.T) {
	kinds := slices.Sorted(maps.Keys(harms))
	for i := range *trials * len(kinds) {
		random, chosen := rand.New(rand.NewPCG(*seed, uint64(i))), []string{kinds[i%len(kinds)]}
		if i/len(kinds)%2 == 1 {
			chosen = append(chosen, kinds[random.IntN(len(kinds))])
		}
		t.Run(fmt.Sprint(i, chosen), func(t *testing.T) {
			t.Parallel()
			damaged(t, random, chosen...).repairEveryWay(t)
		})
	}
}

// fuse is a context that ends its goroutine when it is asked once too often, as
// a crash would end the process between two steps.
type fuse struct {
	context.Context
	left   *atomic.Int64
	gently bool
}

func (f fuse) Err() error {
	if pcs := make([]uintptr, 1); runtime.Callers(2, pcs) == 1 {
		caller, _ := runtime.CallersFrames(pcs).Next()
		if !slices.ContainsFunc([]string{".commit", ".stage", ".revert", ".overwrite"}, func(name string) bool { return strings.HasSuffix(caller.Function, name) }) {
			return nil
		}
	}
	if f.left.Add(-1) >= 0 {
		return nil
	} else if !f.gently {
		runtime.Goexit()
	}
	return context.Canceled
}

// stopAfter runs zklog, and reports whether it was stopped after so many steps.
func stopAfter(steps int, gently bool, args ...string) bool {
	f, done := fuse{context.Background(), new(atomic.Int64), gently}, make(chan struct{})
	f.left.Store(int64(steps))
	go func() {
		defer close(done)
		command{ctx: f}.run(args...)
	}()
	<-done
	return f.left.Load() < 0
}

func TestUndoAfterAStopAtEveryStep(t *testing.T) {
	all := sites(t, zktest.Data("ensemble/1"))
	for name, c := range map[string]struct {
		kinds []string
		args  []string
	}{
		"truncate": {nil, []string{"truncate", "--zxid", "0x100000005"}},
		"in place": {[]string{"no end mark", "new empty log", "old epoch", "stray copy", "dirty padding"}, []string{"repair"}},
		"peer":     {[]string{"record removed", "renamed log", "cut snapshot"}, []string{"repair", "--from", zktest.Data("ensemble/2")}},
		"loss":     {[]string{"zeroed record", "no snapshots"}, []string{"repair", "--allow-loss"}},
	} {
		t.Run(name, func(t *testing.T) {
			dir := copyOf(t, "ensemble/1")
			for _, kind := range c.kinds {
				harms[kind](t, dir+"/version-2", all[len(all)-5])
			}
			args, isBack, steps := slices.Concat(c.args, []string{dir}), unchanged(t, dir), 0
			for ; stopAfter(steps, false, args...); steps++ {
				if name == "truncate" && !check(t, dir, "--quick").OK {
					t.Fatalf("a stop after %d steps leaves a hole", steps)
				}
				zklog(t, "undo", dir)
				isBack("after a crash and undo")
				stopAfter(steps, true, args...)
				isBack("after Ctrl-C")
			}
			for i := 0; stopAfter(i, false, "undo", dir); i++ {
				zklog(t, "undo", dir)
				isBack("after a crash in undo, and undo")
				zklog(t, args...)
			}
			if isBack("at the end"); steps < 4 {
				t.Fatalf("only %d steps were stopped at", steps)
			}
		})
	}
}

func TestAJournalOfVersion1IsUndone(t *testing.T) {
	dir := copyOf(t, "journal-v1")
	contains(t, zklog(t, "undo", dir+"/zoo.cfg"), "truncate")
	same(t, "before the truncate", frames(t, dir+"/zoo.cfg"), frames(t, zktest.Data("v3.8-split/zoo.cfg")))
	contains(t, zklog(t, "undo", dir+"/zoo.cfg"), "repair")
	var kinds []verify.Kind
	for _, finding := range check(t, dir+"/zoo.cfg", "--quick").Findings {
		kinds = append(kinds, finding.Kind)
	}
	same(t, "before the repair", kinds, []verify.Kind{"misplaced-files", "zxid-gap", "bad-eor"})
}

func TestALaterJournalIsRefused(t *testing.T) {
	dir := copyOf(t, "journal-v1")
	path := dir + "/datalog/version-2/zklog-undo/0002/journal.json"
	zktest.Write(t, path, []byte(strings.Replace(string(zktest.Read(t, path)), `"version": 1`, `"version": 2`, 1)))
	isAlone := unchanged(t, dir)
	contains(t, command{}.expect(t, 2, "undo", dir+"/zoo.cfg").stderr, "use a newer one")
	isAlone("after a refusal")
}

// Records with good checksums can still hold anything at all.
func TestWildRecordsNeverCauseAPanicOrALastingChange(t *testing.T) {
	for i := range 40 * *trials {
		random, dir := rand.New(rand.NewPCG(*seed, uint64(i))), t.TempDir()
		zxid := func() txn.Zxid {
			return []txn.Zxid{0, 1, 2, 3, 9, 1 << 32, 1<<32 + 1, 1<<63 - 1, 1<<64 - 1}[random.IntN(9)]
		}
		zktest.Write(t, dir+"/snapshot.0", zktest.Read(t, zktest.Data("demo/version-2/snapshot.0")))
		for range 1 + random.IntN(3) {
			log, record := format.Header{Version: format.Version}.Append(nil), txn.Txn{Zxid: zxid(), Time: int64(zxid())}
			name := datadir.Log.Name(record.Zxid%(1<<63)) + []string{"", "", "", ".bak"}[random.IntN(4)]
			for range random.IntN(5) {
				record.Type = []txn.Type{txn.Create, txn.Delete, txn.SetData, txn.SetACL, txn.CloseSession, txn.Multi, txn.Check}[random.IntN(7)]
				record.Path, record.HasDigest = [][]byte{nil, {}, []byte("/"), []byte("/a"), []byte("a/"), []byte("/zookeeper")}[random.IntN(6)], random.IntN(4) == 0
				if log = format.AppendFrame(log, record.Append(nil)); random.IntN(8) == 0 {
					log[len(log)-1-random.IntN(40)]++
				}
				if record.Zxid++; random.IntN(5) == 0 {
					record.Zxid = zxid()
				}
			}
			zktest.Write(t, filepath.Join(dir, name), log)
		}
		isBack := unchanged(t, dir)
		for _, line := range []string{
			"verify", "info", "dump", "dump --format toolkit", "dump --path /a --tail 2", "stats", "tree", "sessions", "last-zxid", "diff " + dir, "diff --from 1",
			"purge -n --keep 1", "restore -n --out " + dir + "/new", "truncate --zxid 0x2", "repair", "repair --allow-loss --restamp", "repair --from " + dir,
		} {
			args := append(strings.Fields(line), dir)
			if got := (command{}).run(args...); got.code > 1 && got.stderr == "" {
				t.Fatalf("case %d: %s exits %d without a word", i, line, got.code)
			} else if strings.Contains(got.stdout, "To take it back") {
				zklog(t, "undo", dir)
			}
			isBack(fmt.Sprintf("after %s in case %d", line, i))
		}
	}
}
