// Package idgen grants ID ranges over NATS and HTTP. It keeps nothing itself, so any number of
// replicas may run.
package idgen

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"github.com/hivetail/hivetail/pkg/sequence"
)

const (
	queue           = "idgen"
	maxRequestBytes = 4 << 10
	// concurrency bounds the requests from NATS that are worked on at once.
	concurrency = 256
)

// Service is one replica.
type Service struct {
	nats       *sequence.NATS
	operations map[sequence.Operation]operation
	logger     *slog.Logger
}

// operation answers a request in JSON about a sequence.
type operation func(ctx context.Context, name string, body []byte) (any, error)

// New serves the counters in a connection's bucket. logger may be nil.
func New(n *sequence.NATS, logger *slog.Logger) *Service {
	direct := n.Direct()
	return &Service{nats: n, logger: cmp.Or(logger, slog.New(slog.DiscardHandler)), operations: map[sequence.Operation]operation{
		sequence.OpJoin:  decoding(direct.Join),
		sequence.OpLease: decoding(direct.Lease),
		sequence.OpStart: decoding(direct.Start),
		sequence.OpTake:  decoding(direct.Take),
		sequence.OpStatus: func(ctx context.Context, name string, _ []byte) (any, error) {
			return direct.Status(ctx, name)
		},
	}}
}

// decoding refuses unknown fields: a misspelt idempotency key must not pass for none.
func decoding[Request, Reply any](do func(context.Context, string, Request) (Reply, error)) operation {
	return func(ctx context.Context, name string, body []byte) (any, error) {
		if len(body) > maxRequestBytes {
			return nil, fmt.Errorf("%w: the body is over %d bytes", sequence.ErrInvalid, maxRequestBytes)
		}
		var request Request
		decoder := json.NewDecoder(bytes.NewReader(body))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&request); err != nil {
			return nil, fmt.Errorf("%w: the body must be a JSON object: %w", sequence.ErrInvalid, err)
		}
		if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
			return nil, fmt.Errorf("%w: the body goes on after its JSON object", sequence.ErrInvalid)
		}
		return do(ctx, name, request)
	}
}

// Run serves requests from NATS until ctx ends, and finishes those that it has begun.
func (s *Service) Run(ctx context.Context) (err error) {
	requests := make(chan *nats.Msg, 16*concurrency)
	var working errgroup.Group
	working.SetLimit(concurrency)
	defer func() { err = errors.Join(err, working.Wait()) }()
	served := map[*nats.Subscription]sequence.Operation{}
	for op := range s.operations {
		subscription, err := s.nats.Conn.ChanQueueSubscribe(s.nats.SubjectPrefix(op)+">", queue, requests)
		if err != nil {
			return fmt.Errorf("idgen cannot subscribe on NATS: %w", err)
		}
		defer func() { _ = subscription.Unsubscribe() }() // it fails only if the connection has closed
		served[subscription] = op
	}
	for {
		select {
		case <-ctx.Done():
			return nil
		case request := <-requests:
			deadline := time.Now().Add(sequence.ServeTimeout)
			working.Go(func() error {
				ctx, cancel := context.WithDeadline(context.WithoutCancel(ctx), deadline)
				defer cancel()
				s.answer(ctx, served[request.Sub], request)
				return nil
			})
		}
	}
}

func (s *Service) answer(ctx context.Context, op sequence.Operation, request *nats.Msg) {
	if request.Reply == "" {
		return // a range that nobody hears of is a gap
	}
	var reply any
	name, err := sequence.DecodeName(strings.TrimPrefix(request.Subject, s.nats.SubjectPrefix(op)))
	if err == nil {
		reply, err = s.operations[op](ctx, name, request.Data)
	}
	if err != nil {
		reply, _ = sequence.FailureOf(err)
	}
	encoded, err := json.Marshal(reply)
	if err == nil {
		err = request.Respond(encoded)
	}
	if err != nil {
		s.logger.Warn("idgen could not answer", "sequence", name, "error", err)
	}
}
