package node

import (
	"context"
	"net/http"

	"github.com/hivetail/hivetail/services/idgen"
)

type server struct{}

func (n *Node) listen() (*server, error)                            { return &server{}, nil }
func (s *server) serve(ctx context.Context) error                   { return nil }
func (s *server) ready(ctx context.Context, _ *idgen.Service) error { return nil }
func (n *Node) peerClient() *http.Client                            { return http.DefaultClient }
