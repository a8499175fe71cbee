package target

import "context"

func (w *Writer) SwapNow(ctx context.Context, fresh, old Generation, partitionID string, empty bool) error {
	_, err := w.swap(ctx, w.own(fresh), []origin{w.own(old)}, partitionID, empty)
	return err
}

func (w *Writer) DeleteNow(ctx context.Context, g Generation) error {
	return w.delete(ctx, []origin{w.own(g)})
}
