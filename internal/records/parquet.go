package records

import (
	"context"
	"errors"
	"io"
)

type parquetRows struct{}

func (parquetRows) emptied() parquetRows { return parquetRows{} }

type parquetLayout struct{}

func (*parquetLayout) same(*parquetLayout) bool { return true }

type parquetWriter struct{}

func newParquetWriter(io.Writer, *parquetLayout) *parquetWriter { return nil }
func (*parquetWriter) write(*Batch, []bool) error               { return errors.ErrUnsupported }
func (*parquetWriter) close() error                             { return errors.ErrUnsupported }
func (*plan) parseParquet(*Batch)                               {}
func (*Input) readParquet(context.Context, *file, func(*Batch, int64) error) error {
	return errors.ErrUnsupported
}
