package render

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"iter"
	"slices"
	"sync"

	"github.com/dustin/go-humanize"
	"github.com/fatih/color"

	"github.com/zklog/zklog/internal/ordered"
	"github.com/zklog/zklog/internal/text"
	"github.com/zklog/zklog/pkg/tree"
)

// NodeEncoder appends nodes as JSON, with the stat that a client sees.
type NodeEncoder struct{ created, modified text.Clock }

// Append appends one object.
func (e *NodeEncoder) Append(dst []byte, n tree.Node) []byte {
	stat, kind := n.Stat(), n.Kind()
	dst, _ = text.AppendQuoted(append(dst, `{"path":`...), n.Path())
	dst = n.ACL().AppendJSON(append(text.AppendJSONData(dst, n.Data()), `,"acl":`...))
	dst = append(append(append(dst, `,"kind":"`...), kind...), '"')
	switch kind {
	case tree.Ephemeral:
		dst = text.AppendJSONHex(dst, `,"owner":`, uint64(n.Owner()))
	case tree.TTL:
		dst = text.AppendInt(append(dst, `,"ttl_ms":`...), n.TTL())
	}
	dst = text.AppendJSONHex(dst, `,"czxid":`, uint64(stat.Czxid))
	dst = text.AppendJSONHex(dst, `,"mzxid":`, uint64(stat.Mzxid))
	dst = text.AppendJSONHex(dst, `,"pzxid":`, uint64(stat.Pzxid))
	dst = e.created.Append(append(dst, `,"ctime":"`...), stat.Ctime)
	dst = e.modified.Append(append(dst, `","mtime":"`...), stat.Mtime)
	dst = text.AppendInt(append(dst, `","version":`...), stat.Version)
	dst = text.AppendInt(append(dst, `,"cversion":`...), n.ClientCversion())
	dst = text.AppendInt(append(dst, `,"aversion":`...), stat.Aversion)
	dst = text.AppendInt(append(dst, `,"size":`...), len(n.Data()))
	return append(text.AppendInt(append(dst, `,"children":`...), n.NumChildren()), '}')
}

// TreeJSON writes a subtree, a node a line, formatting on all cores.
func TreeJSON(ctx context.Context, w io.Writer, top tree.Node, maxDepth int) error {
	type job struct {
		nodes   []tree.Node
		encoder NodeEncoder
		out     []byte
	}
	const batchBytes, nodeBytes = 256 << 10, 400
	next, stop := iter.Pull(func(yield func([]tree.Node) bool) {
		var nodes []tree.Node
		size := 0
		for n := range top.Walk(maxDepth) {
			if nodes, size = append(nodes, n), size+nodeBytes+n.DataLen(); size >= batchBytes {
				if !yield(nodes) {
					return
				}
				nodes, size = nodes[:0], 0
			}
		}
		yield(nodes)
	})
	var pulling sync.Mutex // a run that fails does not wait for Next
	defer func() {
		pulling.Lock()
		defer pulling.Unlock()
		stop()
	}()
	return ordered.Pipeline[job]{
		Next: func(j *job) error {
			pulling.Lock()
			defer pulling.Unlock()
			nodes, ok := next()
			if j.nodes = append(j.nodes[:0], nodes...); !ok {
				return io.EOF
			}
			return nil
		},
		Work: func(j *job) {
			j.out = j.out[:0]
			for _, n := range j.nodes {
				j.out = append(j.encoder.Append(j.out, n), '\n')
			}
		},
		Emit: func(j *job) error {
			_, err := w.Write(j.out)
			return err
		},
	}.Run(ctx)
}

// TreeOrder is how siblings are sorted in a drawn tree.
type TreeOrder string

// The orders.
const (
	ByName  TreeOrder = "name"
	ByBytes TreeOrder = "bytes"
	ByNodes TreeOrder = "nodes"
)

