// Package fault sorts errors by what should happen next.
package fault

import (
	"errors"
	"fmt"
)

type usageError struct{ error }

func (e usageError) Unwrap() error { return e.error }

// Usagef makes an error that only a change to the command or the configuration can cure.
// Its one line names the cause and the remedy.
func Usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// IsUsage reports whether err comes from Usagef.
func IsUsage(err error) bool { return errors.As(err, new(usageError)) }

type unavailableError struct{ error }

func (e unavailableError) Unwrap() error { return e.error }

// Unavailablef makes an error that waiting may cure: a server is down, slow or overloaded. Its
// one line names the server and the setting to check, and holds no password.
func Unavailablef(format string, args ...any) error {
	return unavailableError{fmt.Errorf(format, args...)}
}

// IsUnavailable reports whether err comes from Unavailablef.
func IsUnavailable(err error) bool { return errors.As(err, new(unavailableError)) }
