package e2e

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/go-zookeeper/zk"

	"github.com/zklog/zklog/internal/zktest"
	"github.com/zklog/zklog/pkg/txn"
)

func create(t *testing.T, conn *zk.Conn, path, data string, flags int32, acl []zk.ACL) {
	t.Helper()
	zktest.Eventually(t, path+" is created", func() bool {
		_, err := conn.Create(path, []byte(data), flags, acl)
		return err == nil || errors.Is(err, zk.ErrNodeExists)
	})
}

// transcript is output that one goroutine writes while another reads.
type transcript struct {
	mu   sync.Mutex
	text strings.Builder
}

func (tr *transcript) Write(p []byte) (int, error) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	return tr.text.Write(p)
}

func (tr *transcript) String() string {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	return tr.text.String()
}

// follow runs dump -f until the function returned is called.
func follow(args ...string) (*transcript, func() outcome) {
	ctx, cancel := context.WithCancel(context.Background())
	out, ended := new(transcript), make(chan outcome)
	go func() {
		ended <- command{ctx: ctx, stdout: out}.run(append([]string{"dump", "-f", "--json"}, args...)...)
	}()
	return out, func() outcome {
		cancel()
		return <-ended
	}
}

func (tr *transcript) await(t *testing.T, want string) {
	t.Helper()
	zktest.Eventually(t, want+" is printed", func() bool { return strings.Contains(tr.String(), want) })
}

func TestFollowThroughRollsAndARestart(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	server := zktest.Start(t, dir, "snapCount=100")
	out, stop := follow(dir)
	workload(t, server, 3, 100)
	server.Restart()
	create(t, server.Connect(), "/last", "", 0, open)
	out.await(t, `"/last"`)
	server.Kill()
	same(t, "how following ends", stop().code, 0)
	same(t, "what was followed", out.String(), zklog(t, "dump", dir, "--json"))
	if logs, _ := filepath.Glob(dir + "/version-2/log.*"); len(logs) < 4 {
		t.Fatalf("the log rolled only into %v", logs)
	}
}

func TestFollowWaitsForARecordAndNoticesTruncation(t *testing.T) {
	t.Parallel()
	dir, all := copyOf(t, "demo"), sites(t, zktest.Data("demo"))
	log, last := filepath.Join(dir, "version-2", "log.ee"), all[len(all)-1]
	whole := zktest.Read(t, log)
	zktest.Write(t, log, whole[:last.End-9])
	file, err := os.OpenFile(log, os.O_WRONLY, 0)
	zktest.Must(t, err)
	defer file.Close()
	out, stop := follow(dir, "--tail", "1")
	out.await(t, `"zxid":"0x124"`)
	_, err = file.WriteAt(whole, 0)
	zktest.Must(t, err)
	out.await(t, `"zxid":"0x125"`)
	zklog(t, "truncate", dir, "--zxid", "0x120")
	zklog(t, "append", dir, "create", "/instead")
	out.await(t, `"/instead"`)
	ended := stop()
	contains(t, ended.stderr, "truncated")
	same(t, "lines", strings.Count(out.String(), "\n"), 3)
	same(t, "exit code", ended.code, 0)
}

func TestRestoreMovesPastWhatClientsSaw(t *testing.T) {
	t.Parallel()
	dir, restored := t.TempDir(), filepath.Join(t.TempDir(), "new")
	server := zktest.Start(t, dir, steady...)
	conn := server.Connect()
	workload(t, server, 4, 100)
	want, point := served(t, server, "/"), lastZxid(t, dir)
	create(t, conn, "/mistake", "", 0, open)
	server.Kill()
	isAlone := unchanged(t, dir)
	zklog(t, "restore", dir, "--at", point.String(), "--epoch", "next", "--out", restored)
	isAlone("after a restore")
	command{}.expect(t, 3, "restore", dir, "--out", restored)

	zktest.Must(t, errors.Join(os.RemoveAll(dir+"/version-2"), os.Rename(restored+"/version-2", dir+"/version-2")))
	if zxid := server.Restart(); zxid < txn.NewZxid(1, 0) {
		t.Fatalf("the server starts at %s", zxid)
	}
	same(t, "the restored nodes", served(t, server, "/"), want)
	create(t, conn, "/by-the-old-client", "", 0, open)
	server.Kill()
	same(t, "ok", check(t, dir).OK, true)
}

