package snapshot_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/zklog/zklog/pkg/snapshot"
	"github.com/zklog/zklog/pkg/txn"
)

// recorded returns the smallest snapshot of a set that a real server wrote.
func recorded(t testing.TB, set string) []byte {
	paths, _ := filepath.Glob("../../testdata/" + set + "/version-2/snapshot.0*")
	content, err := os.ReadFile(paths[0])
	if err != nil {
		t.Fatal(err)
	}
	return content
}

func check(content []byte) error { return snapshot.NewReader(bytes.NewReader(content)).Skip() }

func isDamage(err error) bool {
	_, is := errors.AsType[*snapshot.Damage](err)
	return is
}

func TestNodesSurviveARoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		tables := &snapshot.Tables{Sessions: []snapshot.Session{{ID: 7, Timeout: 9}}, ACLs: map[int64]txn.ACL{3: txn.WorldACL(1)}}
		nodes := []*snapshot.Node{{Path: []byte{}}}
		for i, size := range rapid.SliceOfN(rapid.SampledFrom([]int{-1, 0, 1, 90, 300_000}), 0, 8).Draw(t, "sizes") {
			n := &snapshot.Node{Path: fmt.Appendf(nil, "/n%d", i), ACLID: 3, Stat: rapid.Make[snapshot.Stat]().Draw(t, "stat")}
			if nodes = append(nodes, n); size >= 0 {
				n.Data = bytes.Repeat([]byte{byte(i)}, size)
			}
		}
		var file bytes.Buffer
		if err := snapshot.Write(&file, tables, slices.Values(nodes)); err != nil {
			t.Fatal(err)
		}
		r := snapshot.NewReader(&file)
		for _, want := range nodes {
			got, err := r.Next()
			if err != nil || got.Stat != want.Stat || !bytes.Equal(got.Path, want.Path) || !bytes.Equal(got.Data, want.Data) || (got.Data == nil) != (want.Data == nil) {
				t.Fatalf("%s comes back otherwise: %v", want.Path, err)
			}
		}
		if got, _ := r.Tables(); r.Skip() != nil || !cmp.Equal(got, tables) {
			t.Fatalf("the tables are %+v, and the seal gives %v", got, r.Skip())
		}
	})
}

func TestEveryFlipAndCutIsDamage(t *testing.T) {
	whole := recorded(t, "v3.9")
	for i := range whole {
		flipped := bytes.Clone(whole)
		if flipped[i] ^= 1 << (i % 8); !isDamage(check(flipped)) {
			t.Errorf("a flip at %d passes", i)
		}
		// Cut right behind a seal, it is what an older release writes.
		if left := len(whole) - i; isDamage(check(whole[:i])) == (left == 21 || left == 54) {
			t.Errorf("a cut at %d gives %v", i, check(whole[:i]))
		}
	}
}

func TestASourceThatFailsWithAWrappedEOFIsNotSound(t *testing.T) {
	source := io.MultiReader(bytes.NewReader(recorded(t, "demo")[:100]), iotest.ErrReader(fmt.Errorf("connection lost: %w", io.EOF)))
	if err := snapshot.NewReader(source).Skip(); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("got %v", err)
	}
}

func TestHugeClaimsTakeLittleMemory(t *testing.T) {
	const header, none = "ZKSN\x00\x00\x00\x02\xff\xff\xff\xff\xff\xff\xff\xff", "\x00\x00\x00\x00"
	var bomb bytes.Buffer
	zipper, _ := gzip.NewWriterLevel(&bomb, gzip.BestSpeed)
	_, err := io.Copy(zipper, io.MultiReader(bytes.NewBufferString(header), bytes.NewReader(make([]byte, 32<<20))))
	if err := errors.Join(err, zipper.Close()); err != nil {
		t.Fatal(err)
	}
	for name, content := range map[string]string{
		"sessions":     header + "\x7f\xff\xff\xff",
		"ACLs":         header + none + "\x7f\xff\xff\xff",
		"path":         header + none + none + "\x7f\xff\xff\xff",
		"data":         header + none + none + none + "\x03\xff\xff\xff",
		"no path":      header + none + none + strings.Repeat(none, 19) + strings.Repeat("\x02", 8<<20),
		"gzip bomb":    bomb.String(),
		"snappy block": "\x82SNAPPY\x00" + none + none + "\x00\x00\x00\x06\xff\xff\xff\xff\x07\x00",
	} {
		var before, after runtime.MemStats
		file := []byte(content)
		runtime.ReadMemStats(&before)
		err := check(file)
		if runtime.ReadMemStats(&after); !isDamage(err) || after.TotalAlloc-before.TotalAlloc > 4<<20 {
			t.Errorf("%s: %v, after %d bytes", name, err, after.TotalAlloc-before.TotalAlloc)
		}
	}
}

func fuzz(f *testing.F, sets ...string) {
	for _, set := range sets {
		f.Add(recorded(f, set))
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		if err := check(content); err != nil && !isDamage(err) {
			t.Fatalf("%v is no Damage", err)
		}
	})
}

func FuzzSnapshot(f *testing.F) { fuzz(f, "v3.9", "demo", "v3.8-gz") }

func FuzzSnappy(f *testing.F) { fuzz(f, "v3.8-snappy") }

func Example() {
	file, _ := os.Open("../../testdata/demo/version-2/snapshot.47")
	defer file.Close()
	r := snapshot.NewReader(file)
	for {
		node, err := r.Next()
		if err != nil {
			fmt.Println("the seals hold:", errors.Is(err, io.EOF))
			break
		} else if string(node.Path) == "/app/config" {
			fmt.Printf("%s since %s\n", node.Data, node.Mzxid)
		}
	}
	summary := r.Summary()
	fmt.Println(summary.Nodes, "nodes, fuzzy up to", summary.Reach(0x47))
	// Output:
	// a=3 since 0x5
	// the seals hold: true
	// 61 nodes, fuzzy up to 0x48
}
