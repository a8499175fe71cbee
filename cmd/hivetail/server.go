package main

import (
	"context"
	"os"
	"time"

	"github.com/hivetail/hivetail/internal/web"
	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/status"
)

// fetchStatus asks a running process. The token comes from the environment, or else from the
// configuration if one is given.
func (g *globals) fetchStatus(ctx context.Context, server, pipeline string) ([]*status.Pipeline, error) {
	address, err := web.ParseURL(server)
	if err != nil {
		return nil, fault.Usagef("--server: %w", err)
	}
	token := os.Getenv("HIVETAIL_API_TOKEN")
	if token == "" && g.configFile != "" {
		c, err := g.config()
		if err != nil {
			return nil, err
		}
		token = c.API.Token
	}
	ctx, cancel := context.WithTimeout(ctx, max(g.giveUpAfter, time.Second))
	defer cancel()
	return web.FetchStatus(ctx, web.Client(token), address, pipeline)
}
