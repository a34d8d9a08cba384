package e2e

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/zklog/zklog/internal/zktest"
)

// A transcript is a Markdown page, of the manual or in testdata. In each of its
// console blocks a line that starts with "$ " is run by bash, and the lines up
// to the next one are what it prints, with [exit N] unless N is 0. A comment
//
//	<!-- given: data = demo, changed byte at 0xf3; peer = demo -->
//
// empties the working directory and puts copies of sets there, with some harms.

var update = flag.Bool("update", false, "write what the commands print into the transcripts")

var pageParts = regexp.MustCompile("(?s)<!-- given: (.*?) -->|```console\n(.*?)```")

func pages(t *testing.T, patterns ...string) (paths []string) {
	for _, pattern := range patterns {
		found, _ := filepath.Glob(pattern)
		if paths = append(paths, found...); len(found) == 0 {
			t.Fatalf("there is no %s", pattern)
		}
	}
	return paths
}

func readPage(t *testing.T, path string) string {
	return strings.ReplaceAll(string(zktest.Read(t, path)), "\r\n", "\n")
}

func TestTranscripts(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the transcripts use Linux's tools, and elsewhere zklog prints a further note")
	}
	for _, path := range pages(t, "../../README.md", "../../docs/*.md", "testdata/*.md") {
		want := readPage(t, path)
		if !pageParts.MatchString(want) {
			continue
		}
		t.Run(filepath.Base(path), func(t *testing.T) {
			for _, program := range []string{"bash", "jq"} {
				if _, err := exec.LookPath(program); err != nil && (program == "bash" || strings.Contains(want, "| jq")) {
					t.Skip(err)
				}
			}
			t.Parallel()
			var work string
			got := pageParts.ReplaceAllStringFunc(want, func(part string) string {
				match := pageParts.FindStringSubmatch(part)
				if match[1] != "" {
					work = given(t, match[1])
					return part
				}
				return "```console\n" + replay(t, work, match[2]) + "```"
			})
			if *update {
				zktest.Must(t, os.WriteFile(path, []byte(got), 0o644))
			} else {
				same(t, "the page (-update rewrites it)", strings.Split(got, "\n"), strings.Split(want, "\n"))
			}
		})
	}
}

func given(t *testing.T, directive string) string {
	work := t.TempDir()
	for item := range strings.SplitSeq(directive, "; ") {
		name, recipe, _ := strings.Cut(item, " = ")
		steps := strings.Split(recipe, ", ")
		dir := zktest.Copy(t, zktest.Data(steps[0]), filepath.Join(work, name))
		for _, step := range steps[1:] {
			all := sites(t, zktest.Data(steps[0]))
			kind, zxid, _ := strings.Cut(step, " at ")
			at := slices.IndexFunc(all, func(s site) bool { return s.Zxid.String() == zxid || zxid == "" })
			if harms[kind] == nil || at < 0 {
				t.Fatalf("%q is no harm at a transaction of %s", step, steps[0])
			}
			harms[kind](t, filepath.Join(dir, "version-2"), all[at])
		}
	}
	return work
}

func replay(t *testing.T, work, block string) string {
	var out strings.Builder
	for line := range strings.Lines(block) {
		script, isCommand := strings.CutPrefix(line, "$ ")
		if !isCommand {
			continue
		} else if work == "" {
			t.Fatalf("nothing is given for %s", script)
		}
		shell := exec.Command("bash", "-c", script)
		shell.Dir, shell.Env = work, append(os.Environ(), "NO_COLOR=1", "LC_ALL=C")
		printed, _ := shell.CombinedOutput()
		if out.WriteString(line + strings.ReplaceAll(string(printed), work, "$PWD")); !strings.HasSuffix(out.String(), "\n") {
			out.WriteByte('\n')
		}
		if code := shell.ProcessState.ExitCode(); code != 0 {
			fmt.Fprintf(&out, "[exit %d]\n", code)
		}
	}
	return out.String()
}

// Examples that name a live server or a system's paths cannot be run, but they
// must at least be commands with flags that exist.
func TestEveryCommandInTheManualParses(t *testing.T) {
	mention, count := regexp.MustCompile("(?m)(?:^ *|`|\\| |\\$ )zklog ([a-z][^`|>;)\\n]*)"), 0
	for _, path := range pages(t, "../../*.md", "../../docs/*.md") {
		for _, match := range mention.FindAllStringSubmatch(readPage(t, path), -1) {
			if args := strings.Fields(match[1]); strings.Contains(match[1], " -") {
				zklog(t, append([]string{args[0], "--help"}, append(args[1:], "1")...)...)
				count++
			}
		}
	}
	if count < 50 {
		t.Fatalf("only %d commands were found", count)
	}
}

func TestLinksInTheManualLeadSomewhere(t *testing.T) {
	for _, path := range pages(t, "../../*.md", "../../docs/*.md") {
		for _, match := range regexp.MustCompile(`\]\(([\w./-]+)[#)]`).FindAllStringSubmatch(readPage(t, path), -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(path), match[1])); err != nil {
				t.Errorf("%s: %v", path, err)
			}
		}
	}
}
