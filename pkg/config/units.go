package config

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// Bytes is a size, written like 1GiB.
type Bytes int64

// ParseBytes reads a size such as 512MiB or 2GB.
func ParseBytes(text string) (Bytes, error) {
	n, err := humanize.ParseBytes(strings.TrimSpace(text))
	if err != nil || n > math.MaxInt64 || strings.Contains(text, ",") { // 1,5GiB would be read as 15
		return 0, errors.New("expected a size such as 512MiB or 2GiB")
	}
	return Bytes(n), nil
}

func (b Bytes) String() string { return strings.ReplaceAll(humanize.IBytes(uint64(b)), " ", "") }

// Share is a fraction of 1, written like 1%.
type Share float64

// parseShare refuses a bare 1, which might mean 1% or all.
func parseShare(text string) (Share, error) {
	number, percent := strings.CutSuffix(text, "%")
	share, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if percent {
		share /= 100
	}
	if valid := share >= 0 && (share < 1 || share == 1 && percent); err != nil || !valid {
		return 0, errors.New("expected a share from 0% to 100%")
	}
	return Share(share), nil
}

// parseDuration adds days, as in 7d or 1d12h, to what the time package reads.
func parseDuration(text string) (time.Duration, error) {
	invalid := errors.New("expected a duration such as 30s, 12h or 7d")
	text = strings.ToLower(strings.ReplaceAll(text, " ", ""))
	var days uint64
	if number, rest, ok := strings.Cut(text, "d"); ok {
		var err error
		if days, err = strconv.ParseUint(number, 10, 16); err != nil {
			return 0, invalid
		}
		text = "0s" + rest
	}
	d, err := time.ParseDuration(text)
	if d += time.Duration(days) * 24 * time.Hour; err != nil || d < 0 {
		return 0, invalid
	}
	return d, nil
}
