// Package stored writes small values as JSON objects that carry their format version.
package stored

import (
	"encoding/json"
	"fmt"
)

type envelope[T any] struct {
	Version int `json:"version"`
	Value   T   `json:"value"`
}

// Encode wraps a value that JSON can hold.
func Encode(version int, value any) []byte {
	encoded, err := json.Marshal(envelope[any]{version, value})
	if err != nil {
		panic(fmt.Sprintf("%T cannot be stored: %v", value, err))
	}
	return encoded
}

// Decode fills value, and refuses any other format version.
func Decode(version int, encoded []byte, value any) error {
	var e envelope[json.RawMessage]
	if err := json.Unmarshal(encoded, &e); err != nil {
		return fmt.Errorf("not a value that hivetail stored: %w", err)
	}
	if err := CheckVersion(version, e.Version); err != nil {
		return err
	}
	return json.Unmarshal(e.Value, value)
}

// CheckVersion refuses a format version other than the known one.
func CheckVersion(known, found int) error {
	if found != known {
		return fmt.Errorf("stored in format version %d, and this hivetail reads version %d: run the release that wrote it, or a later one", found, known)
	}
	return nil
}