func TestRestoreASubtreeThroughAServer(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	server := zktest.Start(t, dir, steady...)
	conn := server.Connect()
	zktest.Must(t, conn.AddAuth("digest", []byte(superUser)))
	paths := []string{"/top", "/top/brokers", "/top/brokers/kept", "/top/brokers/locked", "/top/brokers/locked/inner", "/top/brokers/alive"}
	for i, path := range paths {
		create(t, conn, path, path, map[int]int32{5: zk.FlagEphemeral}[i], [][]zk.ACL{open, open, open, zk.DigestACL(zk.PermRead, "u", "p"), open, open}[i])
	}
	_, err := conn.CreateContainer("/top/brokers/box", nil, zk.FlagContainer, open)
	zktest.Must(t, err)
	before, point := served(t, server, "/top"), lastZxid(t, dir)+1
	for _, n := range slices.Backward(before) {
		zktest.Must(t, conn.Delete(n.Path, -1))
	}
	args := []string{"restore", dir, "--server", server.Address, "--path", "/top/brokers", "--before", point.String()}
	contains(t, zklog(t, append(args, "--dry-run")...), "Would create 6 nodes")
	contains(t, command{}.expect(t, 2, args...).stderr, "never widens")
	_, err = conn.Set("/top/brokers/kept", []byte("newer"), -1)
	zktest.Must(t, err)
	contains(t, command{env: map[string]string{"ZKLOG_AUTH": superUser}}.expect(t, 0, args...).stdout, "Created 1 node")

	var want, got []string
	for _, n := range before {
		if n.Path == "/top/brokers/kept" {
			n.Data = []byte("newer")
		}
		if n.Stat.EphemeralOwner == 0 {
			want = append(want, fmt.Sprint(n.Path, n.Data == nil, string(n.Data), n.ACL))
		}
	}
	for _, n := range served(t, server, "/top") {
		got = append(got, fmt.Sprint(n.Path, n.Data == nil, string(n.Data), n.ACL))
	}
	same(t, "the subtree", got, want)
	contains(t, zklog(t, "tree", dir, "/top/brokers/box"), "container")
}

func TestDiffFindsTheMemberThatDiverged(t *testing.T) {
	t.Parallel()
	dirs := []string{t.TempDir(), t.TempDir(), t.TempDir()}
	members := zktest.NewEnsemble(t, dirs, "snapCount=200")
	start := func(members ...*zktest.Server) {
		for _, member := range members {
			member.Launch()
		}
		for _, member := range members {
			member.Await()
		}
	}
	start(members...)
	// The last member is to be stopped first, and must not take the epoch with it.
	if members[2].Leads() {
		slices.Reverse(members)
		slices.Reverse(dirs)
	}
	workload(t, members[0], 5, 100)
	create(t, members[0].Connect(), "/config", "agreed", 0, open)
	zktest.Eventually(t, "all have it", func() bool {
		return !slices.ContainsFunc(dirs, func(dir string) bool { return command{}.run("get", dir, "/config").code != 0 })
	})
	members[2].Kill()
	conn := members[0].Connect()
	create(t, conn, "/later", "", 0, open)
	create(t, members[1].Connect(), "/latest", "", 0, open)
	members[0].Kill()
	members[1].Kill()
	contains(t, zklog(t, append([]string{"diff"}, dirs...)...), "behind")

	command{}.expect(t, 3, "append", dirs[2], "set", "/config", "forked")
	zklog(t, "append", dirs[2], "set", "/config", "forked", "--ensemble")
	type line struct {
		Change, Path, Member string
		Zxid                 txn.Zxid
	}
	lines := parse[line](t, command{}.expect(t, 1, append([]string{"diff", "--json"}, dirs...)...).stdout)
	same(t, "the first line", lines[0], line{Change: "diverged", Zxid: lastZxid(t, dirs[2])})
	if !slices.Contains(lines, line{Change: "changed", Path: "/config", Member: dirs[2]}) {
		t.Fatalf("/config is not among %v", lines)
	}
	for row := range strings.Lines(command{}.run(append([]string{"diff"}, dirs...)...).stdout) {
		if strings.Contains(row, "THE ODD ONE") {
			contains(t, row, dirs[2])
			return
		}
	}
	t.Fatal("no member is named as the odd one")
}
