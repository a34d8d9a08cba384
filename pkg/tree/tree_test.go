package tree_test

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/zklog/zklog/pkg/snapshot"
	"github.com/zklog/zklog/pkg/tree"
	"github.com/zklog/zklog/pkg/txn"
)

func request(kind txn.Type, path string, data []byte) *txn.Txn {
	return &txn.Txn{Zxid: 1, Op: txn.Op{Type: kind, Path: []byte(path), Data: data, ACL: txn.WorldACL(31), Version: -1}}
}

func reloaded(t *testing.T, original *tree.Tree) *tree.Tree {
	var file bytes.Buffer
	err := original.WriteSnapshot(&file)
	loaded, loadErr := tree.Load(snapshot.NewReader(&file))
	if err != nil || loadErr != nil {
		t.Fatal(err, loadErr)
	}
	if changes := tree.Diff(original, loaded); len(changes) > 0 || loaded.Digest() != original.Digest() {
		t.Fatalf("%d nodes differ after a reload, and the digest is %d for %d", len(changes), loaded.Digest(), original.Digest())
	}
	return loaded
}

// Enough nodes and bytes for the table to grow, the arena to be compacted, and
// a snapshot to be hashed in parallel.
func TestRandomRequestsEqualAMap(t *testing.T) {
	random, subject, model := rand.New(rand.NewPCG(1, 2)), tree.New(), map[string]string{}
	for i := range 120_000 {
		path, size := fmt.Sprintf("/%s%d", []string{"n", "é"}[i%2], random.IntN(10_000)), random.IntN(40)
		if i > 50_000 && i < 60_000 {
			size *= 800
		}
		kind, data := []txn.Type{txn.Create, txn.Create, txn.SetData, txn.Delete}[random.IntN(4)], strings.Repeat(path[1:2], size)
		_, existed := model[path]
		record := request(kind, path, []byte(data))
		subject.Prefetch([]txn.Txn{*record})
		switch err := subject.Submit(record); {
		case (err == nil) != (existed != (kind == txn.Create)):
			t.Fatalf("%s %s gives %v", kind, path, err)
		case err == nil && kind == txn.Delete:
			delete(model, path)
		case err == nil:
			model[path] = data
		}
		if i%40_000 == 39_999 {
			subject = reloaded(t, subject)
		}
	}
	var paths []string
	for n, depth := range subject.Root().Walk(1) {
		if path := string(n.Path()); depth == 1 && path != tree.SystemRoot {
			if paths = append(paths, path); string(n.Data()) != model[path] {
				t.Fatalf("%s has the wrong data", path)
			}
		}
	}
	if !slices.Equal(paths, slices.Sorted(maps.Keys(model))) {
		t.Fatalf("the walk has %d paths for %d, or another order", len(paths), len(model))
	}
}

func TestADeepPathIsNotSpecial(t *testing.T) {
	subject := tree.New()
	for depth := 1; depth <= 3000; depth++ {
		if err := subject.Submit(request(txn.Create, strings.Repeat("/d", depth), []byte("x"))); err != nil {
			t.Fatal(err)
		}
	}
	subject = reloaded(t, subject)
	if size := subject.Root().Sizes()(subject.Root()); size != (tree.Size{Nodes: 3004, Bytes: 3000}) {
		t.Errorf("the size is %+v", size)
	}
	if !subject.Remove("/d") || subject.Len() != 4 {
		t.Errorf("%d nodes are left", subject.Len())
	}
}

func TestLoadTakesAnyOrderWithParentsFirst(t *testing.T) {
	for order, want := range map[string]error{"/a /b /a/x /b/y /a/x/z": nil, "/a/x /a": tree.ErrNoParent, "/a /b /a": tree.ErrNoParent} {
		var file bytes.Buffer
		var nodes []*snapshot.Node
		for path := range strings.SplitSeq(" "+order, " ") {
			nodes = append(nodes, &snapshot.Node{Path: []byte(path), ACLID: snapshot.OpenACLID})
		}
		err := snapshot.Write(&file, &snapshot.Tables{}, slices.Values(nodes))
		loaded, loadErr := tree.Load(snapshot.NewReader(&file))
		if err != nil || !errors.Is(loadErr, want) {
			t.Fatalf("%s: %v, %v", order, err, loadErr)
		} else if want == nil && reloaded(t, loaded).Len() != len(nodes)+2 {
			t.Errorf("%s gives %d nodes", order, loaded.Len())
		}
	}
}

func Example() {
	t := tree.New()
	fmt.Println("empty:", t.Digest())
	create := txn.Txn{Zxid: 1, Op: txn.Op{Type: txn.Create, Path: []byte("/job-"), Sequential: true, Data: []byte("x"), ACL: txn.WorldACL(31)}}
	if err := t.Submit(&create); err != nil {
		fmt.Println(err)
	}
	node, _ := t.Get(create.Path)
	fmt.Printf("%s = %s\n", node.Path(), node.Data())
	// Output:
	// empty: 1371985504
	// /job-0000000000 = x
}
