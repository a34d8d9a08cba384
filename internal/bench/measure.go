//go:build linux

package main

import (
	"cmp"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/zklog/zklog/internal/zktest"
)

// cost is the median time of some runs, and their highest resident memory.
type cost struct {
	time  time.Duration
	bytes int64
}

// bench holds the programs and workloads in one folder.
type bench struct {
	home  string
	known map[string]cost
}

func (b *bench) path(name string) string { return filepath.Join(b.home, name) }

// run requires an exit code of a program, whose output goes to /dev/null.
func run(exit int, args ...string) cost {
	process := exec.Command(args[0], args[1:]...)
	if exit == 0 {
		process.Stderr = os.Stderr
	}
	start := time.Now()
	if err := process.Run(); process.ProcessState.ExitCode() != exit {
		log.Fatalf("%s should exit %d: %v", strings.Join(args, " "), exit, err)
	}
	return cost{time.Since(start), process.ProcessState.SysUsage().(*syscall.Rusage).Maxrss << 10}
}

// provide has a file or folder made, unless an earlier run left it.
func (b *bench) provide(name string, command func(target string) []string) string {
	if _, err := os.Stat(b.path(name)); err != nil {
		log.Printf("making %s", name)
		must(os.RemoveAll(b.path("unfinished")))
		run(0, command(b.path("unfinished"))...)
		must(os.Rename(b.path("unfinished"), b.path(name)))
	}
	return b.path(name)
}

func (b *bench) workload(name string) string {
	return b.provide(name, func(target string) []string { return []string{self(), "make", target, name} })
}

// measure times a program on a row's workload: after a warm-up, up to 100 runs
// within two seconds and at least three; or one run, if that takes over five seconds.
func (b *bench) measure(r row, exit int, program []string, words string) cost {
	key := strings.Join([]string{r.workload, string(r.under), words}, "|")
	if known, ok := b.known[key]; ok {
		return known
	}
	dir := b.workload(r.workload)
	args := slices.Concat(map[condition][]string{
		oneCore: {"taskset", "-c", "0"},
		capped:  {"prlimit", "--data=268435456"},
		piped:   {"sh", "-c", `cat "$0"/version-2/log.1 | "$@"`, dir},
	}[r.under], program)
	for word := range strings.FieldsSeq(words) {
		switch word {
		case "PEER":
			word = b.workload("small")
		case "JSON":
			word = b.provide(r.workload+".jsonl", func(target string) []string {
				return []string{"sh", "-c", `"$0" dump "$1" --json >"$2" && sync`, b.path("zklog"), dir, target}
			})
		}
		args = append(args, cmp.Or(map[string]string{"DIR": dir, "OUT": b.path("out")}[word], word))
	}
	once := func() cost {
		switch must(os.RemoveAll(b.path("out"))); r.under {
		case onCopy:
			run(0, "sh", "-c", `cp -a "$0" "$1" && sync`, dir, b.path("out"))
		case coldCache:
			run(0, self(), "evict", dir)
		default:
		}
		return run(exit, args...)
	}
	run(0, self(), "bytes", dir)
	runs := []cost{once()}
	if runs[0].time < 5*time.Second {
		runs = nil
		for start := time.Now(); len(runs) < 3 || len(runs) < 100 && time.Since(start) < 2*time.Second; {
			runs = append(runs, once())
		}
	}
	slices.SortFunc(runs, func(x, y cost) int { return cmp.Compare(x.time, y.time) })
	b.known[key] = cost{runs[len(runs)/2].time, slices.MaxFunc(runs, func(x, y cost) int { return cmp.Compare(x.bytes, y.bytes) }).bytes}
	return b.known[key]
}

func self() string { return checked(os.Executable()) }

func (b *bench) java() []string {
	return slices.Concat([]string{"java"}, zktest.JavaFlags(),
		[]string{"-Djute.maxbuffer=8388608", "-XX:MaxRAMPercentage=60", "-cp", b.home + ":" + zktest.Classpath("nop"), "Peer"})
}
