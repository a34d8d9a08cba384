package tree

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"maps"
	"unicode/utf8"
)

// digest is the sum over all nodes of the CRC-32 of path, data and stat.
//
// A server hashes a path in its JVM's default charset, and under an ASCII
// locale each other character is a '?'. The files do not say which it was, so
// both sums are kept.
type digest struct {
	sum, asciiExtra uint64
	nonASCII        map[id]asciiForm
	preferASCII     bool
	block           [64]byte
}

type asciiForm struct {
	contentCRC uint32
	extra      uint64 // its node's share of asciiExtra
}

// Digest returns the tree digest, version 2, in the form that last matched.
func (t *Tree) Digest() uint64 {
	if t.digest.preferASCII {
		return t.digest.sum + t.digest.asciiExtra
	}
	return t.digest.sum
}

// Matches reports whether a server could have computed this digest for the tree.
func (t *Tree) Matches(value uint64) bool {
	if t.Digest() == value {
		return true
	}
	if t.digest.preferASCII = !t.digest.preferASCII; t.Digest() == value {
		return true
	}
	t.digest.preferASCII = !t.digest.preferASCII
	return false
}

func isASCII(p []byte) bool {
	var all uint64
	for ; len(p) >= 8; p = p[8:] {
		all |= binary.LittleEndian.Uint64(p)
	}
	for _, c := range p {
		all |= uint64(c)
	}
	return all&0x8080808080808080 == 0
}

func isSystem(path []byte) bool {
	return len(path) > len(SystemRoot) && string(path[:len(SystemRoot)+1]) == SystemRoot+"/"
}

// contentChanged brings the digest up to date after a change of a node's data.
func (t *Tree) contentChanged(n id, nd *node) { t.digest.contentChanged(n, nd, t.content(nd)) }

// statChanged does so after a change of its stat alone, without reading the data.
func (t *Tree) statChanged(n id, nd *node) {
	if !isSystem(t.path(nd)) {
		t.digest.statChanged(n, nd)
	}
}

func (d *digest) contentChanged(n id, nd *node, content []byte) {
	if isSystem(content[:nd.pathLen]) {
		return
	}
	nd.contentCRC = crc32.ChecksumIEEE(content)
	if path := content[:nd.pathLen]; !isASCII(path) {
		if d.nonASCII == nil {
			d.nonASCII = map[id]asciiForm{}
		}
		flattened := bytes.Map(func(r rune) rune {
			if r >= utf8.RuneSelf {
				return '?'
			}
			return r
		}, path)
		crc := crc32.Update(crc32.ChecksumIEEE(flattened), crc32.IEEETable, content[nd.pathLen:])
		d.nonASCII[n] = asciiForm{crc, d.nonASCII[n].extra}
	}
	d.statChanged(n, nd)
}

func (d *digest) statChanged(n id, nd *node) {
	crc := d.nodeCRC(nd.contentCRC, nd)
	d.sum, nd.crc = d.sum-uint64(nd.crc)+uint64(crc), crc
	if len(d.nonASCII) == 0 {
		return
	}
	if form, ok := d.nonASCII[n]; ok {
		extra := uint64(d.nodeCRC(form.contentCRC, nd)) - uint64(crc)
		d.asciiExtra, d.nonASCII[n] = d.asciiExtra-form.extra+extra, asciiForm{form.contentCRC, extra}
	}
}

// nodeCRC continues a CRC over the 60 bytes of a stat. hash/crc32 uses the
// processor's instructions only from 64 bytes, so the stat follows four zeros,
// which leave a zero register as it is, and the CRC so far is folded into it.
func (d *digest) nodeCRC(contentCRC uint32, nd *node) uint32 {
	b := d.block[4:]
	binary.BigEndian.PutUint64(b, uint64(nd.Czxid))
	binary.BigEndian.PutUint64(b[8:], uint64(nd.Mzxid))
	binary.BigEndian.PutUint64(b[16:], uint64(nd.Pzxid))
	binary.BigEndian.PutUint64(b[24:], uint64(nd.Ctime))
	binary.BigEndian.PutUint64(b[32:], uint64(nd.Mtime))
	binary.BigEndian.PutUint32(b[40:], uint32(nd.Version))
	binary.BigEndian.PutUint32(b[44:], uint32(nd.Cversion))
	binary.BigEndian.PutUint32(b[48:], uint32(nd.Aversion))
	binary.BigEndian.PutUint64(b[52:], nd.Owner)
	binary.LittleEndian.PutUint32(b, binary.LittleEndian.Uint32(b)^^contentCRC)
	return crc32.Update(^uint32(0), crc32.IEEETable, d.block[:])
}

// merge adds the digest of other nodes.
func (d *digest) merge(other *digest) {
	if d.sum, d.asciiExtra = d.sum+other.sum, d.asciiExtra+other.asciiExtra; d.nonASCII == nil {
		d.nonASCII = other.nonASCII
	} else {
		maps.Copy(d.nonASCII, other.nonASCII)
	}
}

func (d *digest) forget(n id, nd *node) {
	if d.sum -= uint64(nd.crc); len(d.nonASCII) > 0 {
		d.asciiExtra -= d.nonASCII[n].extra
		delete(d.nonASCII, n)
	}
}
