package kafka

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const leaveTimeout = 2 * time.Second

var errJoinUnderWay = errors.New("the member's join has not arrived yet")

// leave says goodbye, which the client does not do for a member with a name. If it fails, the
// session's time-out does the same.
func (m *member) leave() {
	ctx, cancel := context.WithTimeout(context.Background(), leaveTimeout)
	defer cancel()
	request := kmsg.NewPtrLeaveGroupRequest()
	request.Group, request.Members = m.group, []kmsg.LeaveGroupRequestMember{{InstanceID: &m.instance}}
	_ = m.log.persist(ctx, func(ctx context.Context) error {
		response, err := request.RequestWith(ctx, m.log.client)
		if err != nil {
			return err
		}
		err = codeError(response.ErrorCode)
		if err == nil && len(response.Members) > 0 {
			err = codeError(response.Members[0].ErrorCode)
		}
		// A join on the other connection can be overtaken, and would leave a member that is not there.
		if isAny(err, kerr.UnknownMemberID, kerr.GroupIDNotFound) && m.joining.Load() {
			return errJoinUnderWay
		}
		return err
	})
}

// OnBrokerWrite is a hook of the client.
func (m *member) OnBrokerWrite(_ kgo.BrokerMetadata, key int16, _ int, _, _ time.Duration, err error) {
	if key == kmsg.JoinGroup.Int16() && err == nil {
		m.joining.Store(true)
	}
}

// OnBrokerRead is a hook of the client.
func (m *member) OnBrokerRead(_ kgo.BrokerMetadata, key int16, _ int, _, _ time.Duration, err error) {
	if key == kmsg.JoinGroup.Int16() && err == nil {
		m.joining.Store(false)
	}
}
