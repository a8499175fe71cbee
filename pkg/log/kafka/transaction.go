package kafka

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/hivetail/hivetail/pkg/log"
	"github.com/hivetail/hivetail/pkg/stored"
)

const (
	// transactionTimeout leaves an owner its ten seconds, and a commit time to wait out an election.
	transactionTimeout = 40 * time.Second
	// shardSendBytes keeps one stuck shard from taking all of the memory for sending.
	shardSendBytes = 16 << 20
	// recordOverhead is about what a buffered record takes beside its bytes.
	recordOverhead = 256
	abortTimeout   = 2 * time.Second
)

// ownership implements log.Shard with a transactional producer of its own.
type ownership struct {
	log      *Log
	group    string
	input    *topic
	index    int
	position log.Position

	client        *kgo.Client
	transactional string
	producerID    int64
	epoch         int16
	sending       *semaphore.Weighted

	// alive ends with the first failure, which is its cause.
	alive context.Context
	fail  context.CancelCauseFunc
	// touched has the topics of the open transaction, and is empty between transactions.
	touched map[string]bool
}

// take fences the shard's earlier owners, and then reads what they committed.
func (l *Log) take(ctx context.Context, group string, input *topic, index int) (*ownership, error) {
	o := &ownership{
		log: l, group: group, input: input, index: index, transactional: fmt.Sprintf("%s.%d", group, index),
		sending: semaphore.NewWeighted(shardSendBytes), touched: map[string]bool{},
	}
	var err error
	o.client, err = l.newClient(kgo.TransactionalID(o.transactional), kgo.TransactionTimeout(transactionTimeout),
		kgo.ConcurrentTransactionsBackoff(2*time.Millisecond), kgo.MaxBufferedRecords(math.MaxInt32))
	if err != nil {
		return nil, err
	}
	o.alive, o.fail = context.WithCancelCause(context.Background())
	err = l.persist(ctx, func(ctx context.Context) (err error) {
		o.producerID, o.epoch, err = o.client.ProducerID(ctx)
		return err
	})
	if err == nil {
		err = l.confirmSame(ctx, input, positionsTopic(input.Name))
	}
	if err == nil {
		o.position, err = l.Position(ctx, group, input.Name, index)
	}
	if err != nil {
		o.end()
		return nil, err
	}
	return o, nil
}

func (o *ownership) Index() int { return o.index }

func (o *ownership) Position() log.Position { return o.position }

// step runs part of a transaction, unless or until the ownership has failed.
func (o *ownership) step(ctx context.Context, do func(context.Context) error) error {
	if o.alive.Err() != nil {
		return context.Cause(o.alive)
	}
	limited, cancel := context.WithTimeout(ctx, 2*o.log.options.patience)
	defer cancel()
	defer context.AfterFunc(o.alive, cancel)()
	if err := do(limited); err != nil {
		o.fail(o.log.explain(ctx, err))
	}
	return context.Cause(o.alive)
}

func (o *ownership) Append(ctx context.Context, records ...log.Record) error {
	return o.step(ctx, func(ctx context.Context) error {
		for _, r := range records {
			if err := o.produce(ctx, r); err != nil {
				return err
			}
		}
		return nil
	})
}

func (o *ownership) produce(ctx context.Context, r log.Record) error {
	t, err := o.log.topic(ctx, r.Topic, ever)
	if err != nil {
		return err
	}
	if err := t.Check(r, log.MaxRecordBytes); err != nil {
		return settled{err}
	}
	if len(o.touched) == 0 {
		if err := o.client.BeginTransaction(); err != nil {
			return err
		}
	}
	o.touched[r.Topic] = true
	size := int64(r.Size() + recordOverhead)
	if err := o.sending.Acquire(ctx, size); err != nil {
		return err
	}
	if err := o.log.sending.Acquire(ctx, size); err != nil {
		return err
	}
	o.client.Produce(o.alive, outgoing(r), func(_ *kgo.Record, err error) {
		if err != nil {
			o.fail(o.log.explain(o.alive, fmt.Errorf("topic %s: %w", t.Name, err)))
		}
		o.log.sending.Release(size)
		o.sending.Release(size)
	})
	return nil
}

