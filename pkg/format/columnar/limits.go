package columnar

import (
	"errors"
	"fmt"
	"runtime"

	"github.com/dustin/go-humanize"
)

// Limits on what a file may declare.
const (
	MaxDepth           = 100       // types within types
	MaxFooterBytes     = 256 << 20 // a file's or a stripe's metadata
	MaxRowBytes        = 256 << 20 // one column's value in one row
	MaxRowElements     = 1 << 24   // the elements of one column's arrays and maps in one row
	MaxDictionaryBytes = 1 << 30
)

// ErrDamaged marks bytes that are not a valid file.
var ErrDamaged = errors.New("the file is damaged or incomplete")

// Damagedf makes an ErrDamaged that says what is wrong. It wraps no cause: a decoder's io.EOF must
// not pass for the end of the rows.
func Damagedf(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrDamaged, fmt.Sprintf(format, args...))
}

// TooLarge refuses something that passes a limit in bytes.
func TooLarge(what string, limit int) error {
	return fmt.Errorf("%s is larger than the limit of %s", what, humanize.IBytes(uint64(limit)))
}

// TooDeep refuses a type that passes MaxDepth.
func TooDeep() error {
	return fmt.Errorf("its types are nested deeper than the limit of %d", MaxDepth)
}

// TooManyElements refuses a row that passes MaxRowElements.
func TooManyElements() error {
	return fmt.Errorf("a row holds more elements than the limit of %d", MaxRowElements)
}

// guard turns a panic into an error: arrow-go meets some damage that way.
func guard(f func() error) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case runtime.Error:
			err = fmt.Errorf("%w: %w", ErrDamaged, cause)
		default:
			err = Damagedf("%v", cause)
		}
	}()
	return f()
}
