package zktest

import (
	"crypto/sha256"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"
)

// T is what tests and property tests have in common.
type T interface {
	Helper()
	Fatalf(format string, values ...any)
}

// Must ends a test at an error.
func Must(t T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// Data returns the path of a set in testdata, which must not be changed.
func Data(name string) string {
	_, here, _, _ := runtime.Caller(0)
	return filepath.Join(here, "..", "..", "..", "testdata", filepath.FromSlash(name))
}

// Copy copies a directory, but for its expected results, to a new path, which it returns.
func Copy(t T, from, to string) string {
	t.Helper()
	Must(t, filepath.WalkDir(from, func(path string, entry fs.DirEntry, err error) error {
		target := to + strings.TrimPrefix(path, from)
		switch {
		case err != nil:
			return err
		case entry.Name() == "expected":
			return fs.SkipDir
		case entry.IsDir():
			return os.MkdirAll(target, 0o755)
		}
		Write(t, target, Read(t, path))
		return nil
	}))
	return to
}

// Read returns a file's bytes.
func Read(t T, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(path)
	Must(t, err)
	return content
}

// Write writes a file, and dates it back so that no server seems to be at work on it.
func Write(t T, path string, content []byte) {
	t.Helper()
	long := time.Now().Add(-time.Hour)
	Must(t, os.WriteFile(path, content, 0o644))
	Must(t, os.Chtimes(path, long, long))
}

// Digests returns a hash for each file under a directory, by its path from there.
func Digests(t T, root string) map[string][sha256.Size]byte {
	t.Helper()
	digests := map[string][sha256.Size]byte{}
	Must(t, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			digests[strings.TrimPrefix(path, root)] = sha256.Sum256(Read(t, path))
		}
		return err
	}))
	return digests
}
