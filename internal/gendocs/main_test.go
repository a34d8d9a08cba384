package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/zklog/zklog/internal/cli"
)

func TestTheReferenceIsCurrent(t *testing.T) {
	stored, err := os.ReadFile("../../docs/commands.md")
	if err != nil || strings.ReplaceAll(string(stored), "\r\n", "\n") != string(reference()) {
		t.Fatalf("docs/commands.md is out of date; run go generate ./internal/gendocs (%v)", err)
	}
}

func TestEachCommandHasExamplesAndAManPage(t *testing.T) {
	folder := t.TempDir()
	if err := writeShare(folder); err != nil {
		t.Fatal(err)
	}
	for _, command := range cli.Commands().Commands() {
		page, err := os.ReadFile(filepath.Join(folder, "man", "zklog-"+command.Name()+".1"))
		if _, examples, _ := strings.Cut(string(page), "EXAMPLE"); err != nil || !strings.Contains(examples, "zklog "+command.Name()) {
			t.Errorf("%s has no man page with an example (%v)", command.Name(), err)
		}
	}
}
