package main

import (
	"cmp"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/spf13/cobra"

	"github.com/hivetail/hivetail/internal/node"
	"github.com/hivetail/hivetail/pkg/control"
	"github.com/hivetail/hivetail/pkg/rejects"
	"github.com/hivetail/hivetail/pkg/render"
	"github.com/hivetail/hivetail/pkg/status"
)

func rejectsCommand(g *globals) *cobra.Command {
	var retry bool
	cmd := &cobra.Command{
		Use: "rejects PIPELINE [PARTITION]", Short: "List rejected rows with file, row, column and reason", Args: cobra.MaximumNArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			if retry {
				return g.request(cmd, control.Retry, args, func(partitions []status.Partition) ([]status.Partition, error) {
					return slices.DeleteFunc(partitions, func(p status.Partition) bool { return p.Rows.Rejected == 0 }), nil
				})
			}
			format, err := render.ParseFormat(g.format, cmd.OutOrStdout())
			if err != nil {
				return err
			}
			return g.visit(cmd.Context(), argument(args, 0), func(p *node.Pipeline) error {
				partitions, err := p.Partitions(cmd.Context(), argument(args, 1))
				if err != nil {
					return err
				}
				out := newRejectWriter(cmd.OutOrStdout(), format)
				return cmp.Or(p.Rejects(cmd.Context(), partitions, out.write), out.flush())
			})
		},
	}
	cmd.Flags().BoolVar(&retry, "retry", false, "read those rows from their files again, and send in the ones that fit now")
	return cmd
}

// rejectWriter prints rejected rows.
type rejectWriter struct {
	out  *render.Writer
	rows *array.RecordBuilder
}

func newRejectWriter(out io.Writer, format render.Format) *rejectWriter {
	names := []string{"partition", "file", "row", "column", "reason", "text"}
	fields := make([]arrow.Field, len(names))
	for i, name := range names {
		fields[i] = arrow.Field{Name: name, Type: arrow.BinaryTypes.String}
	}
	fields[2].Type = arrow.PrimitiveTypes.Int64
	return &rejectWriter{render.NewWriter(out, format, names), array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema(fields, nil))}
}

func (w *rejectWriter) write(e rejects.Entry) error {
	for i, value := range []string{e.Partition, e.File, "", e.Column, e.Reason, e.Text} {
		switch field := w.rows.Field(i).(type) {
		case *array.StringBuilder:
			field.Append(value)
		case *array.Int64Builder:
			field.Append(e.Row.Row)
		}
	}
	if w.rows.Field(0).Len() < 1000 {
		return nil
	}
	return w.out.Write(w.rows.NewRecordBatch().Columns())
}

func (w *rejectWriter) flush() error {
	return cmp.Or(w.out.Write(w.rows.NewRecordBatch().Columns()), w.out.Flush())
}
