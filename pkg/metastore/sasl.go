package metastore

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/hivetail/hivetail/pkg/fault"
)

// The statuses of a message in Thrift's SASL negotiation.
const (
	saslStart    = 1
	saslOK       = 2
	saslComplete = 5
)

// The security layers of RFC 4752, which hadoop.rpc.protection calls authentication, integrity
// and privacy.
const (
	layerNone      = 1
	layerIntegrity = 2
	layerPrivacy   = 4
)

const maxFrameBytes = 256 << 20

// saslStream is a connection after the negotiation: frames with a length, each protected by the
// layer agreed on.
type saslStream struct {
	socket net.Conn
	gss    *gssContext
	layer  byte
	unread bytes.Reader
}

// negotiate logs in with GSSAPI, at the layer that the server asks for.
func negotiate(socket net.Conn, gss *gssContext) (*saslStream, error) {
	s := &saslStream{socket: socket, gss: gss}
	err := errors.Join(socket.SetDeadline(time.Now().Add(callTimeout)), s.send([]byte{saslStart}, []byte("GSSAPI")))
	if err != nil {
		return nil, err
	}
	token, err := s.exchange(saslOK, gss.request)
	if err != nil {
		return nil, err
	}
	offer, err := gss.unwrap(token)
	if err != nil {
		return nil, err
	}
	if len(offer) != 4 || offer[0]&(layerNone|layerIntegrity|layerPrivacy) == 0 {
		return nil, errors.New("the server offers no known security layer")
	}
	s.layer = offer[0] & -offer[0] // the cheapest
	choice := []byte{s.layer, 0, 0, 0}
	if s.layer != layerNone {
		choice = []byte{s.layer, 0xff, 0xff, 0xff} // with the largest message that is welcome
	}
	if token, err = gss.wrap(choice, false); err != nil {
		return nil, err
	}
	_, err = s.exchange(saslComplete, token)
	return s, err
}

func (s *saslStream) exchange(status byte, message []byte) ([]byte, error) {
	if err := s.send([]byte{status}, message); err != nil {
		return nil, err
	}
	var answer [1]byte
	if _, err := io.ReadFull(s.socket, answer[:]); err != nil {
		return nil, err
	}
	reply, err := s.receive()
	if err == nil && answer[0] != status {
		return nil, fault.Usagef("it refused the login: %.200s", reply)
	}
	return reply, err
}

func (s *saslStream) send(prefix, frame []byte) error {
	_, err := s.socket.Write(append(binary.BigEndian.AppendUint32(prefix, uint32(len(frame))), frame...))
	return err
}

func (s *saslStream) receive() ([]byte, error) {
	var size uint32
	if err := binary.Read(s.socket, binary.BigEndian, &size); err != nil {
		return nil, err
	}
	if size > maxFrameBytes {
		return nil, fmt.Errorf("a frame claims %d bytes", size)
	}
	var frame bytes.Buffer // grows with what arrives, not with what is claimed
	_, err := io.CopyN(&frame, s.socket, int64(size))
	return frame.Bytes(), err
}

func (s *saslStream) Write(p []byte) (int, error) {
	frame := p
	if s.layer != layerNone {
		var err error
		if frame, err = s.gss.wrap(p, s.layer == layerPrivacy); err != nil {
			return 0, err
		}
	}
	if err := s.send(nil, frame); err != nil {
		return 0, err
	}
	return len(p), nil
}

func (s *saslStream) Read(p []byte) (int, error) {
	for s.unread.Len() == 0 {
		frame, err := s.receive()
		if err == nil && s.layer != layerNone {
			frame, err = s.gss.unwrap(frame)
		}
		if err != nil {
			return 0, err
		}
		s.unread.Reset(frame)
	}
	return s.unread.Read(p)
}
