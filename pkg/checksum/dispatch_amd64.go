//go:build !purego

package checksum

import "golang.org/x/sys/cpu"

func vectorised(p []byte) bool { return len(p) >= 32 && cpu.X86.HasAVX2 }

func sumsVector(p []byte) (plain, weighted uint32) { return sumsAVX2(p) }
