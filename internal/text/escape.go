// Package text turns users' bytes into text that is safe on a terminal, in
// JSON and in a shell command, and appends numbers and times without allocating.
package text

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	vector "github.com/segmentio/asm/utf8"
)

const hexDigits = "0123456789abcdef"

// isControl reports whether r could act on a terminal or reorder a line.
func isControl(r rune) bool {
	return r < 0x20 || r >= 0x7f && r < 0xa0 || r == 0x61c || r == 0x200e || r == 0x200f ||
		r >= 0x2028 && r <= 0x202e || r >= 0x2066 && r <= 0x2069
}

const ones, tops = 0x0101010101010101, 0x8080808080808080

// awkward has the top bit set in the first byte of word that is not printable
// ASCII, or is a backslash.
func awkward(word uint64) uint64 {
	return (word | (word + ones) | (word - 0x20*ones) | ((word ^ '\\'*ones) - ones)) & tops
}

// quotes has the top bit set in each quote among bytes that are not awkward.
func quotes(word uint64) uint64 { return ((word ^ '"'*ones) - ones) &^ (word << 7) & tops }

func special(word uint64) uint64 { return awkward(word) | quotes(word) }

// plainPrefix returns how many bytes at the start of p need no escape.
func plainPrefix(p []byte) int {
	n := 0
	for ; len(p)-n >= 8; n += 8 {
		if found := special(binary.LittleEndian.Uint64(p[n:])); found != 0 {
			return n + firstFound(found)
		}
	}
	for n < len(p) && p[n] >= 0x20 && p[n] < 0x7f && p[n] != '"' && p[n] != '\\' {
		n++
	}
	return n
}

// AppendQuoted appends p as a JSON string, with control codes escaped. A byte
// that is not UTF-8 becomes U+FFFD, and exact is then false.
func AppendQuoted(dst, p []byte) (out []byte, exact bool) {
	dst, exact = append(dst, '"'), true
	for checked := false; ; {
		var plain int
		dst, plain = appendPlain(dst, p)
		if p = p[plain:]; len(p) == 0 {
			return append(dst, '"'), exact
		}
		if p[0] >= utf8.RuneSelf && !checked {
			checked, exact = true, IsUTF8(p)
		}
		if checked && exact {
			run := harmlessPrefix(p)
			if dst, p = append(dst, p[:run]...), p[run:]; run > 0 {
				continue
			}
		}
		r, size := utf8.DecodeRune(p)
		if size > 1 && !isControl(r) {
			dst = append(dst, p[:size]...)
		} else {
			dst = appendEscape(dst, r)
		}
		p = p[size:]
	}
}

// IsUTF8 is utf8.Valid, but quick on long text in any script.
func IsUTF8(p []byte) bool {
	if len(p) < 256 {
		return utf8.Valid(p)
	}
	return vector.Valid(p)
}

// harmlessPrefix returns how many bytes at the start of valid UTF-8 surely need
// no escape. Beyond ASCII, each control code starts with 0xc2, 0xd8 or 0xe2.
func harmlessPrefix(p []byte) (n int) {
	for ; len(p)-n >= 8; n += 8 {
		word := binary.LittleEndian.Uint64(p[n:])
		low := word &^ tops
		differs := func(c uint64) uint64 { return low ^ c*ones + 0x7f*ones }
		ascii := (low + 0x60*ones) & differs(0x7f) & differs('"') & differs('\\')
		beyond := differs(0xc2&0x7f) & differs(0xd8&0x7f) & differs(0xe2&0x7f)
		if found := ^(ascii&^word | beyond&word) & tops; found != 0 {
			return n + firstFound(found)
		}
	}
	for n > 0 && n < len(p) && !utf8.RuneStart(p[n]) {
		n--
	}
	return n
}

// firstFound returns the index of the first byte whose top bit is set. Some
// processors are slow at counting trailing zeros.
func firstFound(found uint64) int { return int((found&-found)>>7*0x0001020304050607>>56) & 7 }

