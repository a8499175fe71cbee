package config

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

var (
	referencePattern = regexp.MustCompile(`\$\$\{|\$\{([^}]*)(\}?)`)
	variablePattern  = regexp.MustCompile(`^[A-Za-z_]\w*$`)
)

// expand replaces ${VARIABLE} and ${file:PATH} in a value; $${ stands for ${. In the user and
// password of a URL the replacement is escaped, so that any password fits there.
func expand(text, dir string, isURL bool) (string, error) {
	var b strings.Builder
	done := 0
	for _, at := range referencePattern.FindAllStringSubmatchIndex(text, -1) {
		b.WriteString(text[done:at[0]])
		done = at[1]
		if at[2] < 0 {
			b.WriteString("${")
			continue
		}
		name := text[at[2]:at[3]]
		if at[4] == at[5] {
			name = ""
		}
		value, err := lookUp(name, dir)
		if err != nil {
			return "", err
		}
		if isURL && inLogin(text[:at[0]], text[done:]) {
			value = strings.ReplaceAll(url.QueryEscape(value), "+", "%20")
		}
		b.WriteString(value)
	}
	return b.String() + text[done:], nil
}

// inLogin reports whether a reference between before and after is the user or the password of a URL.
func inLogin(before, after string) bool {
	if strings.HasSuffix(before, "password=") {
		return true
	}
	_, authority, hasScheme := strings.Cut(before[strings.LastIndex(before, ",")+1:], "://")
	login, _, hasLogin := strings.Cut(after, "@")
	// Without a colon beside it, the reference may stand for both, as in http://${LOGIN}@host.
	return hasScheme && hasLogin && !strings.ContainsAny(authority, "@/") && strings.Contains(authority+login, ":")
}

func lookUp(name, dir string) (string, error) {
	if path, ok := strings.CutPrefix(name, "file:"); ok {
		content, err := os.ReadFile(resolve(dir, path))
		return strings.TrimRight(string(content), "\r\n"), err
	}
	if !variablePattern.MatchString(name) {
		return "", fmt.Errorf("a reference is written ${VARIABLE} or ${file:PATH}; write $${ for a plain ${")
	}
	value, ok := os.LookupEnv(name)
	if !ok {
		return "", fmt.Errorf("the environment variable %s is not set", name)
	}
	return value, nil
}

var schemePattern = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+.-]*:/`)

// resolve makes a local path relative to dir, and leaves a URL as it is.
func resolve(dir, path string) string {
	if path == "" || filepath.IsAbs(path) || schemePattern.MatchString(path) {
		return path
	}
	return filepath.Join(dir, path)
}
