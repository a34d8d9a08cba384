// Package text turns users' bytes into text that is safe on a terminal, in
// JSON and in a shell command, and appends numbers and times without allocating.
package text

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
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
			return n + bits.TrailingZeros64(found)/8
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
	for {
		var plain int
		dst, plain = appendPlain(dst, p)
		if p = p[plain:]; len(p) == 0 {
			return append(dst, '"'), exact
		}
		// Take a run of other characters at once, as text in most scripts has no ASCII.
		run, r, size := 0, rune(0), 0
		for ; run < len(p) && p[run] >= utf8.RuneSelf; run += size {
			if r, size = utf8.DecodeRune(p[run:]); size == 1 || isControl(r) {
				break
			}
		}
		if run > 0 {
			dst, p = append(dst, p[:run]...), p[run:]
			continue
		}
		r, size = utf8.DecodeRune(p)
		exact = exact && (size > 1 || r < utf8.RuneSelf)
		dst, p = appendEscape(dst, r), p[size:]
	}
}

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
			i := int((found&-found)>>7*0x0001020304050607>>56) & 7 // the first one's index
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
