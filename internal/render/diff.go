package render

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/fatih/color"

	"github.com/zklog/zklog/internal/compare"
	"github.com/zklog/zklog/internal/text"
	"github.com/zklog/zklog/pkg/tree"
	"github.com/zklog/zklog/pkg/txn"
)

func changeName(c tree.Change) string {
	switch {
	case c.Old == nil:
		return "created"
	case c.New == nil:
		return "deleted"
	}
	return "changed"
}

// ChangesJSON writes a change a line. More is further keys, each behind a comma.
func ChangesJSON(w io.Writer, changes []tree.Change, more []byte) error {
	out := bufio.NewWriterSize(w, 64<<10)
	var encoder NodeEncoder
	for _, c := range changes {
		line, _ := text.AppendQuoted(append(append(append(out.AvailableBuffer(), `{"change":"`...), changeName(c)...), `","path":`...), c.Path)
		if line = append(line, more...); c.Old != nil {
			line = encoder.Append(append(line, `,"old":`...), *c.Old)
		}
		if c.New != nil {
			line = encoder.Append(append(line, `,"new":`...), *c.New)
		}
		_, _ = out.Write(append(line, '}', '\n')) // Flush reports it
	}
	return out.Flush()
}

// Changes writes a change a line, with the old and the new values.
func (s Style) Changes(w io.Writer, changes []tree.Change) error {
	out := bufio.NewWriterSize(w, 64<<10)
	marks := map[string]string{"created": s.paint("+ ", color.FgGreen), "deleted": s.paint("- ", color.FgRed), "changed": s.paint("~ ", color.FgYellow)}
	for _, c := range changes {
		line := text.AppendWord(append(out.AvailableBuffer(), marks[changeName(c)]...), c.Path)
		if only := cmp.Or(c.Old, c.New); c.Old == nil || c.New == nil {
			line = appendKind(s.appendValue(append(line, " data="...), only.Data()), *only)
		} else {
			line = s.appendDifferences(line, *c.Old, *c.New)
		}
		_, _ = out.Write(append(line, '\n')) // Flush reports it
	}
	return out.Flush()
}

func (s *Style) appendDifferences(dst []byte, from, to tree.Node) []byte {
	const arrow = " → "
	start, was, now := len(dst), from.Stat(), to.Stat()
	if !bytes.Equal(from.Data(), to.Data()) || (from.Data() == nil) != (to.Data() == nil) {
		dst = s.appendValue(append(s.appendValue(append(dst, " data="...), from.Data()), arrow...), to.Data())
	}
	if !bytes.Equal(from.ACL(), to.ACL()) {
		dst = appendACL(append(appendACL(append(dst, " acl="...), from.ACL()), arrow...), to.ACL())
	}
	switch {
	case was.Czxid != now.Czxid:
		dst = fmt.Appendf(dst, "  (deleted, and made again at %s)", now.Czxid)
	case was.Version != now.Version:
		dst = fmt.Appendf(dst, "  (version %d%s%d)", was.Version, arrow, now.Version)
	case len(dst) == start:
		dst = append(dst, "  (only its stat)"...)
	}
	return dst
}

// ChangeSummary returns the line that ends a comparison of two points.
func ChangeSummary(changes []tree.Change, from, to txn.Zxid) string {
	counts := map[string]int{}
	for _, c := range changes {
		counts[changeName(c)]++
	}
	return fmt.Sprintf("From %s to %s: %d created, %d deleted, %d changed.\n", from, to, counts["created"], counts["deleted"], counts["changed"])
}

// MembersJSON writes the divergence, if any, and then the nodes that differ.
func MembersJSON(w io.Writer, r *compare.Result, names []string) error {
	if d := r.Divergence; d != nil {
		type version struct {
			Member string   `json:"member"`
			Odd    bool     `json:"odd"`
			Txn    *txn.Txn `json:"txn"`
		}
		line := struct {
			Change  string    `json:"change"`
			Zxid    txn.Zxid  `json:"zxid"`
			Members []version `json:"members"`
		}{Change: "diverged", Zxid: d.Zxid}
		for _, v := range d.Versions {
			line.Members = append(line.Members, version{names[v.Member], r.Members[v.Member].Odd, v.Txn})
		}
		if err := JSON(w, line); err != nil {
			return err
		}
	}
	for i, member := range r.Members {
		more, _ := text.AppendQuoted([]byte(`,"member":`), []byte(names[i]))
		more, _ = text.AppendQuoted(append(more, `,"reference":`...), []byte(names[r.Reference]))
		if err := ChangesJSON(w, member.Changes, text.AppendJSONHex(more, `,"at":`, uint64(r.At))); err != nil {
			return err
		}
	}
	return nil
}

// Members adds where each member stands, and what they disagree on.
func (p *Page) Members(r *compare.Result, names []string) {
	newest := slices.MaxFunc(r.Members, func(a, b compare.Member) int { return cmp.Compare(a.Newest, b.Newest) }).Newest
	level := !slices.ContainsFunc(r.Members, func(m compare.Member) bool { return m.Newest != newest })
	var rows [][]string
	for i, m := range r.Members {
		state := "ahead"
		switch {
		case level:
			state = "level"
		case m.Newest.Epoch() < newest.Epoch():
			state = fmt.Sprintf("behind, in epoch %d", m.Newest.Epoch())
		case m.Newest < newest:
			state = fmt.Sprintf("behind by %d", newest-m.Newest)
		}
		if m.Unsound() {
			state += "; DAMAGED"
		}
		if m.Odd {
			state += "; THE ODD ONE"
		}
		rows = append(rows, []string{p.fit(names[i], 48), m.Newest.String(), state})
	}
	p.table("lll", []string{"MEMBER", "LAST ZXID", "STATE"}, rows)
	if d := r.Divergence; d != nil {
		p.heading(fmt.Sprintf("The first transaction that they disagree on is %s:", d.Zxid))
		lines := p.Lines(TextForm)
		for _, v := range d.Versions {
			if p.Line("  %s", names[v.Member]); v.Txn == nil {
				p.Line("    went on to a later epoch without it")
			} else {
				fmt.Fprintf(p, "    %s\n", lines.appendText(nil, v.Txn))
			}
		}
	}
	for i, m := range r.Members {
		if len(m.Changes) > 0 {
			p.heading(text.Safe(fmt.Sprintf("At %s, from %s to %s:", r.At, names[r.Reference], names[i])))
			_ = p.Changes(p, m.Changes) // a buffer takes all
		}
	}
	if !r.Differ() {
		words := "The members agree on " + text.Count(r.Shared, "shared transaction")
		if r.Common {
			words += fmt.Sprintf(", and on all nodes at %s", r.At)
		}
		p.Line("")
		p.paragraph("", "", 0, words+".")
	}
}
