package render

import (
	"fmt"
	"unicode/utf8"

	"github.com/fatih/color"

	"github.com/zklog/zklog/internal/text"
	"github.com/zklog/zklog/pkg/datadir"
	"github.com/zklog/zklog/pkg/format"
	"github.com/zklog/zklog/pkg/txn"
	"github.com/zklog/zklog/pkg/txnlog"
)

// Form is a way to print transactions.
type Form string

// The forms. The last two are ZooKeeper's own.
const (
	TextForm     Form = "text"
	JSONForm     Form = "json"
	LogFormatter Form = "logformatter"
	Toolkit      Form = "toolkit"
)

// shownItems is how many ops of a multi, or paths of a closeSession, a terminal gets.
const shownItems = 6

// Lines appends transactions, a line each. Each goroutine needs its own copy.
type Lines struct {
	Style
	Form Form
	// Wanted, if set, names the paths that are shown even in a shortened list.
	Wanted func(path []byte) bool

	clock                     text.Clock
	faint, adds, removes, bad ink
	json                      txn.JSONEncoder
	legacy                    legacyClock
	log                       *datadir.File
	logName, scratch          []byte
}

// Lines returns a printer of transactions.
func (s Style) Lines(form Form) Lines {
	return Lines{Style: s, Form: form, clock: text.Clock{Zone: s.Zone},
		faint: s.ink(color.Faint), adds: s.ink(color.FgGreen), removes: s.ink(color.FgYellow), bad: s.ink(color.FgRed)}
}

// Header returns the line that LogFormatter starts a file with.
func Header(h format.Header) []byte {
	return fmt.Appendf(nil, "ZooKeeper Transactional Log File with dbid %d txnlog format version %d\n", h.DBID, h.Version)
}

// Footer returns the line that ends the output.
func Footer(txns int64, limited bool) []byte {
	if limited {
		return fmt.Appendf(nil, "Limit reached after %d txns.\n", txns)
	}
	return fmt.Appendf(nil, "EOF reached after %d txns.\n", txns)
}

// Append appends one record.
func (l *Lines) Append(dst []byte, r *txnlog.Record) []byte {
	switch l.Form {
	case TextForm:
		return append(l.appendText(dst, &r.Txn), '\n')
	case JSONForm:
		if r.Log != l.log {
			l.log = r.Log
			l.logName, _ = text.AppendQuoted(append(l.logName[:0], `,"file":`...), []byte(r.Log.Name()))
			l.logName = append(l.logName, `,"offset":`...)
		}
		dst = append(l.json.AppendMembers(append(dst, '{'), &r.Txn), l.logName...)
		return append(text.AppendInt(dst, r.Frame.Offset), '}', '\n')
	case LogFormatter, Toolkit:
	}
	if l.Width == 0 {
		return l.appendLegacy(dst, &r.Txn)
	}
	return text.AppendSafe(dst, l.appendLegacy(nil, &r.Txn), "\n")
}

func appendIDs(dst []byte, t *txn.Txn) []byte {
	dst = text.AppendHex(append(dst, " session "...), uint64(t.Session))
	dst = text.AppendHex(append(dst, " cxid "...), uint64(int64(t.Cxid)))
	return append(dst, " zxid "...)
}

func (l *Lines) appendText(dst []byte, t *txn.Txn) []byte {
	dst = appendIDs(l.clock.Append(append(dst, l.faint.on...), t.Time), t)
	dst = text.AppendHex(append(dst, l.faint.off...), uint64(t.Zxid))
	return l.appendOp(append(dst, ' '), &t.Op)
}

func (l *Lines) appendName(dst []byte, op *txn.Op) []byte {
	var tint ink
	switch {
	case !l.Color:
		return append(dst, op.Type.String()...)
	case op.Failed():
		tint = l.bad
	case op.Type.Creates():
		tint = l.adds
	case op.Type.Deletes() || op.Type == txn.CloseSession:
		tint = l.removes
	}
	return append(append(append(dst, tint.on...), op.Type.String()...), tint.off...)
}

