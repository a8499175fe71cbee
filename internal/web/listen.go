package web

import (
	"errors"
	"log/slog"
	"net"
	"net/url"
	"strings"
	"syscall"

	"github.com/hivetail/hivetail/pkg/config"
	"github.com/hivetail/hivetail/pkg/fault"
)

// listen takes any free port in place of the default one, so that several services on one machine
// can share a configuration.
func listen(address string, logger *slog.Logger) (net.Listener, error) {
	listener, err := net.Listen("tcp", address)
	if errors.Is(err, syscall.EADDRINUSE) && address == config.Default().Listen {
		if listener, err = net.Listen("tcp", "127.0.0.1:0"); err == nil {
			logger.Info("the default address is taken", "address", address, "using", listener.Addr().String())
		}
	}
	if err != nil {
		return nil, fault.Usagef("cannot serve at %s: %w; change listen, or give --listen", address, err)
	}
	return listener, nil
}

// ParseURL reads the URL of a process, to which the API's paths can be added. It may lack "http://".
func ParseURL(text string) (*url.URL, error) {
	if !strings.Contains(text, "://") {
		text = "http://" + text
	}
	u, err := url.Parse(strings.TrimRight(text, "/"))
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || u.User != nil || strings.ContainsAny(text, "?#") {
		return nil, errors.New("expected a URL such as http://10.0.0.5:8080, with no user or query")
	}
	return u, nil
}

// reachableURL is where other processes find a listener.
func reachableURL(advertise string, bound *net.TCPAddr) (*url.URL, error) {
	if advertise != "" {
		u, err := ParseURL(advertise)
		if err != nil {
			return nil, fault.Usagef("api.advertise: %w", err)
		}
		return u, nil
	}
	address := *bound
	if address.IP.IsUnspecified() {
		address.IP = ownIP()
	}
	return &url.URL{Scheme: "http", Host: address.String()}, nil
}

// ownIP is the machine's first address that others may reach, IPv4 before IPv6. In a pod it is the pod's.
func ownIP() net.IP {
	addresses, _ := net.InterfaceAddrs() // without any, only this machine can be a peer
	best := net.IPv4(127, 0, 0, 1)
	for _, address := range addresses {
		switch network, ok := address.(*net.IPNet); {
		case !ok || !network.IP.IsGlobalUnicast():
		case network.IP.To4() != nil:
			return network.IP
		case best.IsLoopback():
			best = network.IP
		}
	}
	return best
}
