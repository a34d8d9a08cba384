//go:build !amd64 || purego

package checksum

func vectorised([]byte) bool { return false }

func sumsVector(p []byte) (plain, weighted uint32) { return sumsPortable(p) }
