package config

import (
	"flag"
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var update = flag.Bool("update", false, "write docs/configuration.md anew")

const (
	referenceFile = "../../docs/configuration.md"
	// The page is written by hand above this line, and from the settings' tags below it.
	referenceMark = "<!-- The rest is generated from pkg/config: go test ./pkg/config -update -->\n"
)

func TestTheReferencePageIsCurrent(t *testing.T) {
	page, err := os.ReadFile(referenceFile)
	require.NoError(t, err)
	introduction, _, found := strings.Cut(string(page), referenceMark)
	require.True(t, found)

	want := introduction + referenceMark +
		referenceTable(t, "Deployment settings", Config{}) + referenceTable(t, "Pipeline settings", Pipeline{}) +
		referenceTable(t, "TLS settings", TLS{}) + referenceTable(t, "Kerberos settings", Kerberos{})
	if *update {
		require.NoError(t, os.WriteFile(referenceFile, []byte(want), 0o600))
		return
	}
	require.Equal(t, want, string(page), "run: go test ./pkg/config -update")
}

func referenceTable(t *testing.T, title string, section any) string {
	t.Helper()
	return "\n## " + title + "\n\n| Setting | Value | Default | Meaning |\n|---|---|---|---|\n" + referenceRows(t, reflect.TypeOf(section), "")
}

func referenceRows(t *testing.T, section reflect.Type, path string) string {
	t.Helper()
	var rows strings.Builder
	for _, s := range settingsOf(reflect.New(section).Elem(), path) {
		require.NotEmpty(t, s.tag.Get("doc"), "%s lacks a doc tag", s.path)
		inner := s.value.Type()
		if inner.Kind() == reflect.Pointer || inner.Kind() == reflect.Slice {
			inner = inner.Elem()
		}
		value, beneath := s.typeName(), ""
		switch {
		case inner == reflect.TypeFor[TLS]() || inner == reflect.TypeFor[Kerberos]():
			value = fmt.Sprintf("[%s](#%s-settings)", inner.Name(), strings.ToLower(inner.Name()))
		case inner.Kind() == reflect.Struct:
			if value, beneath = "section", referenceRows(t, inner, s.path); s.value.Kind() == reflect.Slice {
				value = "list of sections"
			}
		case s.value.Kind() == reflect.Map:
			value = "map"
		case s.holds() == "path":
			value = "path"
		case len(s.choices()) > 0:
			value = "`" + strings.Join(s.choices(), "`, `") + "`"
		}
		byDefault := s.tag.Get("default")
		if byDefault != "" {
			byDefault = "`" + byDefault + "`"
		}
		meaning := strings.NewReplacer("*", `\*`, "<", `\<`).Replace(s.tag.Get("doc"))
		fmt.Fprintf(&rows, "| `%s` | %s | %s | %s |\n%s", s.path, value, byDefault, meaning, beneath)
	}
	return rows.String()
}
