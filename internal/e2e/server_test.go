package e2e

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/zklog/zklog/internal/verify"
	"github.com/zklog/zklog/internal/zktest"
	"github.com/zklog/zklog/pkg/datadir"
)

func TestTreeEqualsWhatAClientReads(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	server := zktest.Start(t, dir, append(steady, "snapCount=400", "snapshot.compression.method=snappy")...)
	done := make(chan struct{})
	go func() {
		defer close(done)
		workload(t, server, 1, 600)
	}()
	for running := true; running; {
		select {
		case <-done:
			running = false
		default:
			if report := check(t, dir, "--strict"); !report.OK {
				t.Errorf("a false alarm beside a live server: %+v", report)
			}
		}
	}
	want := served(t, server, "/")
	for _, args := range [][]string{{"roll"}, {"repair"}, {"purge"}, {"truncate", "--zxid", "0x1"}, {"append", "create", "/x"}, {"undo"}} {
		contains(t, command{}.expect(t, 3, slices.Insert(args, 1, dir)...).stderr, "stop the server")
	}
	server.Kill()
	files, err := datadir.Open(datadir.Options{}, dir)
	if zktest.Must(t, err); len(files.Snapshots) < 4 || len(want) < 50 {
		t.Fatalf("the workload left only %d snapshots and %d nodes", len(files.Snapshots), len(want))
	}
	for _, start := range slices.Backward(files.Snapshots) {
		same(t, "the tree from "+start.Name(), shown(t, dir), want)
		zktest.Must(t, os.Remove(start.Path))
	}
}

func TestServerStartsOnWhatZklogWrites(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	command{stdin: `{"op":"createSession","session":"0x100000000000001","timeout_ms":200000}
{"op":"create","path":"/a","data":"one"}
{"op":"create","path":"/a/né-","sequential":true,"ephemeral":true,"session":"0x100000000000001"}
{"op":"createContainer","path":"/box","data_base64":"/wA="}
{"op":"createTTL","path":"/brief","ttl_ms":86400000}
{"op":"setACL","path":"/a","acl":[{"scheme":"ip","id":"127.0.0.1","perms":31}]}
{"op":"multi","ops":[{"op":"check","path":"/a","version":0},{"op":"create2","path":"/b"},{"op":"setData","path":"/b","data":""}]}
`}.expect(t, 0, "append", dir)
	zklog(t, "roll", dir)
	zklog(t, "append", dir, "set", "/a", "two")
	zklog(t, "append", dir, "delete", "/b")
	want := shown(t, dir)
	same(t, "nodes", len(want), 5)
	server := requireServes(t, dir, want)
	workload(t, server, 2, 30)
	server.Kill()

	// The server has written a snapshot at 0x9, which must not bring /b's deletion back.
	zklog(t, "truncate", dir, "--zxid", "0x8")
	zklog(t, "append", dir, "create", "/c", "after")
	same(t, "/b", zklog(t, "get", dir, "/b")+zklog(t, "get", dir, "/c"), "after")
	requireServes(t, dir, shown(t, dir)).Kill()
	contains(t, command{}.expect(t, 3, "undo", dir).stderr, "--out")
}

