//go:build long && linux

// Package bench runs hivetail and its peers in turn on the same files and servers, checks that their
// answers agree, and prints the figures. It asserts nothing about time.
package bench

import (
	"bytes"
	"cmp"
	"fmt"
	"hash/crc64"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/testenv"
	"github.com/hivetail/hivetail/test/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

func setting(t *testing.T, name string, fallback float64) float64 {
	value, err := strconv.ParseFloat(cmp.Or(os.Getenv("HIVETAIL_BENCH_"+name), fmt.Sprint(fallback)), 64)
	require.NoError(t, err)
	return value
}

func scaled(t *testing.T, rows int64) int64 { return int64(float64(rows) * setting(t, "SCALE", 1)) }

// contender is one way to do a job.
type contender struct {
	name    string
	prepare func()              // not timed; may be nil
	run     func() (peak int64) // the peak memory of its process or query, or 0
	answer  func() string       // not timed; nil if it does another job
}

// race runs the contenders in turn, several times, and prints their medians against the first's.
func race(t *testing.T, job string, contenders ...contender) {
	walls, cpus, peaks := make([][]float64, len(contenders)), make([][]float64, len(contenders)), make([]int64, len(contenders))
	var answer string
	for round := range int(setting(t, "RUNS", 3)) {
		for i, c := range contenders {
			if c.prepare != nil {
				c.prepare()
			}
			awaitQuiet(t)
			began, cpu := time.Now(), machineCPU(t)
			peaks[i] = max(peaks[i], c.run())
			walls[i], cpus[i] = append(walls[i], time.Since(began).Seconds()), append(cpus[i], machineCPU(t)-cpu)
			if c.answer != nil && round == 0 {
				got := c.answer()
				answer = cmp.Or(answer, got)
				require.Equal(t, answer, got, "%s: %s disagrees with %s", job, c.name, contenders[0].name)
			}
		}
	}
	for i, c := range contenders {
		ratio, peak := "", ""
		if i > 0 {
			ratio = fmt.Sprintf("%.2f×", median(walls[i])/median(walls[0]))
		}
		if peaks[i] > 0 {
			peak = fmt.Sprint(peaks[i]>>20, " MiB")
		}
		fmt.Printf("| %s | %s | %.2f s | %.1f CPU s | %s | %s |\n", job, c.name, median(walls[i]), median(cpus[i]), peak, ratio)
	}
}

func median(values []float64) float64 { return quantile(values, 0.5) }

func quantile(values []float64, q float64) float64 {
	return slices.Sorted(slices.Values(values))[int(q*float64(len(values)))]
}

const ticksPerSecond = 100

func fieldsOf(t *testing.T, file string, first int, more ...int) (sum float64) {
	text, err := os.ReadFile(file)
	require.NoError(t, err)
	for _, i := range append(more, first) {
		value, err := strconv.ParseFloat(strings.Fields(string(text))[i], 64)
		require.NoError(t, err)
		sum += value
	}
	return sum
}

// machineCPU is the busy seconds of all cores, so that the servers' work counts too.
func machineCPU(t *testing.T) float64 {
	return fieldsOf(t, "/proc/stat", 1, 2, 3, 6, 7) / ticksPerSecond
}

func processCPU(t *testing.T, pid int) float64 {
	return fieldsOf(t, fmt.Sprintf("/proc/%d/stat", pid), 13, 14) / ticksPerSecond
}

// awaitQuiet keeps one contender's merges and write-back from being charged to the next.
func awaitQuiet(t *testing.T) {
	syscall.Sync()
	for range 25 {
		before := machineCPU(t)
		time.Sleep(200 * time.Millisecond)
		if machineCPU(t)-before < 0.05 {
			return
		}
	}
}

var highWater = regexp.MustCompile(`VmHWM:\s+(\d+) kB`)

// peakOf is a running process's peak resident memory, or 0. That of wait(2) would count its parent's.
func peakOf(pid int) int64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid)) // it may just have ended
	var kilobytes int64
	if found := highWater.FindSubmatch(status); found != nil {
		kilobytes, _ = strconv.ParseInt(string(found[1]), 10, 64) // these are digits
	}
	return kilobytes << 10
}

// execute runs a program in the site, with its output in the file "out", and gives its peak memory.
func execute(t *testing.T, site *rig.Site, program string, args ...string) (peak int64) {
	out, err := os.Create(site.Path("out"))
	require.NoError(t, err)
	var stderr bytes.Buffer
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = site.Dir, out, &stderr
	require.NoError(t, cmd.Start())
	done := make(chan struct{})
	var watching sync.WaitGroup
	watching.Go(func() {
		for {
			peak = max(peak, peakOf(cmd.Process.Pid))
			select {
			case <-done:
				return
			case <-time.After(20 * time.Millisecond):
			}
		}
	})
	err = cmd.Wait()
	close(done)
	watching.Wait()
	require.NoError(t, cmp.Or(err, out.Close()), "%s: %s", cmd, &stderr)
	return peak
}

var queryMemory = regexp.MustCompile(`"memory_usage":"(\d+)"`)

// query runs SQL in ClickHouse, with its output in the file "out", and gives its peak memory.
func query(t *testing.T, site *rig.Site, db *testenv.Database, sql string) (peak int64) {
	response, err := http.Post(db.Server.URL()+"/?enable_http_compression=0&database="+db.Name, "text/plain", strings.NewReader(sql))
	require.NoError(t, err)
	out, err := os.Create(site.Path("out"))
	require.NoError(t, err)
	_, err = io.Copy(out, response.Body)
	require.NoError(t, cmp.Or(err, response.Body.Close(), out.Close()))
	if response.StatusCode != http.StatusOK {
		t.Fatalf("%s: %s", sql, read(t, site.Path("out")))
	}
	if found := queryMemory.FindStringSubmatch(response.Header.Get("X-ClickHouse-Summary")); found != nil {
		peak, _ = strconv.ParseInt(found[1], 10, 64) // these are digits
	}
	return peak
}

func read(t *testing.T, file string) []byte {
	text, err := os.ReadFile(file)
	require.NoError(t, err)
	return text
}

// digest stands for a file's lines in any order.
func digest(t *testing.T, file string) string {
	table := crc64.MakeTable(crc64.ISO)
	var count, sum uint64
	for line := range bytes.Lines(read(t, file)) {
		count, sum = count+1, sum+crc64.Checksum(line, table)*0x9e3779b97f4a7c15>>7
	}
	require.Positive(t, count)
	return fmt.Sprintf("%d lines, sum %x", count, sum)
}
