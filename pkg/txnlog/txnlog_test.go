package txnlog_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/zklog/zklog/pkg/datadir"
	"github.com/zklog/zklog/pkg/format"
	"github.com/zklog/zklog/pkg/txn"
	"github.com/zklog/zklog/pkg/txnlog"
)

func setData(zxid txn.Zxid, data []byte) []byte {
	return (&txn.Txn{Zxid: zxid, Op: txn.Op{Type: txn.SetData, Path: []byte("/a"), Data: data}}).Append(nil)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, path string) *datadir.Dir {
	dir, err := datadir.Open(datadir.Options{AllowEmpty: true}, path)
	must(t, err)
	return dir
}

func describe(r *txnlog.Record, damage *format.Damage) string {
	if damage != nil {
		return fmt.Sprint(damage.Kind, damage.Offset, damage.Length)
	}
	return fmt.Sprint(r.Zxid, r.Frame.Offset, len(r.Data))
}

// Values that are full of frames lead the workers' guesses astray.
func TestScanEqualsReadingInOrder(t *testing.T) {
	for seed := range uint64(12) {
		random, log := rand.New(rand.NewPCG(seed, 0)), format.Header{Version: format.Version}.Append(nil)
		for zxid := txn.Zxid(1); len(log) < 4<<20; zxid++ {
			inner := format.AppendFrame(nil, setData(1<<40, make([]byte, []int{10, 5000}[random.IntN(2)])))
			log = format.AppendFrame(log, setData(zxid, bytes.Repeat(inner, []int{0, 0, 0, 1, 9, 150}[random.IntN(6)])))
		}
		for range seed {
			clear(log[16+random.IntN(len(log)-400_000):][:1+random.IntN([]int{9, 300_000}[random.IntN(2)])])
		}
		path := filepath.Join(t.TempDir(), "log.1")
		must(t, os.WriteFile(path, append(log, make([]byte, 1<<20)...), 0o600))
		logs := open(t, path).Logs

		var want []string
		for it := txnlog.Read(logs, 0); ; {
			record, err := it.Next()
			damage, _ := errors.AsType[*format.Damage](err)
			if err != nil && damage == nil {
				break
			}
			want = append(want, describe(record, damage))
		}
		for _, workers := range []int{1, 5} {
			var got []string
			must(t, txnlog.Scanner[struct{}]{Workers: workers, Emit: func(b *txnlog.Batch, _ *struct{}) error {
				for record, damage := range b.Records {
					got = append(got, describe(record, damage))
				}
				return nil
			}}.Run(t.Context(), txnlog.Whole(logs)))
			if !slices.Equal(got, want) || len(got) < 10 {
				t.Fatalf("seed %d, %d workers: %d items for %d", seed, workers, len(got), len(want))
			}
		}
	}
}

func TestAppendRollCutAndAbort(t *testing.T) {
	path := t.TempDir()
	a, err := txnlog.OpenAppender(t.Context(), open(t, path))
	must(t, err)
	a.DBID = 7
	must(t, errors.Join(a.Append(setData(1, nil)), a.StartCommit(), a.Append(setData(2, nil)), a.Roll(), a.Append(setData(3, nil))))
	if err := a.Append(setData(5, nil)); !errors.Is(err, txnlog.ErrGap) {
		t.Errorf("a gap gives %v", err)
	}
	must(t, a.Close())

	a, err = txnlog.OpenAppender(t.Context(), open(t, path))
	must(t, err)
	must(t, errors.Join(a.Append(setData(4, nil)), a.Commit(), a.Roll(), a.Append(setData(5, nil)), a.StartCommit(), a.Abort()))

	logs := open(t, path).Logs
	tail, err := txnlog.Last(t.Context(), logs)
	dbid, dbidErr := txnlog.DBID(logs)
	cut, cutErr := txnlog.FindCut(t.Context(), logs, 1)
	must(t, errors.Join(err, dbidErr, cutErr))
	if got := fmt.Sprint(tail.Log.Name(), " ", tail.Zxid, tail.Size, dbid, cut.Size, len(cut.Later)); got != "log.3 0x3 67108880 7 75 1" {
		t.Errorf("got %s", got)
	}
	if _, err := txnlog.FindCut(t.Context(), logs, 4); !errors.Is(err, txnlog.ErrNoSuchZxid) {
		t.Errorf("an absent zxid gives %v", err)
	}
}

func ExampleRead() {
	dir, _ := datadir.Open(datadir.Options{}, "../../testdata/demo")
	it := txnlog.Read(dir.Logs, 0x124)
	defer it.Close()
	for {
		record, err := it.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			fmt.Println(err)
			break
		}
		fmt.Printf("%s %s %q\n", record.Zxid, record.Type, record.Path)
	}
	// Output:
	// 0x124 setData "/app/config"
	// 0x125 createSession ""
}

func ExampleScanner() {
	dir, _ := datadir.Open(datadir.Options{}, "../../testdata/demo")
	total := 0
	err := txnlog.Scanner[int]{
		Work: func(b *txnlog.Batch, deletes *int) {
			*deletes = 0
			for record := range b.Records {
				if record != nil && record.Type == txn.Delete {
					*deletes++
				}
			}
		},
		Emit: func(_ *txnlog.Batch, deletes *int) error {
			total += *deletes
			return nil
		},
	}.Run(context.Background(), txnlog.Whole(dir.Logs))
	fmt.Println(total, "deletes", err)
	// Output: 30 deletes <nil>
}

func ExampleAppender() {
	path, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(path)
	dir, _ := datadir.Open(datadir.Options{AllowEmpty: true}, path)
	a, err := txnlog.OpenAppender(context.Background(), dir)
	if err != nil {
		fmt.Println(err)
		return
	}
	record := txn.Txn{Zxid: a.LastZxid() + 1, Op: txn.Op{Type: txn.Create, Path: []byte("/a"), ACL: txn.WorldACL(31), ParentCVersion: 1}}
	err = errors.Join(a.Append(record.Append(nil)), a.Close())
	dir, _ = dir.Relist()
	fmt.Println(dir.Logs[0].Name(), dir.Snapshots[0].Name(), err)
	// Output: log.1 snapshot.0 <nil>
}
