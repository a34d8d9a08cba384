package e2e

import (
	"compress/gzip"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/zklog/zklog/internal/verify"
	"github.com/zklog/zklog/internal/zktest"
)

var healthySets = []string{
	"demo", "upgraded", "v3.9", "v3.8-gz", "v3.8-snappy", "v3.8-fuzzy", "v3.8-fuzzy-acl", "v3.8-purged",
	"ensemble/1", "ensemble/3", "ensemble-paused/1", "ensemble-paused/3",
}

// objects returns JSON lines in a form that does not depend on order or escapes.
func objects(t *testing.T, lines []string, drop ...string) (all []string) {
	t.Helper()
	for _, object := range parse[map[string]any](t, strings.Join(lines, "")) {
		ops, _ := object["ops"].([]any)
		for _, key := range drop {
			delete(object, key)
			for _, op := range ops {
				delete(op.(map[string]any), key)
			}
		}
		canonical, err := json.Marshal(object)
		zktest.Must(t, err)
		all = append(all, string(canonical))
	}
	return all
}

func TestDumpEqualsZooKeepersOwnTools(t *testing.T) {
	for _, set := range []string{"demo", "v3.3", "v3.4-ephemerals", "upgraded"} {
		expected := zktest.Data(set + "/expected")
		got := slices.Collect(strings.Lines(zklog(t, "dump", zktest.Data(set), "--json")))
		want := slices.Collect(strings.Lines(string(zktest.Read(t, expected+"/txns.jsonl"))))
		same(t, set, objects(t, got, "file", "offset", "error"), objects(t, want))
		logs, _ := filepath.Glob(zktest.Data(set + "/version-2/log.*"))
		for _, log := range logs {
			for _, form := range []string{"logformatter", "toolkit"} {
				same(t, log, zklog(t, "dump", log, "--format", form), string(zktest.Read(t, filepath.Join(expected, filepath.Base(log)+"."+form+".txt"))))
			}
		}
	}
}

func TestHealthySetsGiveTheServersTree(t *testing.T) {
	for _, set := range healthySets {
		report := check(t, zktest.Data(set), "--strict")
		if !report.OK || report.Startup.Outcome != verify.Starts || *report.Startup.Zxid != lastZxid(t, zktest.Data(set)) {
			t.Errorf("%s: %+v", set, report)
		}
		want := userLines(string(zktest.Read(t, zktest.Data(set+"/expected/tree.jsonl"))))
		same(t, set, objects(t, userLines(zklog(t, "tree", zktest.Data(set), "--json"))), objects(t, want))
		contains(t, zklog(t, "repair", copyOf(t, set)), "Nothing to repair")
	}
}

// Whatever snapshot a state starts from, it must equal a replay of the logs alone.
func TestEveryPointIsExact(t *testing.T) {
	for _, set := range []string{"demo", "v3.8-fuzzy", "v3.8-fuzzy-acl", "upgraded", "ensemble/1"} {
		logsOnly := copyOf(t, set)
		snapshots, _ := filepath.Glob(logsOnly + "/version-2/snapshot.*")
		for _, path := range snapshots {
			zktest.Must(t, os.Remove(path))
		}
		records := parse[struct{ Zxid string }](t, zklog(t, "dump", logsOnly, "--json"))
		for i := 1; i < len(records); i += 1 + len(records)/60 {
			want := userLines(zklog(t, "tree", logsOnly, "--json", "--at", records[i-1].Zxid))
			same(t, set+" at "+records[i-1].Zxid, userLines(zklog(t, "tree", zktest.Data(set), "--json", "--at", records[i-1].Zxid)), want)
			same(t, set+" before "+records[i].Zxid, userLines(zklog(t, "tree", zktest.Data(set), "--json", "--before", records[i].Zxid)), want)
		}
	}
}

