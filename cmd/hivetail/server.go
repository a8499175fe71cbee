package main

import (
	"context"

	"github.com/hivetail/hivetail/pkg/status"
)

func (g *globals) fetchStatus(ctx context.Context, server, pipeline string) ([]*status.Pipeline, error) {
	return nil, nil
}
