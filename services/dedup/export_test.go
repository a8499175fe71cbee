package dedup

import "context"

// Drafting reports whether a shard's checkpoint is under way.
func (s *Service) Drafting(ctx context.Context, shard int) (drafting bool, err error) {
	sh := s.shards[shard]
	err = sh.guarded(ctx, func() error {
		drafting = sh.state.draft != nil
		return nil
	})
	return drafting, err
}