func TestTruncateKeepsExactlyTheHistory(t *testing.T) {
	for _, set := range []string{"demo", "v3.8-fuzzy", "v3.8-fuzzy-acl", "upgraded", "ensemble/1", "v3.8-gz"} {
		dir := copyOf(t, set)
		isBack, lines := unchanged(t, dir), slices.Collect(strings.Lines(zklog(t, "dump", dir, "--json")))
		for i := 0; i < len(lines)-1; i += 1 + len(lines)/14 {
			zxid := parse[struct{ Zxid string }](t, lines[i])[0].Zxid
			want := userLines(zklog(t, "tree", dir, "--json", "--at", zxid))
			result := parse[planned](t, zklog(t, "truncate", dir, "--zxid", zxid, "--json"))[0]
			same(t, "lost", result.LostTxns, len(lines)-i-1)
			same(t, "kept", zklog(t, "dump", dir, "--json"), strings.Join(lines[:i+1], ""))
			same(t, set+" at "+zxid, userLines(zklog(t, "tree", dir, "--json")), want)
			if report := check(t, dir); !report.OK || report.Startup.Zxid.String() != zxid {
				t.Fatalf("%s at %s: %+v", set, zxid, report)
			}
			zklog(t, "undo", dir)
			isBack("after undo")
		}
	}
}

func TestAppendReproducesEveryFrame(t *testing.T) {
	for _, set := range []string{"demo", "v3.3", "ensemble/3"} {
		lines, copied := zklog(t, "dump", zktest.Data(set), "--json"), t.TempDir()
		// As a Windows editor would save them.
		command{stdin: "\ufeff" + strings.ReplaceAll(lines, "\n", "\r\n\r\n")}.expect(t, 0, "append", copied, "--allow-gap", "--prealloc", "16KB", "--snap-count", "100")
		same(t, set, frames(t, copied), frames(t, zktest.Data(set)))
	}
}

func TestEveryWayOfReadingAgrees(t *testing.T) {
	dir, scratch := t.TempDir(), t.TempDir()
	var requests strings.Builder
	for i := range 6000 {
		line, _ := json.Marshal(map[string]any{"op": "create", "path": "/n-", "sequential": true, "data": strings.Repeat("x", i*i%700)})
		requests.Write(append(line, '\n'))
	}
	command{stdin: requests.String()}.expect(t, 0, "append", dir, "--prealloc", "1MB")
	log := filepath.Join(dir, "version-2", "log.1")
	packed, err := os.Create(filepath.Join(scratch, "backup"))
	zktest.Must(t, err)
	zipper := gzip.NewWriter(packed)
	_, err = zipper.Write(zktest.Read(t, log))
	zktest.Must(t, errors.Join(err, zipper.Close(), packed.Close()))

	want := zklog(t, "dump", dir)
	same(t, "lines", strings.Count(want, "\n"), 6002)
	same(t, "gzip", zklog(t, "dump", packed.Name()), want)
	same(t, "stdin", command{stdin: string(zktest.Read(t, log))}.expect(t, 0, "dump", "-").stdout, want)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for _, cores := range []int{1, 8} {
		runtime.GOMAXPROCS(cores)
		same(t, "cores", zklog(t, "dump", dir), want)
	}
}

func TestTerminalGetsNoControlCodes(t *testing.T) {
	dir := zktest.Data("demo")
	for _, args := range [][]string{
		{"dump"}, {"dump", "--json"}, {"dump", "--format", "toolkit"}, {"dump", "--format", "logformatter"}, {"tree"}, {"tree", "--json"},
		{"get", "/app/odd/all-bytes"}, {"stats", "--top", "200"}, {"sessions"}, {"diff", "--from", "0x1"}, {"get", "/no\x1b[2Jsuch"},
	} {
		got := command{width: 80}.run(append([]string{args[0], dir, "--color", "never"}, args[1:]...)...)
		all := got.stdout + got.stderr
		if i := strings.IndexFunc(all, func(r rune) bool { return r != '\n' && r != '\t' && (r < ' ' || r >= 0x7f && r < 0xa0) }); i >= 0 || len(all) < 20 {
			t.Errorf("%q prints %q", args, all[max(i-20, 0):min(i+20, len(all))])
		}
	}
}

func TestReportsFitEightyColumns(t *testing.T) {
	for _, args := range [][]string{{"info"}, {"stats"}, {"verify"}, {"sessions"}} {
		for line := range strings.Lines(command{width: 80}.expect(t, 0, append(args, zktest.Data("ensemble/3"), "--color", "never")...).stdout) {
			if len([]rune(line)) > 81 {
				t.Errorf("%s prints %q", args, line)
			}
		}
	}
}
