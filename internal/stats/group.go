package stats

import (
	"bytes"
	"encoding/binary"
)

// group returns the key of a path: its first names up to a depth, with a * for
// each counter that ends a sequential name.
func (b *batch) group(path []byte, depth int) []byte {
	if depth == 0 && !mayHaveCounter(path) {
		return path
	}
	start, copied := len(b.groups), 0
	for end, names := 0, 0; end < len(path); {
		if next := bytes.IndexByte(path[end+1:], '/'); next < 0 {
			end = len(path)
		} else {
			end += next + 1
		}
		if end >= counterDigits && isNumber(path[end-counterDigits:end]) && (end == counterDigits || !isNumber(path[end-counterDigits-1:end-counterDigits])) {
			b.groups, copied = append(append(b.groups, path[copied:end-counterDigits]...), '*'), end
		}
		if names++; names == depth {
			path = path[:end]
		}
	}
	if copied == 0 {
		return path
	}
	b.groups = append(b.groups, path[copied:]...)
	return b.groups[start:]
}

// counterDigits is the number of digits that a server adds to a sequential name.
const counterDigits = 10

// mayHaveCounter rules most paths out quickly. It gathers a bit for each byte
// that is no digit, eight at a time, and looks for ten clear bits in a row.
func mayHaveCounter(path []byte) bool {
	if len(path) < counterDigits || len(path) > 64 {
		return len(path) > 64
	}
	const ones, tops, gather = 0x0101010101010101, 0x8080808080808080, 0x0002040810204081
	others := ^uint64(0) << len(path)
	for at := 0; at < len(path); at += 8 {
		from := min(at, len(path)-8)
		word := binary.LittleEndian.Uint64(path[from:from+8]) ^ '0'*ones
		others |= (word&^tops + (0x80-10)*ones | word) & tops * gather >> 56 << (from & 63)
	}
	two := ^others & (^others >> 1)
	four := two & (two >> 2)
	return four&(four>>4)&(two>>8) != 0
}

func isNumber(p []byte) bool {
	for _, c := range p {
		if c < '0' || c > '9' {
			return false
		}
	}
	return true
}
