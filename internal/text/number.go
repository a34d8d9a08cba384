package text

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math/bits"
	"slices"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"
)

// AppendHex appends v as 0x and lower-case digits, without padding.
func AppendHex(dst []byte, v uint64) []byte {
	digits := max(1, (bits.Len64(v)+3)/4)
	v <<= 64 - 4*digits
	dst = binary.BigEndian.AppendUint64(append(dst, '0', 'x'), hexWord(v>>32))
	dst = binary.BigEndian.AppendUint64(dst, hexWord(v&0xffffffff))
	return dst[:len(dst)-16+digits]
}

// AppendHexBytes appends 0x and two digits for each byte of p.
func AppendHexBytes(dst, p []byte) []byte {
	dst = slices.Grow(append(dst, '0', 'x'), 2*len(p))
	for ; len(p) >= 4; p = p[4:] {
		dst = binary.BigEndian.AppendUint64(dst, hexWord(uint64(binary.BigEndian.Uint32(p))))
	}
	return hex.AppendEncode(dst, p)
}

// hexWord spells a 32-bit value as eight digits, all at once.
func hexWord(v uint64) uint64 {
	v = (v<<16 | v) & 0x0000ffff0000ffff
	v = (v<<8 | v) & 0x00ff00ff00ff00ff
	v = (v<<4 | v) & (0x0f * ones)
	return v + '0'*ones + (v+6*ones)>>4&ones*('a'-'0'-10)
}

// AppendInt appends v in decimal.
func AppendInt[T int | int32 | int64](dst []byte, v T) []byte {
	if v >= 0 && v < 10 {
		return append(dst, '0'+byte(v))
	}
	return strconv.AppendInt(dst, int64(v), 10)
}

// TimeLayout is RFC 3339 with milliseconds.
const TimeLayout = "2006-01-02T15:04:05.000Z07:00"

// Clock appends times in TimeLayout. It keeps the last minute that it
// formatted, which most of the next times share. The zero value uses UTC.
type Clock struct {
	Zone *time.Location

	minuteStart int64
	head, tail  []byte
}

// Append appends a time given in Unix milliseconds.
func (c *Clock) Append(dst []byte, ms int64) []byte {
	if c.head == nil || uint64(ms-c.minuteStart) >= 60_000 {
		t := time.UnixMilli(ms).UTC()
		if c.Zone != nil {
			t = t.In(c.Zone)
		}
		c.minuteStart = ms - int64(t.Second()*1000+t.Nanosecond()/1e6)
		c.head = t.AppendFormat(c.head[:0], "2006-01-02T15:04:")
		c.tail = t.AppendFormat(c.tail[:0], "Z07:00")
	}
	n := uint32(ms - c.minuteStart)
	dst = append(dst, c.head...)
	dst = append(dst, '0'+byte(n/10000), '0'+byte(n/1000%10), '.', '0'+byte(n/100%10), '0'+byte(n/10%10), '0'+byte(n%10))
	return append(dst, c.tail...)
}

// Count returns a number with its noun, such as "1,024 files" or "1 file".
func Count[T int | int64](n T, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%s %s", humanize.Comma(int64(n)), noun)
}

// Size returns a number of bytes in binary units.
func Size(n int64) string { return humanize.IBytes(uint64(n)) }

// Millis is a time in Unix milliseconds. In JSON it is UTC, in TimeLayout.
type Millis int64

// MarshalText gives the time in UTC.
func (m Millis) MarshalText() ([]byte, error) { return new(Clock).Append(nil, int64(m)), nil }
