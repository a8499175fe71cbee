package sequence

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"sync"
)

// Store keeps values that change only by compare-and-set. An outage gives an error for which
// fault.IsUnavailable is true.
type Store interface {
	// Get gives a value, perhaps a stale one, and its revision: 0 if the key is missing.
	Get(ctx context.Context, key string) (value []byte, revision uint64, err error)
	// Swap writes a value if the key is still at that revision, and otherwise gives ErrConflict.
	// After any other error the value may or may not have been written.
	Swap(ctx context.Context, key string, value []byte, revision uint64) error
}

// ErrConflict says that a key has changed since it was read.
var ErrConflict = errors.New("the key has changed")

// Memory is a Store that lasts as long as the process. The zero value is empty.
type Memory struct {
	mu     sync.Mutex
	values map[string]revised
}

type revised struct {
	value    []byte
	revision uint64
}

// Get implements Store.
func (m *Memory) Get(_ context.Context, key string) ([]byte, uint64, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.values[key].value, m.values[key].revision, nil
}

// Swap implements Store.
func (m *Memory) Swap(_ context.Context, key string, value []byte, revision uint64) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.values[key].revision != revision {
		return ErrConflict
	}
	if m.values == nil {
		m.values = map[string]revised{}
	}
	m.values[key] = revised{value, revision + 1}
	return nil
}

// EncodeName makes one token of a NATS key or subject from any name. Every byte but an ASCII
// letter, a digit, "-" or "_" becomes "=" and two hexadecimal digits.
func EncodeName(name string) string {
	var token []byte
	for _, b := range []byte(name) {
		if 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' || '0' <= b && b <= '9' || b == '-' || b == '_' {
			token = append(token, b)
		} else {
			token = fmt.Appendf(token, "=%02X", b)
		}
	}
	return string(token)
}

// DecodeName undoes EncodeName. It takes any other character as it is.
func DecodeName(token string) (string, error) {
	name, err := url.PathUnescape(strings.NewReplacer("%", "%25", "=", "%").Replace(token))
	if err != nil {
		return "", fmt.Errorf("%w: in a sequence's name, \"=\" must be followed by two hexadecimal digits", ErrInvalid)
	}
	return name, nil
}
