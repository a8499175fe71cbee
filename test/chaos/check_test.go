package chaos

import (
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/status"
)

func lines(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == '\n' })
}

// noteIDs fails the test if an ID has ever been seen on two different rows. Rows of a generation
// that has been replaced are gone by the end, so this looks all along, at a sample.
func (c *cluster) noteIDs() {
	for _, line := range lines(c.db.Query(c.t, "SELECT id, dt, n FROM t WHERE n > 0 AND id % 16 = 1")) {
		id, row, _ := strings.Cut(line, "\t")
		if earlier, seen := c.ids[id]; seen {
			require.Equal(c.t, earlier, row, "ID %s has been used again", id)
		}
		c.ids[id] = row
	}
}

// settle lets the pipeline finish, as far as its own status can tell.
func (c *cluster) settle() {
	c.clickhouse.LoseReplyTo(func([]byte) bool { return false })
	c.hive.closeFile()
	c.thaw(time.Now().Add(frozenFor))
	var read int64
	for _, files := range c.hive.files {
		for _, rows := range files {
			read += int64(len(rows))
		}
	}
	var result fmt.Stringer
	for deadline := time.Now().Add(3 * time.Minute); time.Now().Before(deadline); time.Sleep(200 * time.Millisecond) {
		answer := c.command("status", "--json")
		var all status.Deployment
		if result = answer; json.Unmarshal([]byte(answer.Stdout), &all) != nil {
			continue
		}
		p := all.Pipelines[0]
		swapping := slices.ContainsFunc(p.Stages[len(p.Stages)-1].Shards, func(s status.Shard) bool { return s.Committed < s.End })
		if !swapping && (p.Rows.Read == read || c.lostLog && c.hasAllRows()) && p.LagSeconds == 0 && !slices.ContainsFunc(p.Partitions, func(p status.Partition) bool { return p.State != status.Loaded }) {
			return
		}
	}
	c.t.Fatalf("the pipeline has not caught up with %d rows: %s", read, result)
}

func (c *cluster) hasAllRows() bool {
	return c.db.Query(c.t, "SELECT uniqExact(dt, n) FROM t") == fmt.Sprint(len(c.hive.expected().Rows))
}

func (c *cluster) output(args ...string) []string {
	result := c.command(args...)
	require.Equal(c.t, 0, result.Status, "%s", result)
	return lines(result.Stdout)
}

// check compares ClickHouse, the counts and the rejects with the model.
func (c *cluster) check(gapless bool) error {
	c.settle()
	if c.needsReplay {
		c.output("replay", "p")
	}
	c.noteIDs()
	got := outcome{Rows: lines(c.db.Query(c.t, "SELECT dt, n, word, small FROM t WHERE n > 0"))}
	for dt := range partitions {
		for _, line := range c.output("dups", "p", fmt.Sprint(dt), "--columns", "word", "--min-count", "1") {
			got.Counts = append(got.Counts, fmt.Sprint(dt, "\t", line))
		}
	}
	for _, line := range c.output("rejects", "p") {
		fields := strings.Split(line, "\t")
		got.Rejects = append(got.Rejects, fmt.Sprint(fields[0], " ", path.Base(fields[1]), " ", fields[2]))
	}
	got.sort()
	want := c.hive.expected()
	if c.lostLog {
		want.Rejects = slices.DeleteFunc(want.Rejects, func(reject string) bool { return !slices.Contains(got.Rejects, reject) })
	}
	problems := errors.Join(differ("rows", want.Rows, got.Rows), differ("counts", want.Counts, got.Counts), differ("rejects", want.Rejects, got.Rejects))

	var rows, distinct, lowest, highest int
	_, err := fmt.Sscan(c.db.Query(c.t, "SELECT count(), uniqExact(id), min(id), max(id) FROM t WHERE n > 0"), &rows, &distinct, &lowest, &highest)
	require.NoError(c.t, err)
	if distinct != rows || gapless && (lowest != 1 || highest != rows) {
		problems = errors.Join(problems, fmt.Errorf("%d rows have %d distinct IDs from %d to %d", rows, distinct, lowest, highest))
	}
	if c.shared && c.db.Query(c.t, "SELECT count() FROM t WHERE n < 0") != "1" {
		problems = errors.Join(problems, errors.New("the row from elsewhere is gone"))
	}
	c.t.Logf("checked %d rows with IDs up to %d, %d counts and %d rejects", rows, highest, len(got.Counts), len(got.Rejects))
	return problems
}

// differ compares two multisets.
func differ(what string, want, got []string) error {
	balance := map[string]int{}
	for _, item := range want {
		balance[item]--
	}
	for _, item := range got {
		balance[item]++
	}
	var lost, extra []string
	for item, n := range balance {
		if n < 0 {
			lost = append(lost, item)
		} else if n > 0 {
			extra = append(extra, item)
		}
	}
	if len(lost)+len(extra) == 0 {
		return nil
	}
	return fmt.Errorf("%s: %d lost, such as %q; %d doubled or stale, such as %q", what, len(lost), lost[:min(len(lost), 3)], len(extra), extra[:min(len(extra), 3)])
}
