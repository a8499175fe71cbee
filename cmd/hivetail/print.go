package main

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"unicode"

	"github.com/hivetail/hivetail/pkg/render"
)

// printLines prints lines that may hold users' text.
func printLines(out io.Writer, lines ...string) error {
	for _, line := range lines {
		if _, err := fmt.Fprintln(out, render.Harmless(line)); err != nil {
			return err
		}
	}
	return nil
}

func printJSON(out io.Writer, value any) error {
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// printError prints an error as one line. There is nowhere to report a failure to do so.
func printError(out io.Writer, err error) {
	_ = printLines(out, "hivetail: "+strings.Join(strings.FieldsFunc(err.Error(), unicode.IsControl), " "))
}
