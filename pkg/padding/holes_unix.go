//go:build linux || darwin || freebsd

package padding

import (
	"errors"
	"io"
	"math"
	"os"

	"golang.org/x/sys/unix"
)

// fileExtent moves the file's position, which positioned reads do not use.
func fileExtent(r io.ReaderAt, from int64) (start, end int64) {
	file, ok := r.(*os.File)
	if !ok {
		return from, math.MaxInt64
	}
	start, err := file.Seek(from, unix.SEEK_DATA)
	if errors.Is(err, unix.ENXIO) {
		return math.MaxInt64, math.MaxInt64
	}
	if err == nil {
		end, err = file.Seek(start, unix.SEEK_HOLE)
	}
	if err != nil || end <= start {
		return from, math.MaxInt64
	}
	return start, end
}
