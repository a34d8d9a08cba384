// Package checksum computes Adler-32, the checksum of ZooKeeper's log frames
// and snapshot seals, and explains a mismatch by a single changed byte.
package checksum

//go:generate go run -C avo . -out ../sums_amd64.s -stubs ../sums_amd64.go -pkg checksum

const (
	// Initial is the checksum of no bytes, and the start value for Update.
	Initial uint32 = 1

	modulus = 65521
	// maxBlock is the longest input whose weighted sum fits in 32 bits,
	// rounded down to whole vector steps.
	maxBlock = 5760
)

// Sum returns the Adler-32 of p.
func Sum(p []byte) uint32 {
	if !vectorised(p) || len(p) > maxBlock {
		return Update(Initial, p)
	}
	// Most records come this way, where a call or a division more would show.
	plain, weighted := sumsVector(p)
	return (weighted+uint32(len(p)))%modulus<<16 | (plain+Initial)%modulus
}

// Update returns the Adler-32 of the bytes that gave sum, followed by p.
func Update(sum uint32, p []byte) uint32 {
	a, b := uint64(sum&0xffff), uint64(sum>>16)
	for len(p) > 0 {
		n := min(len(p), maxBlock)
		plain, weighted := sums(p[:n])
		b = (b + uint64(n)*a + uint64(weighted)) % modulus
		a = (a + uint64(plain)) % modulus
		p = p[n:]
	}
	return uint32(b<<16 | a)
}

func sums(p []byte) (plain, weighted uint32) {
	if vectorised(p) {
		return sumsVector(p)
	}
	return sumsPortable(p)
}

// sumsPortable returns the sum of p[i] and of (len(p)-i)*p[i]. hash/adler32
// cannot stand in, as it has no way to resume from a stored sum.
func sumsPortable(p []byte) (plain, weighted uint32) {
	for ; len(p) >= 4; p = p[4:] {
		w, x, y, z := uint32(p[0]), uint32(p[1]), uint32(p[2]), uint32(p[3])
		weighted += 4*(plain+w) + 3*x + 2*y + z
		plain += w + x + y + z
	}
	for _, c := range p {
		plain += uint32(c)
		weighted += plain
	}
	return plain, weighted
}

// Suffix returns the Adler-32 of the last n bytes of a text, given the sum of
// the whole text and of what comes before those bytes.
func Suffix(whole, before uint32, n int64) uint32 {
	headA, headB := int64(before&0xffff), int64(before>>16)
	a := reduce(int64(whole&0xffff) - headA + 1)
	b := reduce(int64(whole>>16) - headB - n%modulus*(headA-1))
	return uint32(b<<16 | a)
}

// Possible reports whether any text has this Adler-32.
func Possible(sum uint32) bool { return sum&0xffff < modulus && sum>>16 < modulus }

// Change sets the byte at Index to Value.
type Change struct {
	Index int
	Value byte
}

// OneByteChanges returns every change of a single byte that gives p the sum
// want. There is at most one for each 65521 bytes of p. Two changed bytes can
// look like one, so a Change is a suspect that needs other proof.
func OneByteChanges(p []byte, want uint32) []Change {
	got := Sum(p)
	delta := reduce(int64(want&0xffff) - int64(got&0xffff))
	if delta > modulus/2 {
		delta -= modulus
	}
	if delta == 0 || delta < -255 || delta > 255 || !Possible(want) {
		return nil
	}
	// A byte with k-1 bytes after it moves the second sum by k times its change.
	moved := reduce(int64(want>>16) - int64(got>>16))
	var changes []Change
	for k := 1; k <= min(len(p), modulus); k++ {
		if reduce(int64(k)*delta) != moved {
			continue
		}
		for i := len(p) - k; i >= 0; i -= modulus {
			if value := int64(p[i]) + delta; value >= 0 && value <= 255 {
				changes = append(changes, Change{Index: i, Value: byte(value)})
			}
		}
	}
	return changes
}

func reduce(v int64) int64 { return (v%modulus + modulus) % modulus }
