package devstack

import (
	"errors"
	"math/rand/v2"
	"net"
	"strconv"
)

const loopback = "127.0.0.1"

// Port is a free TCP port on the loopback interface that stays free while its server is down.
// It lies below the range that the system gives to outgoing connections, and a UDP socket of the
// same number tells other users of this package that it is taken.
type Port struct {
	Number int
	claim  net.PacketConn
}

// ReservePort finds a port and holds it until Release.
func ReservePort() (*Port, error) {
	const first, count, tries = 12000, 18000, 100
	var err error
	for range tries {
		port := &Port{Number: first + rand.IntN(count)}
		if port.claim, err = net.ListenPacket("udp", port.Addr()); err != nil {
			continue
		}
		var listener net.Listener
		if listener, err = net.Listen("tcp", port.Addr()); err == nil {
			return port, listener.Close()
		}
		port.Release()
	}
	return nil, errors.Join(errors.New("no free port on "+loopback), err)
}

// Addr is host:port.
func (p *Port) Addr() string { return net.JoinHostPort(loopback, strconv.Itoa(p.Number)) }

// Release lets others have the port.
func (p *Port) Release() {
	_ = p.claim.Close() // fails only if released before
}

type ports []*Port

func reservePorts(n int) (ports, error) {
	var reserved ports
	for range n {
		port, err := ReservePort()
		if err != nil {
			reserved.release()
			return nil, err
		}
		reserved = append(reserved, port)
	}
	return reserved, nil
}

func (ps ports) release() {
	for _, port := range ps {
		port.Release()
	}
}