// For each kind of damage: the verdict is what the server then does, and the
// server serves the true state after a repair.
func TestVerdictAndRepairOnARealServer(t *testing.T) {
	zktest.Require(t)
	all, pristine := sites(t, zktest.Data("demo")), zktest.Data("demo")
	places := map[string]int{"": len(all) - 20, " in the log before": 0xed - 1, " at the end": len(all) - 1}
	for _, kind := range slices.Sorted(maps.Keys(harms)) {
		for place, index := range places {
			if kind == "old epoch" || place != "" && !slices.Contains([]string{"changed byte", "no end mark", "cut in a record", "lost log", "emptied log"}, kind) {
				continue
			}
			t.Run(kind+place, func(t *testing.T) {
				t.Parallel()
				dir, version := copyOf(t, "demo"), "--server-version="+zktest.Version
				harms[kind](t, filepath.Join(dir, "version-2"), all[index])
				verdict := check(t, dir, version).Startup
				server := zktest.New(t, zktest.Copy(t, dir, t.TempDir()), steady...)
				server.Launch()
				zxid, serves := server.Await()
				if server.Kill(); verdict.Outcome == verify.Fails && !serves {
					contains(t, server.Output(), strings.ReplaceAll(verdict.Error, dir, server.DataDir))
				} else if !serves || verdict.Zxid == nil || *verdict.Zxid != zxid {
					t.Fatalf("the verdict is %+v, but the server (serving: %t) is at %s:\n%s", verdict, serves, zxid, server.Output())
				}
				if (command{}).run("repair", dir, "--snap-dir", dir, version).code != 0 {
					zklog(t, "repair", dir, version, []string{"--allow-loss", "--from=" + pristine}[len(kind)%2])
				}
				requireServes(t, dir, shown(t, pristine, "--at", lastZxid(t, dir).String()))
			})
		}
	}
}

func TestVerdictOnLayoutsAndSettings(t *testing.T) {
	zktest.Require(t)
	for name, prepare := range map[string]func(t *testing.T) (dir string){
		"misplaced": func(t *testing.T) string {
			dir := copyOf(t, "v3.8-split")
			zktest.Must(t, os.Rename(dir+"/data/version-2/snapshot.10d", dir+"/datalog/version-2/snapshot.10d"))
			return dir + "/data"
		},
		"oversized": func(t *testing.T) string {
			dir := copyOf(t, "demo")
			zklog(t, "append", dir, "create", "/huge", strings.Repeat("x", 3<<20), "-D", "jute.maxbuffer=4000000")
			return dir
		},
		"all snapshots bad": func(t *testing.T) string {
			dir := copyOf(t, "v3.8-gz")
			for salt := range 9 {
				harms["cut snapshot"](t, dir+"/version-2", site{Salt: salt})
			}
			return dir
		},
		"old current epoch": func(t *testing.T) string {
			dir := copyOf(t, "ensemble/1")
			harms["old epoch"](t, dir+"/version-2", site{Salt: 0})
			return dir
		},
		"old accepted epoch": func(t *testing.T) string {
			dir := copyOf(t, "ensemble/1")
			harms["old epoch"](t, dir+"/version-2", site{Salt: 3})
			return dir
		},
		"empty epoch": func(t *testing.T) string {
			dir := copyOf(t, "ensemble/1")
			harms["old epoch"](t, dir+"/version-2", site{Salt: 4})
			return dir
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir, settings := prepare(t), []string(nil)
			if name == "misplaced" {
				settings = []string{"dataLogDir=" + dir + "log"}
			}
			config := filepath.Join(t.TempDir(), "zoo.cfg")
			zktest.Write(t, config, fmt.Appendf(nil, "dataDir=%s\n%s\n", dir, strings.Join(settings, "\n")))
			server := zktest.New(t, dir, settings...)
			if strings.Contains(name, "epoch") {
				server = zktest.NewEnsemble(t, []string{dir})[0]
			}
			verdict := check(t, config, "--server-version", zktest.Version).Startup
			server.Launch()
			if _, serves := server.Await(); serves || verdict.Outcome != verify.Fails {
				t.Fatalf("the verdict is %+v, and the server serves: %t", verdict, serves)
			}
			if contains(t, server.Output(), verdict.Error); name == "oversized" {
				contains(t, command{}.expect(t, 3, "repair", config, "--allow-loss").stderr, "No repair fits")
				server = zktest.New(t, dir, "-Djute.maxbuffer="+strings.TrimPrefix(verdict.Error, "Unreasonable length = "))
			} else {
				zklog(t, "repair", config, "--server-version", zktest.Version)
			}
			if want := lastZxid(t, config); server.Restart() < want {
				t.Fatalf("the server does not reach %s", want)
			}
		})
	}
}
