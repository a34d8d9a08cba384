package text

import (
	portable "encoding/base64"
	"slices"

	"github.com/segmentio/asm/base64"
)

// AppendBase64 appends p in standard base64.
func AppendBase64(dst, p []byte) []byte {
	// The vector code takes long to get going.
	if len(p) < 512 {
		return portable.StdEncoding.AppendEncode(dst, p)
	}
	n := base64.StdEncoding.EncodedLen(len(p))
	dst = slices.Grow(dst, n)
	base64.StdEncoding.Encode(dst[len(dst):len(dst)+n], p)
	return dst[:len(dst)+n]
}

// AppendJSONData appends a comma and a node's data: under "data" when it is
// null or UTF-8, and otherwise under "data_base64".
func AppendJSONData(dst, data []byte) []byte {
	switch {
	case data == nil:
		return append(dst, `,"data":null`...)
	case IsUTF8(data):
		dst, _ = AppendQuoted(append(dst, `,"data":`...), data)
		return dst
	}
	return append(AppendBase64(append(dst, `,"data_base64":"`...), data), '"')
}

// AppendJSONHex appends key, which ends with its colon, and v as a "0x…" string.
func AppendJSONHex(dst []byte, key string, v uint64) []byte {
	return append(AppendHex(append(append(dst, key...), '"'), v), '"')
}
