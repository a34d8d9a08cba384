package format_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"

	"github.com/zklog/zklog/pkg/format"
	"github.com/zklog/zklog/pkg/txn"
)

func payload(zxid txn.Zxid, data []byte) []byte {
	return (&txn.Txn{Zxid: zxid, Time: 1798910000000, Op: txn.Op{Type: txn.SetData, Path: []byte("/a"), Data: data, Version: 1}}).Append(nil)
}

// frameSize is a power of two, so that a flipped length can land on a later end mark.
const frameSize = 128

func sampleLog(frames int) []byte {
	log := format.Header{Version: format.Version}.Append(nil)
	for i := range frames {
		log = format.AppendFrame(log, payload(txn.Zxid(i+1), bytes.Repeat([]byte("B"), 69)))
	}
	return log
}

type contents struct {
	Zxids  []txn.Zxid
	Damage []format.Damage
}

func readWith(t testing.TB, r *format.Reader) (c contents) {
	for {
		frame, err := r.Next()
		switch damage, isDamage := errors.AsType[*format.Damage](err); {
		case isDamage:
			c.Damage = append(c.Damage, *damage)
		case errors.Is(err, io.EOF):
			return c
		case err != nil:
			t.Fatal(err)
		default:
			c.Zxids = append(c.Zxids, frame.Zxid())
		}
	}
}

// read requires that a file and a stream give the same result.
func read(t testing.TB, log []byte) contents {
	t.Helper()
	file := readWith(t, format.NewReaderAt(bytes.NewReader(log), int64(len(log))))
	if diff := cmp.Diff(file, readWith(t, format.NewReader(iotest.HalfReader(bytes.NewReader(log))))); diff != "" {
		t.Fatalf("file and stream differ:\n%s", diff)
	}
	return file
}

func TestEveryFlippedBitIsOneFinding(t *testing.T) {
	log := append(sampleLog(4), make([]byte, 1000)...)
	for at := format.HeaderSize; at < format.HeaderSize+4*frameSize; at++ {
		within := (at - format.HeaderSize) % frameSize
		want := format.BadChecksum
		if within >= 8 && within < 12 {
			want = format.BadLength
		} else if within == frameSize-1 {
			want = format.BadEOR
		}
		for bit := range 8 {
			log[at] ^= 1 << bit
			got := read(t, log)
			if len(got.Zxids) != 3 || len(got.Damage) != 1 || got.Damage[0].Kind != want || got.Damage[0].Offset != int64(at-within) || !got.Damage[0].OneFrame {
				t.Fatalf("byte %d, bit %d: want %s, got %+v", at, bit, want, got)
			}
			remnants := format.Salvage(log[at-within:][:got.Damage[0].Length])
			if proven := within < 4 || want != format.BadChecksum; len(remnants) != 1 || remnants[0].Proven != proven {
				t.Fatalf("byte %d, bit %d: salvaged %+v", at, bit, remnants)
			}
			log[at] ^= 1 << bit
		}
	}
}

func TestEveryCutIsReported(t *testing.T) {
	log := sampleLog(2)
	for size := range log {
		got, within := read(t, log[:size]), (size-format.HeaderSize)%frameSize
		want := format.TornTail
		if size < format.HeaderSize {
			want = format.EmptyLog
		} else if within == 0 {
			want = ""
		}
		if want == "" && len(got.Damage) > 0 || want != "" && (len(got.Damage) != 1 || got.Damage[0].Kind != want) {
			t.Fatalf("cut at %d: want %q, got %+v", size, want, got)
		}
	}
}

