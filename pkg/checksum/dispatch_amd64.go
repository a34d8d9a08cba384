//go:build !purego

package checksum

import "golang.org/x/sys/cpu"

func sums(p []byte) (plain, weighted uint32) {
	if len(p) >= 32 && cpu.X86.HasAVX2 {
		return sumsAVX2(p)
	}
	return sumsPortable(p)
}
