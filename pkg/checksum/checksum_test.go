package checksum

import (
	"bytes"
	"fmt"
	"hash/adler32"
	"math/rand/v2"
	"slices"
	"testing"
)

func randomBytes(n int) []byte {
	p := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{1}).Read(p)
	return p
}

func TestSumEqualsStandardLibrary(t *testing.T) {
	// All-0xff input is the worst case for overflow.
	for _, data := range [][]byte{randomBytes(3 * maxBlock), bytes.Repeat([]byte{0xff}, 3*maxBlock)} {
		for n := 0; n <= 2*maxBlock+70; n++ {
			alignments := 1
			if n < 600 {
				alignments = 64
			}
			for shift := range alignments {
				p := data[(n+shift)%64:][:n]
				if got, want := Sum(p), adler32.Checksum(p); got != want {
					t.Fatalf("length %d, shift %d: got %#x, want %#x", n, shift, got, want)
				}
			}
			p := data[:min(n, maxBlock)]
			plain, weighted := sums(p)
			if a, b := sumsPortable(p); a != plain || b != weighted {
				t.Fatalf("length %d: the portable kernel differs", n)
			}
		}
	}
}

func TestUpdateAndSuffix(t *testing.T) {
	p := randomBytes(200_000)
	for cut := 0; cut <= len(p); cut += 1237 {
		head := Sum(p[:cut])
		if Update(head, p[cut:]) != adler32.Checksum(p) {
			t.Fatalf("Update differs at %d", cut)
		}
		if Suffix(Sum(p), head, int64(len(p)-cut)) != adler32.Checksum(p[cut:]) {
			t.Fatalf("Suffix differs at %d", cut)
		}
	}
}

func TestOneByteChangesFindsTheByte(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, size := range []int{1, 40, 3000, 200_000} {
		p := randomBytes(size)
		want := Sum(p)
		for range 100 {
			i := random.IntN(size)
			original := p[i]
			p[i] ^= byte(1 + random.IntN(255))
			if found := OneByteChanges(p, want); !slices.Contains(found, Change{i, original}) {
				t.Fatalf("size %d, byte %d: got %v", size, i, found)
			}
			p[i] = original
		}
	}
}

func BenchmarkSum(b *testing.B) {
	for _, size := range []int{100, 190, 26_000} {
		p := randomBytes(size)
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			b.SetBytes(int64(size))
			for b.Loop() {
				Sum(p)
			}
		})
	}
}

func Example() {
	payload := []byte("replicas=3")
	stored := Sum(payload)
	payload[9] = '7'
	for _, change := range OneByteChanges(payload, stored) {
		fmt.Printf("byte %d was %q\n", change.Index, change.Value)
	}
	// Output: byte 9 was '3'
}
