package txn

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/zklog/zklog/internal/text"
)

// Zxid numbers a transaction: the leader's epoch in the high 32 bits, and a
// counter that starts at 1 in each epoch in the low 32.
type Zxid uint64

// NewZxid joins an epoch and a counter.
func NewZxid(epoch, counter uint32) Zxid { return Zxid(epoch)<<32 | Zxid(counter) }

// Epoch returns the high 32 bits.
func (z Zxid) Epoch() uint32 { return uint32(z >> 32) }

// Counter returns the low 32 bits.
func (z Zxid) Counter() uint32 { return uint32(z) }

// Follows reports whether z can come right after previous: it is the next
// number, or the first of a later epoch.
func (z Zxid) Follows(previous Zxid) bool {
	return z == previous+1 || z.Counter() == 1 && z.Epoch() > previous.Epoch()
}

// IsFirst reports whether z starts the history of a standalone server or of an
// ensemble, so that the tree before it is empty.
func (z Zxid) IsFirst() bool { return z.Counter() == 1 && z.Epoch() <= 1 }

func (z Zxid) String() string { return string(text.AppendHex(nil, uint64(z))) }

// MarshalText gives the "0x…" form.
func (z Zxid) MarshalText() ([]byte, error) { return []byte(z.String()), nil }

// UnmarshalText takes what ParseZxid does.
func (z *Zxid) UnmarshalText(p []byte) (err error) {
	*z, err = ParseZxid(string(p))
	return err
}

// ParseZxid reads 0x1f, decimal 31, or digits with a hex letter such as 1f.
// Case and surrounding blanks do not matter.
func ParseZxid(s string) (Zxid, error) {
	v, ok := parseID(s)
	if !ok {
		return 0, fmt.Errorf("%.40q is not a zxid: write it as 0x1f or as decimal 31", strings.Clone(s))
	}
	return Zxid(v), nil
}

func parseID(s string) (v uint64, ok bool) {
	s, base := strings.TrimSpace(s), 10
	if strings.HasPrefix(s, "0x") || strings.HasPrefix(s, "0X") {
		s, base = s[2:], 16
	} else if strings.ContainsAny(s, "abcdefABCDEF") {
		base = 16
	}
	v, err := strconv.ParseUint(s, base, 64)
	return v, err == nil
}

// SessionID names a client session. Its top byte is the issuing server's id.
type SessionID uint64

// Server returns the id of the server that issued the session.
func (s SessionID) Server() int { return int(s >> 56) }

func (s SessionID) String() string { return Zxid(s).String() }

// MarshalText gives the "0x…" form.
func (s SessionID) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// ParseSessionID reads the forms of ParseZxid, and the negative decimals that
// Java prints for ids with the top bit set.
func ParseSessionID(s string) (SessionID, error) {
	if v, ok := parseID(s); ok {
		return SessionID(v), nil
	}
	if v, err := strconv.ParseInt(strings.TrimSpace(s), 10, 64); err == nil {
		return SessionID(v), nil
	}
	return 0, fmt.Errorf("%.40q is not a session id: write it as 0x100000feb730000", strings.Clone(s))
}
