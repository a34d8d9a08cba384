package snapshot

import (
	"io"
	"iter"
	"maps"
	"slices"

	"github.com/zklog/zklog/internal/jute"
	"github.com/zklog/zklog/pkg/checksum"
)

// Write writes a plain snapshot of the given nodes: the root first, and each
// parent before its children. It has no optional section, as only such a file
// loads on every server from 3.4 to 3.9, whatever its settings.
func Write(w io.Writer, tables *Tables, nodes iter.Seq[*Node]) error {
	buf := jute.AppendLong(jute.AppendInt([]byte(Magic), version), -1)
	buf = jute.AppendInt(buf, int32(len(tables.Sessions)))
	for _, session := range tables.Sessions {
		buf = jute.AppendInt(jute.AppendLong(buf, int64(session.ID)), session.Timeout)
	}
	buf = jute.AppendInt(buf, int32(len(tables.ACLs)))
	for _, id := range slices.Sorted(maps.Keys(tables.ACLs)) {
		if buf = append(jute.AppendLong(buf, id), tables.ACLs[id]...); len(tables.ACLs[id]) == 0 {
			buf = jute.AppendInt(buf, 0) // a null list would stop the server
		}
	}
	sum := checksum.Initial
	for node := range nodes {
		buf = append(jute.AppendInt(buf, int32(len(node.Path))), node.Path...)
		buf = node.append(jute.AppendLong(jute.AppendBuffer(buf, node.Data), node.ACLID))
		if len(buf) >= readSize {
			if _, err := w.Write(buf); err != nil {
				return err
			}
			sum, buf = checksum.Update(sum, buf), buf[:0]
		}
	}
	buf = append(buf, endMark...)
	_, err := w.Write(append(jute.AppendLong(buf, int64(checksum.Update(sum, buf))), endMark...))
	return err
}