func TestKindsOfDamage(t *testing.T) {
	const third = format.HeaderSize + 2*frameSize
	for name, c := range map[string]struct {
		harm   func(log []byte)
		kind   format.Kind
		offset int64
		frames int
	}{
		"zeroed frame":       {func(p []byte) { clear(p[third:][:frameSize]) }, format.Zeroed, third, 9},
		"zeroed block":       {func(p []byte) { clear(p[third+50:][:300]) }, format.Zeroed, third, 7},
		"zeros into the end": {func(p []byte) { clear(p[third:][:8*frameSize-20]) }, format.Zeroed, third, 2},
		"torn in padding":    {func(p []byte) { clear(p[third+60:]) }, format.TornTail, third, 2},
		"dirty padding":      {func(p []byte) { copy(p[600_000:], "junk") }, format.DirtyPadding, 16 + 10*frameSize, 10},
		"frame in padding":   {func(p []byte) { copy(p[600_000:], p[16:][:frameSize]) }, format.Zeroed, 16 + 10*frameSize, 11},
		"bad magic":          {func(p []byte) { p[0] = 'X' }, format.BadHeader, 0, 10},
		"all zeros":          {func(p []byte) { clear(p) }, format.EmptyLog, 0, 0},
		"2 GB length":        {func(p []byte) { copy(p[third+8:], "\x7f\xff\xff\xff") }, format.BadLength, third, 9},
		"other version":      {func(p []byte) { p[7] = 3 }, format.UnsupportedFormat, 0, 10},
	} {
		log := append(sampleLog(10), make([]byte, 1<<20)...)
		c.harm(log)
		if got := read(t, log); len(got.Damage) != 1 || got.Damage[0].Kind != c.kind || got.Damage[0].Offset != c.offset || len(got.Zxids) != c.frames {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestFramesInsideDataAreNotRecords(t *testing.T) {
	log := format.AppendFrame(format.AppendFrame(sampleLog(1), payload(2, sampleLog(5))), payload(3, nil))
	log[format.HeaderSize+frameSize+14]++
	if got := read(t, log); !cmp.Equal(got.Zxids, []txn.Zxid{1, 3}) || len(got.Damage) != 1 {
		t.Errorf("got %+v", got)
	}
}

// meter counts the bytes read.
type meter struct {
	io.ReaderAt
	total int
}

func (m *meter) ReadAt(p []byte, offset int64) (int, error) {
	m.total += len(p)
	return m.ReaderAt.ReadAt(p, offset)
}

func TestSearchReadsInProportionToSize(t *testing.T) {
	// Every 16 bytes, a false frame whose megabyte ends with an end mark.
	log := append(sampleLog(1), bytes.Repeat([]byte("\x00\x00\x00\x00\x01\x02\x03\x04\x00\x10\x00\x00BBBB"), 1<<17)...)
	m := &meter{ReaderAt: bytes.NewReader(log)}
	if got := readWith(t, format.NewReaderAt(m, int64(len(log)))); len(got.Damage) != 1 || m.total > 100*len(log) {
		t.Errorf("%d findings, %d bytes read of %d", len(got.Damage), m.total, len(log))
	}
}

func TestLongRecordsAndNoAllocations(t *testing.T) {
	log := format.AppendFrame(format.AppendFrame(sampleLog(5000), payload(5001, make([]byte, 5<<20))), payload(5002, nil))
	if got := read(t, log); len(got.Zxids) != 5002 || got.Damage != nil {
		t.Errorf("%d frames, %+v", len(got.Zxids), got.Damage)
	}
	r := format.NewReaderAt(bytes.NewReader(log), int64(len(log)))
	if n := testing.AllocsPerRun(4000, func() { _, _ = r.Next() }); n != 0 {
		t.Errorf("%v allocations a frame", n)
	}
}

// overtaken is a file whose first read misses a stretch that is being written.
type overtaken struct {
	log      []byte
	from, to int
}

func (o *overtaken) ReadAt(p []byte, offset int64) (int, error) {
	seen := bytes.Clone(o.log)
	clear(seen[o.from:o.to])
	o.to = o.from
	return bytes.NewReader(seen).ReadAt(p, offset)
}

func TestAReadThatOvertakesAWriteIsNoDamage(t *testing.T) {
	log := append(sampleLog(3), make([]byte, 100)...)
	for from := format.HeaderSize; from < format.HeaderSize+2*frameSize; from++ {
		for _, length := range []int{1, 9, frameSize} {
			got := readWith(t, format.NewReaderAt(&overtaken{log, from, from + length}, int64(len(log))))
			if len(got.Zxids) != 3 || got.Damage != nil {
				t.Fatalf("%d bytes late at %d: %+v", length, from, got)
			}
		}
	}
}

func FuzzReader(f *testing.F) {
	f.Add(sampleLog(3))
	f.Add(append(sampleLog(2)[:200], make([]byte, 100)...))
	f.Fuzz(func(t *testing.T, log []byte) {
		for _, damage := range read(t, log).Damage {
			if damage.Length < 0 || damage.End() > int64(len(log)) {
				t.Fatalf("%+v is not within %d bytes", damage, len(log))
			}
			format.Salvage(log[damage.Offset:damage.End()])
		}
	})
}

func Example() {
	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir)
	file, _ := os.Create(filepath.Join(dir, "log.1"))
	defer file.Close()

	w := format.NewWriter(file, 0)
	record := txn.Txn{Zxid: 1, Op: txn.Op{Type: txn.CreateSession, Timeout: 30000}}
	if err := errors.Join(w.Write(record.Append(nil)), w.Flush()); err != nil {
		fmt.Println(err)
	}

	info, _ := file.Stat()
	frame, _ := format.NewReaderAt(file, info.Size()).Next()
	fmt.Println(frame.Zxid(), "at offset", frame.Offset, "of", info.Size())
	// Output: 0x1 at offset 16 of 67108880
}
