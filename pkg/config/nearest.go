package config

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

var keyPattern = regexp.MustCompile(`^[\pL\pN_.-]{0,40}`)

// unknownKey names the nearest known key. It quotes only the start of a key such as
// password:secret, where the blank was forgotten.
func unknownKey(key string, settings []setting, path string) error {
	var known []string
	for _, s := range settings {
		known = append(known, s.key())
	}
	if path == "" {
		known = append(known, defaultsKey, pipelinesKey)
	}
	start := keyPattern.FindString(key)
	if strings.HasPrefix(key[len(start):], ":") {
		return fmt.Errorf("put a blank after the colon of %q", start)
	}
	typed := strings.ToLower(start)
	nearest := slices.MinFunc(known, func(a, b string) int { return distance(typed, a) - distance(typed, b) })
	return fmt.Errorf("unknown key %q; the nearest known key is %q", start, nearest)
}

// distance counts the insertions and deletions that turn a into b.
func distance(a, b string) int {
	common := make([]int, len(b)+1) // the longest common subsequence of a so far and each b[:j]
	for i := range len(a) {
		diagonal := 0
		for j := range len(b) {
			above := common[j+1]
			if a[i] == b[j] {
				common[j+1] = diagonal + 1
			} else {
				common[j+1] = max(above, common[j])
			}
			diagonal = above
		}
	}
	return len(a) + len(b) - 2*common[len(b)]
}
