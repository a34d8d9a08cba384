// Package fault holds the kinds of error that decide a command's exit code.
package fault

import (
	"errors"
	"fmt"
)

// ErrFound ends a command that has reported damage or a difference.
var ErrFound = errors.New("damage or a difference was found")

// Refusal is an action declined as unsafe, with nothing changed.
type Refusal struct{ error }

func (r *Refusal) Unwrap() error { return r.error }

// Refuse returns a *Refusal. Its text should end with what to do instead.
func Refuse(format string, values ...any) error {
	return &Refusal{fmt.Errorf(format, values...)}
}
