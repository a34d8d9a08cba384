//go:build !amd64 || purego

package checksum

func sums(p []byte) (plain, weighted uint32) { return sumsPortable(p) }
