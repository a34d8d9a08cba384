package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/zklog/zklog/internal/cli"
	"github.com/zklog/zklog/internal/verify"
	"github.com/zklog/zklog/internal/zktest"
	"github.com/zklog/zklog/pkg/txn"
)

// TestMain puts this program on the PATH as zklog, with a fixed clock and a
// terminal of 100 columns, for the tests that need a process.
func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"zklog": func() {
		env := cli.Process("0.1.0")
		env.Now, env.Zone = func() time.Time { return time.Date(2027, 1, 2, 18, 0, 0, 0, time.UTC) }, time.UTC
		env.Width = func(w io.Writer) int {
			if w == env.Stdout {
				return 100
			}
			return 0
		}
		os.Exit(cli.Run(context.Background(), env, os.Args[1:]))
	}})
}

// command is one run of zklog within this process.
type command struct {
	ctx    context.Context
	stdin  string
	stdout io.Writer
	width  int
	env    map[string]string
}

type outcome struct {
	code           int
	stdout, stderr string
}

func (c command) run(args ...string) outcome {
	var stdout, stderr bytes.Buffer
	env := cli.Env{
		Stdin: strings.NewReader(c.stdin), Stdout: &stdout, Stderr: &stderr, Now: time.Now, Zone: time.UTC,
		Getenv: func(key string) string { return c.env[key] },
		Width: func(w io.Writer) int {
			if w == &stdout {
				return c.width
			}
			return 0
		},
		Interruptible: func(ctx context.Context) (context.Context, context.CancelFunc) { return ctx, func() {} },
	}
	if c.stdout != nil {
		env.Stdout = c.stdout
	}
	if c.ctx == nil {
		c.ctx = context.Background()
	}
	code := cli.Run(c.ctx, env, args)
	return outcome{code, stdout.String(), stderr.String()}
}

// expect runs zklog and requires an exit code.
func (c command) expect(t zktest.T, code int, args ...string) outcome {
	t.Helper()
	got := c.run(args...)
	if got.code != code {
		t.Fatalf("zklog %s exited %d, not %d:\n%s%s", strings.Join(args, " "), got.code, code, got.stdout, got.stderr)
	}
	return got
}

// zklog returns the output of a run that must succeed.
func zklog(t zktest.T, args ...string) string {
	t.Helper()
	return command{}.expect(t, 0, args...).stdout
}

func parse[T any](t zktest.T, lines string) (values []T) {
	t.Helper()
	for line := range strings.Lines(lines) {
		var value T
		zktest.Must(t, json.Unmarshal([]byte(line), &value))
		values = append(values, value)
	}
	return values
}

// planned is what the commands that change a directory print.
type planned struct {
	Steps    []struct{ Action, Path string }
	LostTxns int      `json:"lost_txns"`
	LastZxid txn.Zxid `json:"last_zxid"`
}

func check(t zktest.T, dir string, flags ...string) verify.Report {
	t.Helper()
	got := command{}.run(append([]string{"verify", dir, "--json"}, flags...)...)
	if got.code > 1 {
		t.Fatalf("verify exited %d: %s", got.code, got.stderr)
	}
	return parse[verify.Report](t, got.stdout)[0]
}

func lastZxid(t zktest.T, dir string) txn.Zxid {
	t.Helper()
	zxid, err := txn.ParseZxid(zklog(t, "last-zxid", dir))
	zktest.Must(t, err)
	return zxid
}

// copyOf returns a scratch copy of a set in testdata.
func copyOf(t *testing.T, set string) string {
	t.Helper()
	return zktest.Copy(t, zktest.Data(set), filepath.Join(t.TempDir(), "data"))
}

func same[T any](t zktest.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("%s (-want +got):\n%.3000s", what, diff)
	}
}

func contains(t zktest.T, text, want string) {
	t.Helper()
	if !strings.Contains(text, want) {
		t.Fatalf("no %q in:\n%.6000s", want, text)
	}
}

// unchanged returns a function that requires the same files and bytes as now.
func unchanged(t zktest.T, dir string) func(when string) {
	t.Helper()
	before := zktest.Digests(t, dir)
	return func(when string) {
		t.Helper()
		if now := zktest.Digests(t, dir); !maps.Equal(now, before) {
			t.Fatalf("the files differ %s: had %v, have %v", when, slices.Sorted(maps.Keys(before)), slices.Sorted(maps.Keys(now)))
		}
	}
}

// userLines leaves out what servers rewrite outside any transaction.
func userLines(tree string) []string {
	return slices.DeleteFunc(slices.Collect(strings.Lines(tree)), func(line string) bool { return strings.Contains(line, `"path":"/zookeeper`) })
}
