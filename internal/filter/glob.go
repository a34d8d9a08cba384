package filter

import (
	"bytes"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Glob is a pattern for a whole path.
type Glob struct {
	pattern string
	// literals are in every path that matches. Most paths fail on them, at a
	// fraction of the cost of matching.
	literals [][]byte
}

// NewGlob reports whether a pattern is valid, and can match from the first slash.
func NewGlob(pattern string) (Glob, bool) {
	glob := Glob{pattern: pattern}
	simple := pattern[:strings.IndexAny(pattern+"{", `[{\`)]
	for literal := range strings.FieldsFuncSeq(simple, func(r rune) bool { return r == '*' || r == '?' }) {
		// The slash beside ** need not be there.
		glob.literals = append(glob.literals, []byte(strings.Trim(literal, "/")))
	}
	return glob, doublestar.ValidatePattern(pattern) && (strings.HasPrefix(pattern, "/") || strings.HasPrefix(pattern, "**") || strings.HasPrefix(pattern, "{"))
}

func (g Glob) matches(path []byte) bool {
	for _, literal := range g.literals {
		if !bytes.Contains(path, literal) {
			return false
		}
	}
	return doublestar.MatchUnvalidated(g.pattern, string(path))
}
