package padding_test

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/zklog/zklog/pkg/padding"
)

func TestGrowFollowsTheServer(t *testing.T) {
	for _, c := range []struct{ size, position, step, want int64 }{
		{16, 16, 16384, 16400},
		{16400, 12303, 16384, 16400},
		{16400, 12304, 16384, 32784},
		{16400, 16400, 16384, 32784},
		{16400, 74307, 16384, 81920},
		{16, 500, 0, 16},
	} {
		if got := padding.Grow(c.size, c.position, c.step); got != c.want {
			t.Errorf("%+v: got %d", c, got)
		}
	}
}

func TestSparseAndSolidFilesAgree(t *testing.T) {
	const size = 4 << 20
	solid := make([]byte, size)
	sparse, err := os.Create(filepath.Join(t.TempDir(), "sparse"))
	if err != nil {
		t.Fatal(err)
	}
	defer sparse.Close()
	for _, at := range []int64{10, 3<<20 + 5} {
		solid[at] = 1
		if _, err := sparse.WriteAt([]byte{1}, at); err != nil {
			t.Fatal(err)
		}
	}
	if err := sparse.Truncate(size); err != nil {
		t.Fatal(err)
	}
	for _, r := range []io.ReaderAt{sparse, bytes.NewReader(solid)} {
		for from, want := range map[int64]int64{0: 10, 11: 3<<20 + 5, 3<<20 + 6: size} {
			if got, err := padding.Skip(r, from, size); got != want || err != nil {
				t.Errorf("%T: Skip from %d = %d, %v; want %d", r, from, got, err, want)
			}
		}
	}
}

func ExampleGrow() {
	// A new log has only its 16-byte header.
	fmt.Println(padding.Grow(16, 16, padding.DefaultStep))
	// Output: 67108880
}