// Tree draws a subtree, with the nodes and the bytes of data under each node.
func (s Style) Tree(w io.Writer, top tree.Node, maxDepth int, order TreeOrder) error {
	type pendingNode struct {
		tree.Node
		size   tree.Size
		indent int // the length of the lines to its left
		depth  int
		last   bool
	}
	out, sizeOf, faint := bufio.NewWriterSize(w, 64<<10), top.Sizes(), s.ink(color.Faint)
	_, _ = out.WriteString(s.paint("     NODES     BYTES  ZNODE", color.Faint) + "\n")
	var lines, line []byte
	sizes := map[int64]string{}
	for pending := []pendingNode{{Node: top, size: sizeOf(top)}}; len(pending) > 0; {
		n := pending[len(pending)-1]
		pending, lines = pending[:len(pending)-1], lines[:n.indent]
		if _, known := sizes[n.size.Bytes]; !known {
			sizes[n.size.Bytes] = text.Size(n.size.Bytes)
		}
		line = appendRight(appendRight(line[:0], humanize.Comma(n.size.Nodes)), sizes[n.size.Bytes])
		line = append(append(append(line, "  "...), faint.on...), lines...)
		name := n.Name()
		switch {
		case n.depth == 0:
			name = n.Path()
		case n.last:
			line, lines = append(line, "└─ "...), append(lines, "   "...)
		default:
			line, lines = append(line, "├─ "...), append(lines, "│  "...)
		}
		line = appendKind(text.AppendWord(append(line, faint.off...), name), n.Node)
		if _, err := out.Write(append(line, '\n')); err != nil {
			return err
		}
		if n.depth == maxDepth || n.NumChildren() == 0 {
			continue
		}
		first := len(pending)
		for child, depth := range n.Walk(1) {
			if depth == 1 {
				pending = append(pending, pendingNode{Node: child, size: sizeOf(child), indent: len(lines), depth: n.depth + 1})
			}
		}
		children := pending[first:]
		if order != ByName {
			slices.SortFunc(children, func(a, b pendingNode) int {
				if order == ByBytes && a.size.Bytes != b.size.Bytes {
					return cmp.Compare(b.size.Bytes, a.size.Bytes)
				} else if a.size.Nodes != b.size.Nodes {
					return cmp.Compare(b.size.Nodes, a.size.Nodes)
				}
				return bytes.Compare(a.Path(), b.Path())
			})
		}
		slices.Reverse(children)
		children[0].last = true
	}
	return out.Flush()
}

func appendRight(dst []byte, cell string) []byte {
	const blanks = "          "
	return append(append(dst, blanks[min(len(cell), len(blanks)-1):]...), cell...)
}

func appendKind(dst []byte, n tree.Node) []byte {
	switch n.Kind() {
	case tree.Ephemeral:
		return append(text.AppendHex(append(dst, "  (ephemeral, session "...), uint64(n.Owner())), ')')
	case tree.TTL:
		return append(text.AppendInt(append(dst, "  (ttl "...), n.TTL()), "ms)"...)
	case tree.Container:
		return append(dst, "  (container)"...)
	case tree.Persistent:
	}
	return dst
}

// SessionsJSON writes a session a line.
func SessionsJSON(w io.Writer, sessions []tree.Session) error {
	out := bufio.NewWriter(w)
	for _, s := range sessions {
		line := text.AppendJSONHex(out.AvailableBuffer(), `{"session":`, uint64(s.ID))
		if !s.Orphaned {
			line = text.AppendInt(append(line, `,"timeout_ms":`...), s.Timeout)
		}
		line = fmt.Appendf(line, `,"server":%d,"orphaned":%t,"ephemerals":[`, s.ID.Server(), s.Orphaned)
		for i, path := range s.Ephemerals {
			if i > 0 {
				line = append(line, ',')
			}
			line, _ = text.AppendQuoted(line, []byte(path))
		}
		_, _ = out.Write(append(line, "]}\n"...)) // Flush reports it
	}
	return out.Flush()
}

// Sessions adds each session, and under it its ephemerals.
func (p *Page) Sessions(sessions []tree.Session) {
	open, nodes := 0, 0
	for _, s := range sessions {
		state := fmt.Sprintf("timeout %dms", s.Timeout)
		if nodes += len(s.Ephemerals); s.Orphaned {
			state = p.paint("not open, so its nodes are orphans", color.FgRed)
		} else {
			open++
		}
		fmt.Fprintf(p, "%s  server %d  %s  %s\n", p.paint(s.ID.String(), color.Bold), s.ID.Server(), state, text.Count(len(s.Ephemerals), "ephemeral"))
		for _, path := range s.Ephemerals {
			p.Line("  %s", path)
		}
	}
	p.Line("%s, %s.", text.Count(open, "open session"), text.Count(nodes, "ephemeral node"))
}
