package ddl

import (
	"regexp"
	"strings"
)

var (
	borderLine = regexp.MustCompile(`^\s*\+-[-+]*\+\s*$`)
	// What Hive's and Spark's shells print around a statement.
	chatterLine = regexp.MustCompile(`^(OK\s*$|createtab_stmt\s*$|Time taken: |(\d+|No) rows? (selected|affected)|` +
		`(INFO|WARN|WARNING|SLF4J) *:|\d\d/\d\d/\d\d \d\d:\d\d:\d\d |Logging initialized|Beeline version|Closing: )`)
	prompt       = regexp.MustCompile(`^((hive|spark-sql|beeline)( \(\w+\))?|\d+: jdbc:\S*)>`)
	continuation = regexp.MustCompile(`^[. ]+>`)
)

// stripTranscript removes what a SQL shell adds to a statement: prompts, log lines and the borders
// of a result table. Every line keeps its number.
func stripTranscript(text string) string {
	lines := strings.Split(text, "\n")
	borders, prompted := 0, false
	for i, line := range lines {
		switch {
		case borderLine.MatchString(line):
			lines[i] = ""
			if borders++; borders%3 == 0 {
				lines[i] = ";"
			}
		case chatterLine.MatchString(line):
			lines[i] = ""
		case prompt.MatchString(line):
			lines[i], prompted = prompt.ReplaceAllString(line, ""), true
			continue
		case prompted && continuation.MatchString(line):
			lines[i] = continuation.ReplaceAllString(line, "")
			continue
		case borders%3 != 0 || isBoxed(line):
			lines[i] = strings.TrimSuffix(strings.TrimPrefix(strings.TrimSpace(line), "|"), "|")
		}
		prompted = false
	}
	return strings.Join(lines, "\n")
}

func isBoxed(line string) bool {
	line = strings.TrimSpace(line)
	return strings.HasPrefix(line, "|") && strings.HasSuffix(line, "|")
}
