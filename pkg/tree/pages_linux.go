package tree

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// allocate asks for huge pages for a large slice. Faults and address
// translation otherwise take a third of the time that a large tree needs.
func allocate[T any](n int) []T {
	items := make([]T, n)
	if size := n * int(unsafe.Sizeof(items[0])); size >= 4<<20 {
		_ = unix.Madvise(unsafe.Slice((*byte)(unsafe.Pointer(&items[0])), size), unix.MADV_HUGEPAGE) // it is only advice
	}
	return items
}
