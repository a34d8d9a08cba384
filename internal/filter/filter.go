// Package filter picks transactions out of the shared scan, for dump and stats.
package filter

import (
	"math"
	"regexp"
	"slices"

	"github.com/zklog/zklog/pkg/txn"
	"github.com/zklog/zklog/pkg/txnlog"
)

// Filter says which transactions are wanted. Each kind of condition that is
// set must hold, and within a kind any one will do.
type Filter struct {
	// The bounds are inclusive. Times are in Unix milliseconds.
	From, To         txn.Zxid
	FromTime, ToTime int64
	Sessions         []txn.SessionID
	Types            []txn.Type
	// Unknown adds the types that no release writes to Types.
	Unknown bool
	// Paths are literal, and take in all below them. They and Globs are one kind.
	Paths []string
	Globs []Glob
	Data  *regexp.Regexp
}

// All returns the Filter that takes everything.
func All() Filter { return Filter{To: txnlog.End, FromTime: math.MinInt64, ToTime: math.MaxInt64} }

func (f *Filter) byPath() bool { return len(f.Paths)+len(f.Globs) > 0 }

func (f *Filter) byType() bool { return len(f.Types) > 0 || f.Unknown }

func (f *Filter) takesType(t txn.Type) bool {
	return !f.byType() || slices.Contains(f.Types, t) || f.Unknown && !t.Known()
}

func (f *Filter) takesHeader(t *txn.Txn) bool {
	return t.Zxid >= f.From && t.Zxid <= f.To && t.Time >= f.FromTime && t.Time <= f.ToTime &&
		(len(f.Sessions) == 0 || slices.Contains(f.Sessions, t.Session))
}

// TakesPath reports whether a path meets the conditions on paths.
func (f *Filter) TakesPath(path []byte) bool {
	for _, top := range f.Paths {
		if len(path) >= len(top) && string(path[:len(top)]) == top && (len(path) == len(top) || path[len(top)] == '/' || top == "/") {
			return true
		}
	}
	for _, glob := range f.Globs {
		if glob.matches(path) {
			return true
		}
	}
	return !f.byPath()
}

// takesBody wants one operation to meet all the conditions on operations. Those
// in a multi count as their own type, and as "multi".
func (f *Filter) takesBody(t *txn.Txn) bool {
	byPath, outerType := f.byPath(), f.takesType(t.Type)
	if outerType && !byPath && f.Data == nil {
		return true
	}
	if t.Type == txn.CloseSession && outerType && f.Data == nil {
		for path := range t.Paths.All {
			if f.TakesPath(path) {
				return true
			}
		}
	}
	for op := range t.Each {
		if (outerType || f.takesType(op.Type)) && (!byPath || op.Path != nil && f.TakesPath(op.Path)) &&
			(f.Data == nil || op.Fields().Has(txn.FieldData) && f.Data.Match(op.Data)) {
			return true
		}
	}
	return false
}
