package cli

import (
	"cmp"
	"context"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"
	"time"

	"golang.org/x/term"
)

// Env is all that a command knows of the world, besides its files.
type Env struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Width returns the columns of the terminal that a stream leads to, or 0.
	Width   func(io.Writer) int
	Getenv  func(string) string
	Now     func() time.Time
	Zone    *time.Location
	Version string
	// Interruptible returns a context that ends at Ctrl-C. Until it is called,
	// Ctrl-C ends the process, which suits commands that only read.
	Interruptible func(context.Context) (context.Context, context.CancelFunc)
}

// Process returns the Env of this process. An empty version is the module's.
func Process(version string) Env {
	signal.Ignore(syscall.SIGPIPE) // a write then fails, and Run decides what that means
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		version = strings.TrimPrefix(info.Main.Version, "v")
	}
	return Env{
		Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, Width: terminalWidth,
		Getenv: os.Getenv, Now: time.Now, Zone: time.Local, Version: cmp.Or(version, "(devel)"),
		Interruptible: func(ctx context.Context) (context.Context, context.CancelFunc) {
			return signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
		},
	}
}

func terminalWidth(w io.Writer) int {
	file, ok := w.(*os.File)
	if !ok || !term.IsTerminal(int(file.Fd())) {
		return 0
	}
	width, _, _ := term.GetSize(int(file.Fd()))
	return cmp.Or(width, 80)
}
