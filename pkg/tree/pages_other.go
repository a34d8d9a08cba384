//go:build !linux

package tree

func allocate[T any](n int) []T { return make([]T, n) }
