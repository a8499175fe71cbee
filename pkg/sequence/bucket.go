package sequence

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/hivetail/hivetail/pkg/fault"
)

// callTimeout bounds one call to JetStream, which does not answer what it loses in an election.
const callTimeout = 2 * time.Second

// bucket is a Store in a JetStream key-value bucket.
type bucket struct {
	*NATS
	// handle is dropped after any failure, since the bucket may be gone.
	handle atomic.Pointer[jetstream.KeyValue]
}

// Direct keeps counters in the bucket, which it creates whenever it is missing.
func (n *NATS) Direct() *Direct { return NewDirect(&bucket{NATS: n}) }

// Check changes nothing, and says whether JetStream answers and an existing bucket is fit for counters.
func (n *NATS) Check(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	_, err := n.openBucket(ctx, false)
	return err
}

func (n *NATS) openBucket(ctx context.Context, create bool) (jetstream.KeyValue, error) {
	js, err := jetstream.New(n.Conn)
	if err != nil {
		return nil, err
	}
	kv, err := js.KeyValue(ctx, n.bucket)
	if errors.Is(err, jetstream.ErrBucketNotFound) {
		if !create {
			return nil, nil
		}
		if kv, err = n.createBucket(ctx, js); fault.IsUsage(err) {
			return nil, err
		}
	}
	if err != nil {
		return nil, n.unavailable(err)
	}
	status, err := kv.Status(ctx)
	if err != nil {
		return nil, n.unavailable(err)
	}
	if settings := status.Config(); settings.TTL != 0 || settings.Storage != jetstream.FileStorage {
		return nil, fault.Usagef("the NATS bucket %s would forget ID counters: give it file storage and no TTL, or name another in nats.bucket", n.bucket)
	}
	return kv, nil
}

// createBucket asks JetStream itself whether it can replicate: a single server may have a cluster's
// name too, as every leaf node does.
func (n *NATS) createBucket(ctx context.Context, js jetstream.JetStream) (jetstream.KeyValue, error) {
	const notClustered, needsMaxBytes = 10074, 10113
	settings := jetstream.KeyValueConfig{
		Bucket: n.bucket, Description: "hivetail's ID counters", Replicas: cmp.Or(n.replicas, 3), Storage: jetstream.FileStorage,
	}
	kv, err := js.CreateKeyValue(ctx, settings)
	if hasCode(err, notClustered) {
		if n.replicas > 1 {
			return nil, fault.Usagef("NATS at %s is a single server (%w): leave out nats.replicas", n.hosts, err)
		}
		settings.Replicas = 1
		kv, err = js.CreateKeyValue(ctx, settings)
	}
	if hasCode(err, needsMaxBytes) {
		return nil, fault.Usagef("NATS at %s wants a size limit on each bucket: create the bucket %s yourself, with file storage and no TTL", n.hosts, n.bucket)
	}
	return kv, err
}

func hasCode(err error, code jetstream.ErrorCode) bool {
	refusal, ok := errors.AsType[*jetstream.APIError](err)
	return ok && refusal.ErrorCode == code
}

func (b *bucket) call(ctx context.Context, do func(context.Context, jetstream.KeyValue) error) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	handle := b.handle.Load()
	if handle == nil {
		kv, err := b.openBucket(ctx, true)
		if err != nil {
			return err
		}
		handle = &kv
		b.handle.Store(handle)
	}
	err := do(ctx, *handle)
	switch {
	case err == nil:
		return nil
	case errors.Is(err, jetstream.ErrKeyRevisionMismatch), errors.Is(err, jetstream.ErrKeyExists):
		return ErrConflict
	}
	b.handle.Store(nil)
	return b.unavailable(err)
}

func (b *bucket) Get(ctx context.Context, key string) (value []byte, revision uint64, err error) {
	err = b.call(ctx, func(ctx context.Context, kv jetstream.KeyValue) error {
		entry, err := kv.Get(ctx, key)
		if err == nil {
			value, revision = entry.Value(), entry.Revision()
		} else if errors.Is(err, jetstream.ErrKeyNotFound) {
			return nil
		}
		return err
	})
	return value, revision, err
}

func (b *bucket) Swap(ctx context.Context, key string, value []byte, revision uint64) error {
	return b.call(ctx, func(ctx context.Context, kv jetstream.KeyValue) (err error) {
		if revision == 0 {
			_, err = kv.Create(ctx, key, value)
		} else {
			_, err = kv.Update(ctx, key, value, revision)
		}
		return err
	})
}