func (o *ownership) Commit(ctx context.Context, position log.Position) error {
	return o.step(ctx, func(ctx context.Context) error {
		if err := position.Check(); err != nil {
			return settled{err}
		}
		encoded := stored.Encode(version, mark{Offset: position.Offset, Note: []byte(position.Note), TopicID: o.input.identity()})
		// This record also makes the client end a transaction that has no other.
		err := o.produce(ctx, log.Record{
			Topic: positionsTopic(o.input.Name), Shard: copiesShard, Key: markKey(o.group, o.input.Name, o.index), Value: encoded,
		})
		if err != nil {
			return err
		}
		parts, during := errgroup.WithContext(ctx)
		parts.Go(func() error { return o.client.Flush(during) })
		parts.Go(func() error { return o.commitOffset(during, position.Offset, string(encoded)) })
		// A producer knows topics by name, and would carry on in one that has been created again.
		parts.Go(func() error { return o.log.confirmSame(during, o.input, slices.Collect(maps.Keys(o.touched))...) })
		if err := parts.Wait(); err != nil {
			return err
		}
		if err := o.checkWhole(ctx); err != nil {
			return err
		}
		if err := o.client.EndTransaction(ctx, kgo.TryCommit); err != nil {
			return err
		}
		clear(o.touched)
		o.position = position
		return nil
	})
}

// checkWhole makes sure that every record has been acknowledged, and that the client has not
// recovered from an error by taking a new epoch, which aborts what came before.
func (o *ownership) checkWhole(ctx context.Context) error {
	if err := o.sending.Acquire(ctx, shardSendBytes); err != nil {
		return err
	}
	o.sending.Release(shardSendBytes)
	if err := context.Cause(o.alive); err != nil {
		return err
	}
	id, epoch, err := o.client.ProducerID(ctx)
	if err == nil && (id != o.producerID || epoch != o.epoch) {
		return kerr.InvalidProducerEpoch
	}
	return err
}

// commitOffset names no member of the group: the producer's epoch is the fence.
func (o *ownership) commitOffset(ctx context.Context, offset int64, metadata string) error {
	add := kmsg.NewPtrAddOffsetsToTxnRequest()
	add.TransactionalID, add.ProducerID, add.ProducerEpoch, add.Group = o.transactional, o.producerID, o.epoch, o.group
	partition := kmsg.NewTxnOffsetCommitRequestTopicPartition()
	partition.Partition, partition.Offset, partition.Metadata = int32(o.index), offset, &metadata
	commit := kmsg.NewPtrTxnOffsetCommitRequest()
	commit.TransactionalID, commit.ProducerID, commit.ProducerEpoch, commit.Group = o.transactional, o.producerID, o.epoch, o.group
	commit.Topics = []kmsg.TxnOffsetCommitRequestTopic{{Topic: o.input.Name, Partitions: []kmsg.TxnOffsetCommitRequestTopicPartition{partition}}}
	return o.log.persist(ctx, func(ctx context.Context) error {
		added, err := add.RequestWith(ctx, o.client)
		if err != nil {
			return err
		}
		if err := codeError(added.ErrorCode); err != nil {
			return err
		}
		committed, err := commit.RequestWith(ctx, o.client)
		if err != nil {
			return err
		}
		for _, t := range committed.Topics {
			for _, p := range t.Partitions {
				return codeError(p.ErrorCode)
			}
		}
		return errNoAnswer
	})
}

// end aborts an open transaction, which would keep every reader of its topics waiting. If that
// fails, the next owner or the transaction's time-out does it.
func (o *ownership) end() {
	o.fail(log.ErrFenced)
	defer o.client.Close()
	if len(o.touched) == 0 {
		return
	}
	clear(o.touched)
	ctx, cancel := context.WithTimeout(context.Background(), abortTimeout)
	defer cancel()
	if o.client.AbortBufferedRecords(ctx) != nil {
		return
	}
	// The client would not abort a transaction that holds only offsets.
	abort := kmsg.NewPtrEndTxnRequest()
	abort.TransactionalID, abort.ProducerID, abort.ProducerEpoch = o.transactional, o.producerID, o.epoch
	_ = o.log.persist(ctx, func(ctx context.Context) error {
		response, err := abort.RequestWith(ctx, o.client)
		if err != nil {
			return err
		}
		return codeError(response.ErrorCode)
	})
}