// appendPlain copies the start of p that needs no escape but for quotes, which
// are too common in JSON values to leave the loop for.
func appendPlain(dst, p []byte) (out []byte, n int) {
	for ; len(p)-n >= 8; n += 8 {
		word := binary.LittleEndian.Uint64(p[n:])
		if awkward(word) != 0 {
			break
		}
		found := quotes(word)
		if dst = binary.LittleEndian.AppendUint64(dst, word); found == 0 {
			continue
		}
		// Write the word again from each quote on, one byte further right.
		at := len(dst) - 8
		dst = slices.Grow(dst, 24)
		room := (*[32]byte)(dst[at : at+32])
		shift := 0
		for ; found != 0; found &= found - 1 {
			i := firstFound(found)
			room[(i+shift)&15] = '\\'
			shift++
			binary.LittleEndian.PutUint64(room[(i+shift)&15:], word>>(8*i))
		}
		dst = dst[:at+8+shift]
	}
	for ; n < len(p) && p[n] >= 0x20 && p[n] < 0x7f && p[n] != '\\'; n++ {
		if p[n] == '"' {
			dst = append(dst, '\\')
		}
		dst = append(dst, p[n])
	}
	return dst, n
}

func appendEscape(dst []byte, r rune) []byte {
	switch r {
	case '"', '\\':
		return append(dst, '\\', byte(r))
	case '\n':
		return append(dst, '\\', 'n')
	case '\r':
		return append(dst, '\\', 'r')
	case '\t':
		return append(dst, '\\', 't')
	}
	return append(dst, '\\', 'u', hexDigits[r>>12&15], hexDigits[r>>8&15], hexDigits[r>>4&15], hexDigits[r&15])
}

// AppendWord appends p as it is if that is plainly one word, and otherwise quoted.
func AppendWord(dst, p []byte) []byte {
	if plain := plainPrefix(p); len(p) > 0 && bytes.IndexByte(p, ' ') < 0 && (plain == len(p) || !bytes.ContainsFunc(p[plain:], func(r rune) bool {
		return r == '"' || r == '\\' || r == utf8.RuneError || !unicode.IsGraphic(r) || unicode.IsSpace(r)
	})) {
		return append(dst, p...)
	}
	dst, _ = AppendQuoted(dst, p)
	return dst
}

// AppendSafe appends p with each control code and invalid byte spelled out,
// except for the characters in keep.
func AppendSafe(dst, p []byte, keep string) []byte {
	for {
		plain := plainPrefix(p)
		if dst, p = append(dst, p[:plain]...), p[plain:]; len(p) == 0 {
			return dst
		}
		switch r, size := utf8.DecodeRune(p); {
		case r == utf8.RuneError && size == 1:
			dst, p = append(dst, '\\', 'x', hexDigits[p[0]>>4], hexDigits[p[0]&15]), p[1:]
		case isControl(r) && !strings.ContainsRune(keep, r):
			dst, p = appendEscape(dst, r), p[size:]
		default:
			dst, p = append(dst, p[:size]...), p[size:]
		}
	}
}

// Safe returns s as one line without control codes.
func Safe[T string | []byte](s T) string { return string(AppendSafe(nil, []byte(s), "")) }

// ShellPath returns path as one shell word that no command takes for a flag.
func ShellPath(path string) string {
	if len(path) > 1 && path[0] == '-' {
		path = "./" + path
	}
	needsQuotes := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("/._-+:@,", r)
	}
	switch {
	case path != "" && !strings.ContainsFunc(path, needsQuotes):
		return path
	case Safe(path) == path:
		return "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
	}
	word := []byte("$'")
	for _, c := range []byte(path) {
		if c < 0x20 || c >= 0x7f || c == '\'' || c == '\\' {
			word = append(word, '\\', 'x', hexDigits[c>>4], hexDigits[c&15])
		} else {
			word = append(word, c)
		}
	}
	return string(word) + "'"
}
