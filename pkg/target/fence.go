package target

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	mathrand "math/rand/v2"
	"strings"
	"time"

	"github.com/hivetail/hivetail/pkg/clickhouse"
	"github.com/hivetail/hivetail/pkg/delay"
	"github.com/hivetail/hivetail/pkg/fault"
)

// ErrFenced says that another writer has taken over.
var ErrFenced = errors.New("another writer has taken over")

// A guard is a condition that is true, or else makes the statement fail before it changes anything.
// ClickHouse lists a statement as running before it works out the guard. So once a guard has been
// made to fail, and the running statements have ended, nothing under it can land.
const unguarded = "1"

const (
	fencedMessage  = "hivetail: fenced"
	alteredMessage = "hivetail: altered"
	sharedMessage  = "hivetail: shared"
)

func guardOf(violation, from, message string) string {
	return fmt.Sprintf("(SELECT throwIf(%s, '%s') FROM %s) = 0", violation, message, from)
}

func failed(err error, message string) bool {
	refusal, ok := errors.AsType[*clickhouse.Error](err)
	return ok && refusal.Code == clickhouse.Thrown && strings.HasPrefix(refusal.Message, message)
}

func sortGuard(err error) error {
	switch {
	case failed(err, fencedMessage):
		return fault.Unavailablef("%w", ErrFenced)
	case failed(err, alteredMessage):
		return errors.New("the ClickHouse table was altered or replaced while hivetail was loading it")
	}
	return err
}

// inserting makes an insert synchronous, and keeps ClickHouse from taking it for a repeat.
func inserting() clickhouse.Settings {
	return clickhouse.Settings{
		"async_insert": 0, "distributed_foreground_insert": 1, "skip_unavailable_shards": 0,
		"insert_deduplication_token": rand.Text(), "insert_allow_materialized_columns": 1,
		"max_partitions_per_insert_block": 0, "parallel_distributed_insert_select": 0,
		"compile_expressions": 0, // each guard is new, and is worked out once
	}
}

// lane is a right to write that one writer has at a time: a deployment's shard, or a source's replays.
type lane struct {
	key   string
	shard int
}

func (s *site) replayLane() lane { return lane{key: "replay\t" + s.source()} }

// mark stands in the ID of every statement that writes in the lane.
func (s *site) mark(l lane) string {
	return "-" + digest(fmt.Sprint(s.identity, "\t", l.key, "\t", l.shard)) + "-"
}

// takeLane fences the lane's earlier writers, and returns the new epoch. Its low half is random, so
// that of two writers who raise it at once, only one passes its guard.
func (s *site) takeLane(ctx context.Context, sh *shape, l lane, guard string) (uint64, error) {
	if err := s.syncControl(ctx); err != nil {
		return 0, err
	}
	last, err := clickhouse.Value[uint64](ctx, s.client, "SELECT max(version) FROM "+s.epochs(l))
	if err != nil {
		return 0, err
	}
	epoch := (last>>32+1)<<32 | uint64(mathrand.Uint32())
	if err := s.put(ctx, guard, []entry{{Kind: kindEpoch, Key: l.key, Shard: l.shard, Version: epoch}}); err != nil {
		return 0, err
	}
	return epoch, s.drain(ctx, sh, s.mark(l))
}

func (s *site) epochs(l lane) string {
	return fmt.Sprintf("%s AND key = %s AND shard = %d", s.entries(kindEpoch), clickhouse.String(l.key), l.shard)
}

// drain kills the statements whose IDs hold the mark, and waits for them to end. One that waits for
// data from a paused client ends only when the server's receive time-out does.
func (s *site) drain(ctx context.Context, sh *shape, mark string) error {
	cluster := s.client.Cluster()
	if cluster != "" {
		if err := s.syncEverywhere(ctx, cluster, s.control); err != nil {
			return err
		}
	}
	marked := fmt.Sprintf("startsWith(initial_query_id, 'hivetail-') AND position(initial_query_id, %s) > 0", clickhouse.String(mark))
	running := fmt.Sprintf("SELECT count() FROM %s WHERE %s", s.onEveryServer(sh, "system.processes"), marked)
	for pause, killed := time.Millisecond, false; ; pause, killed = min(2*pause, 250*time.Millisecond), true {
		count, err := clickhouse.Value[int](ctx, s.client, running, runningServers(sh))
		if err != nil || count == 0 {
			return err
		}
		if !killed {
			// Another user's statement may not be killed, but can be waited for.
			err := s.client.Exec(ctx, fmt.Sprintf("KILL QUERY%s WHERE %s ASYNC", onCluster(cluster), marked), clickhouse.Settings{"distributed_ddl_output_mode": "throw_only_active"})
			if err != nil && !clickhouse.Is(err, clickhouse.AccessDenied) {
				return err
			}
		}
		if err := delay.For(ctx, pause); err != nil {
			return err
		}
	}
}
