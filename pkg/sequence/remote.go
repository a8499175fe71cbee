package sequence

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go"

	"github.com/hivetail/hivetail/pkg/fault"
)

// Remote is the Leaser and Named that asks an idgen service over NATS. A request that gets no
// answer is sent again, to any replica.
type Remote struct{ nats *NATS }

var (
	_ Leaser = Remote{}
	_ Named  = Remote{}
)

// Remote asks the idgen services that use this connection's bucket.
func (n *NATS) Remote() Remote { return Remote{n} }

// Join implements Leaser.
func (r Remote) Join(ctx context.Context, sequence string, request JoinRequest) (JoinReply, error) {
	return ask[JoinReply](ctx, r.nats, OpJoin, sequence, request)
}

// Lease implements Leaser.
func (r Remote) Lease(ctx context.Context, sequence string, request LeaseRequest) (Range, error) {
	return ask[Range](ctx, r.nats, OpLease, sequence, request)
}

// Start implements Named.
func (r Remote) Start(ctx context.Context, sequence string, request StartRequest) (Status, error) {
	return ask[Status](ctx, r.nats, OpStart, sequence, request)
}

// Take implements Named.
func (r Remote) Take(ctx context.Context, sequence string, request TakeRequest) (Range, error) {
	if request.Key == "" {
		request.Key = rand.Text() // so that sending it again burns no range
	}
	return ask[Range](ctx, r.nats, OpTake, sequence, request)
}

// Status implements Named.
func (r Remote) Status(ctx context.Context, sequence string) (Status, error) {
	return ask[Status](ctx, r.nats, OpStatus, sequence, struct{}{})
}

func ask[R any](ctx context.Context, n *NATS, op Operation, sequence string, request any) (reply R, err error) {
	if err := checkName("sequence", sequence); err != nil {
		return reply, err
	}
	body, err := json.Marshal(request)
	if err != nil {
		return reply, err
	}
	err = persist(ctx, func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, ServeTimeout+callTimeout/4)
		defer cancel()
		answer, err := n.Conn.RequestWithContext(ctx, n.SubjectPrefix(op)+EncodeName(sequence), body)
		if errors.Is(err, nats.ErrNoResponders) || errors.Is(err, context.DeadlineExceeded) && n.Conn.IsConnected() && n.denial() == nil {
			return fault.Unavailablef("no idgen service answers on NATS at %s: run `hivetail idgen` with the same nats settings", n.hosts)
		} else if err != nil {
			return n.unavailable(err)
		}
		return DecodeReply(answer.Data, &reply)
	})
	return reply, err
}

// ServeTimeout is how long idgen works on a request from NATS. The caller waits a little longer.
const ServeTimeout = callTimeout + callTimeout/4

// DecodeReply fills reply from idgen's answer, or gives the error that it holds.
func DecodeReply(answer []byte, reply any) error {
	var failure Failure
	if err := errors.Join(json.Unmarshal(answer, &failure), json.Unmarshal(answer, reply)); err != nil {
		return fmt.Errorf("the answer is not from hivetail's idgen: %w", err)
	}
	return failure.Err()
}
