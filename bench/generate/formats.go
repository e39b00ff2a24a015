package main

import (
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"os"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go"
)

// The benchmark corpus in other formats than JSON Lines.

func writeCSV(path string) error {
	rows := [][]string{{"id", "text"}}
	for _, document := range first(len(source())) {
		rows = append(rows, []string{document.ID, document.Text})
	}
	var table bytes.Buffer
	return errors.Join(csv.NewWriter(&table).WriteAll(rows), os.WriteFile(path, table.Bytes(), 0o666))
}

func writeParquet(path string) error {
	type row struct {
		ID   string `parquet:"id"`
		Text string `parquet:"text"`
	}
	var rows []row
	for _, document := range first(len(source())) {
		rows = append(rows, row{document.ID, document.Text})
	}
	return parquet.WriteFile(path, rows, parquet.Compression(&parquet.Snappy))
}

func compressed(lines func(path string) error, asGzip bool) func(path string) error {
	return func(path string) error {
		if err := lines(path); err != nil {
			return err
		}
		plain, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		var packed bytes.Buffer
		var packer io.WriteCloser = gzip.NewWriter(&packed)
		if !asGzip {
			if packer, err = zstd.NewWriter(&packed); err != nil {
				return err
			}
		}
		_, err = packer.Write(plain)
		return errors.Join(err, packer.Close(), os.WriteFile(path, packed.Bytes(), 0o666))
	}
}
