package cli

import (
	"errors"
	"fmt"
	"io"
	"runtime"
	"syscall"

	"github.com/zklog/zklog/internal/render"
	"github.com/zklog/zklog/internal/text"
)

func (a *app) style() render.Style {
	width := a.Width(a.Stdout)
	colored := a.color == "always" || a.color == "auto" && width > 0 && a.Getenv("NO_COLOR") == "" && a.Getenv("TERM") != "dumb"
	return render.Style{Color: colored && !a.json, Width: width, Zone: a.Zone}
}

// out returns standard output, having cleared a progress bar that is in its way.
func (a *app) out() io.Writer {
	if a.Width(a.Stdout) > 0 {
		a.bar.stop()
	}
	return a.Stdout
}

// note tells the user something on standard error.
func (a *app) note(format string, values ...any) {
	a.noting.Lock()
	defer a.noting.Unlock()
	a.bar.around(func() { _, _ = io.WriteString(a.Stderr, "zklog: "+text.Safe(fmt.Sprintf(format, values...))+"\n") })
}

// show prints a result as JSON, or as the text that fill adds. A reader that has
// gone away changes nothing about the outcome.
func show[T any](a *app, result T, fill func(*render.Page)) (err error) {
	if a.json {
		err = render.JSON(a.out(), result)
	} else {
		page := &render.Page{Style: a.style()}
		fill(page)
		_, err = page.WriteTo(a.out())
	}
	return unlessClosedPipe(err)
}

func unlessClosedPipe(err error) error {
	if isClosedPipe(err) {
		return nil
	}
	return err
}

func isClosedPipe(err error) bool {
	const brokenPipe, noData = syscall.Errno(109), syscall.Errno(232)
	return errors.Is(err, syscall.EPIPE) || runtime.GOOS == "windows" && (errors.Is(err, brokenPipe) || errors.Is(err, noData))
}