func (l *Lines) appendOp(dst []byte, op *txn.Op) []byte {
	dst = l.appendName(dst, op)
	fields := op.Fields()
	if fields.Has(txn.FieldPath) {
		dst = text.AppendWord(append(dst, ' '), op.Path)
	}
	if fields.Has(txn.FieldData) {
		dst = l.appendValue(append(dst, " data="...), op.Data)
	}
	if fields.Has(txn.FieldACL) {
		dst = appendACL(append(dst, " acl="...), op.ACL)
	}
	switch {
	case op.Ephemeral:
		dst = append(dst, " ephemeral"...)
	case fields.Has(txn.FieldTTL):
		dst = append(text.AppendInt(append(dst, " ttl="...), op.TTL), "ms"...)
	case fields.Has(txn.FieldVersion):
		dst = text.AppendInt(append(dst, " version="...), op.Version)
	case fields.Has(txn.FieldTimeout):
		dst = append(text.AppendInt(append(dst, " timeout="...), op.Timeout), "ms"...)
	case fields.Has(txn.FieldCode):
		dst = append(text.AppendInt(append(append(append(dst, ' '), op.Code.String()...), " ("...), int32(op.Code)), ')')
	case fields.Has(txn.FieldPaths):
		dst = l.appendPaths(dst, op.Paths)
	case fields.Has(txn.FieldOps):
		dst = l.appendOps(dst, op)
	case !op.Type.Known():
		dst = l.appendValue(append(text.AppendInt(append(dst, " type="...), int32(op.Type)), " body="...), op.Raw)
	}
	return dst
}

// hides reports whether item i of a list is left out for want of room.
func (l *Lines) hides(i int, path []byte) bool {
	return l.Width > 0 && i >= shownItems && (l.Wanted == nil || path == nil || !l.Wanted(path))
}

func appendHidden(dst []byte, hidden int) []byte {
	if hidden == 0 {
		return dst
	}
	return append(text.AppendInt(append(dst, " …and "...), hidden), " more"...)
}

func (l *Lines) appendPaths(dst []byte, paths txn.Paths) []byte {
	i, hidden := 0, 0
	for path := range paths.All {
		if i == 0 {
			dst = append(dst, " removes"...)
		}
		if i++; l.hides(i-1, path) {
			hidden++
		} else {
			dst = text.AppendWord(append(dst, ' '), path)
		}
	}
	return appendHidden(dst, hidden)
}

func (l *Lines) appendOps(dst []byte, multi *txn.Op) []byte {
	if multi.Failed() {
		dst = append(dst, " failed"...)
	}
	dst = append(dst, " ["...)
	hidden := 0
	for i := range multi.Ops {
		if l.hides(i, multi.Ops[i].Path) {
			hidden++
			continue
		}
		if i > 0 {
			dst = append(dst, "; "...)
		}
		dst = l.appendOp(dst, &multi.Ops[i])
	}
	return append(appendHidden(dst, hidden), ']')
}

// appendValue appends data in quotes if it is text, and otherwise in hex.
func (s *Style) appendValue(dst, data []byte) []byte {
	if data == nil {
		return append(dst, "null"...)
	}
	shown, isText := data, text.IsUTF8(data)
	if room := max(s.Width-140, 32); s.Width > 0 && len(data) > room+16 {
		for shown = data[:room]; isText && !utf8.RuneStart(data[len(shown)]); {
			shown = shown[:len(shown)-1]
		}
	}
	if isText {
		dst, _ = text.AppendQuoted(dst, shown)
	} else {
		dst = text.AppendHexBytes(dst, shown)
	}
	if len(shown) < len(data) {
		dst = append(text.AppendInt(append(dst, "…("...), len(data)), " bytes)"...)
	}
	return dst
}

var openACL = txn.WorldACL(31)

// appendACL uses the notation of ZooKeeper's shell.
func appendACL(dst []byte, acl txn.ACL) []byte {
	if string(acl) == string(openACL) {
		return append(dst, "world:anyone:cdrwa"...)
	}
	start := len(dst)
	for entry := range acl.All {
		if len(dst) > start {
			dst = append(dst, ',')
		}
		dst = append(text.AppendWord(append(text.AppendWord(dst, entry.Scheme), ':'), entry.ID), ':')
		if entry.Perms&^31 != 0 {
			dst = text.AppendInt(dst, entry.Perms)
			continue
		}
		for i, bit := range [...]int32{4, 8, 1, 2, 16} {
			if entry.Perms&bit != 0 {
				dst = append(dst, "cdrwa"[i])
			}
		}
	}
	if len(dst) == start {
		return append(dst, "none"...)
	}
	return dst
}
