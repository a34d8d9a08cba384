// Package snapshot reads and writes one ZooKeeper snapshot file as a stream.
//
// A snapshot is a header, the sessions, a table of ACLs, the nodes with each
// parent before its children, and a seal: the Adler-32 of all bytes so far.
// From 3.6 a digest section may follow, and from 3.9 a last-zxid section, each
// with a seal of its own.
package snapshot

import (
	"encoding/binary"
	"fmt"

	"github.com/zklog/zklog/pkg/txn"
)

const (
	// Magic starts every snapshot, once it is decompressed.
	Magic = "ZKSN"
	// OpenACLID is in no ACL table, and grants everything to everyone.
	OpenACLID = -1

	// MaxValue is the longest path or data that is read, 64 times a server's
	// default limit. Nothing vouches for a length until the seal is reached.
	MaxValue = 64 << 20
	// maxTable is the most bytes of sessions and of ACLs: four million sessions.
	maxTable = 48 << 20

	version  = 2
	statSize = 60
	endMark  = "\x00\x00\x00\x01/"
	sealSize = 8 + len(endMark)
)

// Session is a client session that was open.
type Session struct {
	ID txn.SessionID
	// Timeout is in milliseconds.
	Timeout int32
}

// Tables is what comes before the nodes.
type Tables struct {
	Sessions []Session
	// ACLs is indexed by the ids that nodes use. A fuzzy snapshot may lack some.
	ACLs map[int64]txn.ACL
}

// Stat is a node's metadata as stored, which is not quite what clients see.
type Stat struct {
	Czxid, Mzxid, Pzxid txn.Zxid
	Ctime, Mtime        int64
	// Owner is 0, a session id, or the code of a container or TTL node.
	Owner uint64
	// Cversion counts the children ever created.
	Version, Cversion, Aversion int32
}

// Node is one znode. The root's Path is empty, and null Data is nil.
type Node struct {
	Path, Data []byte
	ACLID      int64
	Stat
}

func (s *Stat) decode(p []byte) {
	_ = p[statSize-1]
	s.Czxid, s.Mzxid = txn.Zxid(binary.BigEndian.Uint64(p)), txn.Zxid(binary.BigEndian.Uint64(p[8:]))
	s.Ctime, s.Mtime = int64(binary.BigEndian.Uint64(p[16:])), int64(binary.BigEndian.Uint64(p[24:]))
	s.Version, s.Cversion = int32(binary.BigEndian.Uint32(p[32:])), int32(binary.BigEndian.Uint32(p[36:]))
	s.Aversion, s.Owner = int32(binary.BigEndian.Uint32(p[40:])), binary.BigEndian.Uint64(p[44:])
	s.Pzxid = txn.Zxid(binary.BigEndian.Uint64(p[52:]))
}

func (s *Stat) append(dst []byte) []byte {
	for _, v := range [...]uint64{uint64(s.Czxid), uint64(s.Mzxid), uint64(s.Ctime), uint64(s.Mtime)} {
		dst = binary.BigEndian.AppendUint64(dst, v)
	}
	for _, v := range [...]int32{s.Version, s.Cversion, s.Aversion} {
		dst = binary.BigEndian.AppendUint32(dst, uint32(v))
	}
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(dst, s.Owner), uint64(s.Pzxid))
}

// Summary is what is known of a snapshot once it has been read to its end.
type Summary struct {
	Compression Compression
	Nodes       int64
	Sessions    int
	// MaxZxid is the highest zxid in any node's stat.
	MaxZxid txn.Zxid
	// LongestValue is the length of the longest path or data.
	LongestValue int

	// HasDigest is set if there is a digest section. DigestZxid is the last
	// transaction applied when writing ended, or 0 if there was none since the
	// tree was loaded; Digest describes the tree at that transaction.
	HasDigest  bool
	DigestZxid txn.Zxid
	Digest     txn.Digest
	// HasLastZxid is set if there is a last-zxid section.
	HasLastZxid bool
	LastZxid    txn.Zxid
}

// Reach returns the latest transaction that a snapshot with this name shows
// any sign of. Writes go on while a snapshot is taken, so it holds all up to
// its name and an arbitrary part of those up to its reach. With a digest
// section it may hold part of one more; without, any number more.
func (s *Summary) Reach(name txn.Zxid) txn.Zxid {
	if s.HasDigest {
		// LastZxid is sampled later still, when the nodes are all written.
		return max(name, s.MaxZxid, s.DigestZxid)
	}
	return max(name, s.MaxZxid, s.LastZxid)
}

// Fault is the way in which a snapshot is damaged.
type Fault int

// The faults.
const (
	CutShort Fault = iota
	BadSeal
	BadMagic
	BadLength
	BadCompression
	// NullACL stops a server without trying an older snapshot.
	NullACL
	// BadTrailer is junk or a cut behind a first seal that holds.
	BadTrailer
	// OldFormat is format version 1, from before ZooKeeper 3.0.
	OldFormat
)

// Damage is a fault in a snapshot's bytes, as opposed to a failure to read them.
type Damage struct {
	Fault Fault
	// Offset counts decompressed bytes.
	Offset int64
	// Length is the value of a BadLength.
	Length int32
}

func (d *Damage) Error() string {
	if d.Fault == BadLength && d.Length == 0 {
		return "it is cut short: zeros stand where a node should"
	}
	return [...]string{
		CutShort:       "it is cut short",
		BadSeal:        "its seal fails: some byte before it has changed",
		BadMagic:       fmt.Sprintf("it does not start with %q", Magic),
		BadLength:      fmt.Sprintf("it has a length or count of %d, which is impossible or past zklog's limit", d.Length),
		BadCompression: "it does not decompress",
		NullACL:        "an entry of its ACL table is null",
		BadTrailer:     "what follows its first seal is cut short or damaged",
		OldFormat:      "it is in format version 1, from before ZooKeeper 3.0",
	}[d.Fault]
}
