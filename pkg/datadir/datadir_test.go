package datadir_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/zklog/zklog/pkg/datadir"
)

func TestNamesAreReadAsAServerDoes(t *testing.T) {
	for name, want := range map[string]string{
		"log.1f": "log 0x1f false", "snapshot.0": "snapshot 0x0 false", "snapshot.a.GZ": "snapshot 0xa false", "snapshot.a.snappy": "snapshot 0xa false",
		"log.b.bak": "log 0xb true", "log.b.gz": "log 0xb true", "snapshot.a.gz.old": "snapshot 0xa true",
		"log.junk": " 0x0 false", "log": " 0x0 false", "old-log.1": " 0x0 false", "log.ffffffffffffffff": " 0x0 false",
	} {
		if file, stray := datadir.ParseName(name); fmt.Sprintf("%s %s %t", file.Kind, file.Zxid, stray) != want {
			t.Errorf("%s is %+v, stray: %t", name, file, stray)
		}
	}
}

func TestOnlyOneHoldsTheLock(t *testing.T) {
	dir, err := datadir.Open(datadir.Options{}, "../../testdata/v3.8-split/zoo.cfg")
	if err != nil {
		t.Fatal(err)
	}
	for range 2 {
		unlock, err := dir.Lock()
		if err != nil {
			t.Fatal(err)
		}
		if _, err := dir.Lock(); !errors.Is(err, datadir.ErrInUse) {
			t.Errorf("a second lock gives %v", err)
		}
		unlock()
	}
}

func ExampleOpen() {
	dir, err := datadir.Open(datadir.Options{}, "../../testdata/v3.8-split/zoo.cfg")
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(len(dir.Logs), "logs; the newest snapshot is", dir.Snapshots[len(dir.Snapshots)-1].Name())
	// Output: 6 logs; the newest snapshot is snapshot.10d
}
