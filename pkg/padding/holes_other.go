//go:build !(linux || darwin || freebsd)

package padding

import (
	"io"
	"math"
)

func fileExtent(_ io.ReaderAt, from int64) (start, end int64) { return from, math.MaxInt64 }
