package kafka

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/log"
)

var errNoAnswer = errors.New("the answer left out what was asked for")

func codeError(code int16) error { return kerr.ErrorForCode(code) }

func isAny(err error, targets ...error) bool {
	return slices.ContainsFunc(targets, func(target error) bool { return errors.Is(err, target) })
}

func isUnknownTopic(err error) bool {
	return isAny(err, kerr.UnknownTopicOrPartition, kerr.UnknownTopicID, kerr.InconsistentTopicID)
}

// settled marks an error that needs no more explaining, and that waiting does not cure.
type settled struct{ error }

func (s settled) Unwrap() error { return s.error }

// explain sorts an error from a call made under ctx, or under a shorter context.
func (l *Log) explain(ctx context.Context, err error) error {
	var refusal *kerr.Error
	brokers := strings.Join(l.settings.Brokers, ",")
	switch {
	case err == nil, fault.IsUsage(err), fault.IsUnavailable(err), errors.As(err, new(settled)):
		return err
	case ctx.Err() != nil:
		return ctx.Err()
	case isAny(err, kerr.ProducerFenced, kerr.InvalidProducerEpoch, kerr.InvalidTxnState):
		return settled{fmt.Errorf("%w, or its transaction timed out: %w", log.ErrFenced, err)}
	case isAny(err, kerr.InvalidProducerIDMapping, kerr.UnknownProducerID, kerr.OutOfOrderSequenceNumber, kerr.TransactionAbortable):
		// Kafka forgets a transactional ID after a week without a commit. Taking the shard again cures it.
		return settled{fmt.Errorf("%w, or Kafka has forgotten its producer: %w", log.ErrFenced, err)}
	case errors.Is(err, kerr.InvalidTransactionTimeout):
		return fault.Usagef("Kafka at %s refuses a transaction time-out of %s: raise the brokers' transaction.max.timeout.ms", brokers, transactionTimeout)
	case errors.Is(err, kerr.InvalidTimestamp):
		return settled{fmt.Errorf("the brokers at %s refused a record's time (%w): check this machine's clock", brokers, err)}
	case errors.Is(err, kerr.CoordinatorNotAvailable):
		return fault.Unavailablef("Kafka at %s has no coordinator (%w): check that it has as many brokers running as offsets.topic.replication.factor and transaction.state.log.replication.factor ask for", brokers, err)
	case isAny(err, kerr.SaslAuthenticationFailed, kerr.UnsupportedSaslMechanism, kerr.IllegalSaslState):
		return fault.Usagef("Kafka at %s refused the login (%w): check kafka.sasl", brokers, err)
	case isAny(err, kerr.TopicAuthorizationFailed, kerr.GroupAuthorizationFailed, kerr.TransactionalIDAuthorizationFailed, kerr.ClusterAuthorizationFailed):
		return fault.Usagef("Kafka at %s denied access (%w): grant this user the topics, groups and transactional IDs that start with kafka.topic_prefix", brokers, err)
	case errors.As(err, new(*tls.CertificateVerificationError)), errors.As(err, new(tls.RecordHeaderError)), strings.Contains(err.Error(), "remote error: tls"):
		return fault.Usagef("no TLS connection to Kafka at %s (%w): check kafka.tls", brokers, err)
	case errors.As(err, &refusal) && !refusal.Retriable && !isAny(err, kerr.ConcurrentTransactions, kerr.TransactionCoordinatorFenced, kerr.OperationNotAttempted, kerr.UnknownServerError):
		return settled{fmt.Errorf("a request to Kafka at %s was refused: %w", brokers, err)}
	case errors.Is(err, context.DeadlineExceeded):
		err = errors.New("no answer in time")
	}
	// A broker just hangs up on a client that lacks TLS or a login.
	return fault.Unavailablef("cannot use Kafka at %s (%w): check that it is running, and kafka.brokers, kafka.tls and kafka.sasl", brokers, err)
}

// backoff starts short, as a new topic's leader or the end of a transaction is moments away.
func backoff(tries int) time.Duration {
	return min(2*time.Millisecond<<min(tries, 10), time.Second)
}

// persist repeats attempt while Kafka is unavailable, until patience runs out.
func (l *Log) persist(parent context.Context, attempt func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(parent, l.options.patience)
	defer cancel()
	var outage error
	for tries := 0; ; tries++ {
		err := l.explain(parent, attempt(ctx))
		if ctx.Err() != nil && parent.Err() == nil && errors.Is(err, context.DeadlineExceeded) {
			err = l.explain(parent, context.DeadlineExceeded)
		}
		if !fault.IsUnavailable(err) {
			return err
		}
		if outage == nil || ctx.Err() == nil { // a cause says more than the deadline
			outage = err
		}
		select {
		case <-time.After(backoff(tries / 2)):
		case <-ctx.Done():
			if parent.Err() != nil {
				return parent.Err()
			}
			return outage
		}
	}
}
