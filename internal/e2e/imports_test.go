package e2e

import (
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/zklog/zklog/internal/zktest"
)

func TestPackagesImportOnlyFromRowsAbove(t *testing.T) {
	rows := map[string]int{}
	for i, line := range strings.Split(readPage(t, "../../docs/architecture.md"), "\n") {
		for _, match := range regexp.MustCompile("`((?:pkg|internal|cmd)/\\w+)`").FindAllStringSubmatch(line, -1) {
			if strings.HasPrefix(line, "| `") {
				rows[match[1]] = i
			}
		}
	}
	for _, top := range []string{"pkg", "internal", "cmd"} {
		zktest.Must(t, filepath.WalkDir("../../"+top, func(path string, _ fs.DirEntry, err error) error {
			folder := strings.TrimPrefix(filepath.ToSlash(filepath.Dir(path)), "../../")
			if err != nil || filepath.Ext(path) != ".go" || strings.HasSuffix(path, "_test.go") || folder == "pkg/checksum/avo" {
				return err
			} else if rows[folder] == 0 {
				t.Errorf("%s is not in the table", folder)
			}
			file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ImportsOnly)
			zktest.Must(t, err)
			for _, spec := range file.Imports {
				if imported, ours := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), "github.com/zklog/zklog/"); ours && rows[imported] >= rows[folder] {
					t.Errorf("%s imports %s", path, imported)
				}
			}
			return nil
		}))
	}
}
