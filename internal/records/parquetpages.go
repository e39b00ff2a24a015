package records

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"slices"
	"sync/atomic"
	"unsafe"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go"
	pq "github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"
)

// maxPages bounds the pages held at once: for each column, one and its dictionary.
const maxPages = 256 << 20

var errLargePages = errors.New("the Parquet pages here are over the limit of 256 MiB; write the file with smaller pages")

// pageReader fetches and decompresses pages, and leaves decoding them to the
// library, whose own reader takes any amount of memory that a file asks for and
// lacks Hadoop's LZ4.
type pageReader struct {
	file     *os.File
	buffer   *bufio.Reader
	packed   []byte
	zstd     *zstd.Decoder
	held     int
	read     int64
	progress *atomic.Int64 // may be nil
}

func (p *pageReader) close() {
	if p.zstd != nil {
		p.zstd.Close()
	}
}

// columnReader reads one column of one row group.
type columnReader struct {
	pages  *pageReader
	column *parquet.Column
	chunk  *pq.ColumnChunk
	offset int64
	left   int64 // values in the pages to come

	dictionary             parquet.Dictionary
	page                   parquet.Page
	reader                 parquet.ValueReader
	data                   []byte
	values, ready          []parquet.Value
	pageCost, dictionaries int
}

func (p *pageReader) column(column *parquet.Column, chunk *pq.ColumnChunk) *columnReader {
	return &columnReader{
		pages: p, column: column, chunk: chunk, offset: chunkStart(&chunk.MetaData), left: chunk.MetaData.NumValues,
		values: make([]parquet.Value, 128),
	}
}

// appendRow copies the next row's values to b, and adds their size to size.
func (c *columnReader) appendRow(b *Batch, size int) (int, error) {
	values := &b.rows.columns[c.column.Index()]
	for first := true; first || c.column.MaxRepetitionLevel() > 0; first = false {
		if more, err := c.more(); err != nil {
			return 0, err
		} else if first && (!more || c.ready[0].RepetitionLevel() > 0) {
			return 0, damaged(errors.New("a column has fewer rows than its row group"))
		} else if !first && (!more || c.ready[0].RepetitionLevel() == 0) {
			break
		}
		v := c.ready[0]
		c.ready = c.ready[1:]
		// The slice of values doubles as it grows.
		if size += 2 * int(unsafe.Sizeof(v)); v.Kind() == parquet.ByteArray || v.Kind() == parquet.FixedLenByteArray {
			data := v.ByteArray()
			if size += len(data); size <= maxRecord {
				own := b.arena.room(len(data))
				own = own[:len(b.arena.take(copy(own, data)))]
				v = v.Kind().Value(own).Level(v.RepetitionLevel(), v.DefinitionLevel(), v.Column())
			}
		}
		if size > maxRecord {
			return 0, errLongRecord
		}
		*values = append(*values, v)
	}
	return size, nil
}

// more makes a value ready, unless there is none left.
func (c *columnReader) more() (bool, error) {
	for len(c.ready) == 0 {
		if c.reader != nil {
			n, err := c.reader.ReadValues(c.values)
			if err != nil && !errors.Is(err, io.EOF) {
				return false, damaged(err)
			}
			if c.ready = c.values[:n]; n > 0 {
				break
			}
		}
		if c.left <= 0 {
			return false, nil
		}
		c.releasePage()
		if err := c.readPage(); err != nil {
			if !errors.Is(err, errLargePages) {
				err = damaged(fmt.Errorf("column %q: %w", c.column.Name(), err))
			}
			return false, err
		}
	}
	return true, nil
}

func (c *columnReader) releasePage() {
	if c.page != nil {
		parquet.Release(c.page)
	}
	c.pages.held -= c.pageCost
	c.page, c.reader, c.pageCost = nil, nil, 0
}

func (c *columnReader) release() {
	c.releasePage()
	c.pages.held -= c.dictionaries
}

func (c *columnReader) readPage() error {
	p := c.pages
	if c.chunk.FilePath != "" {
		return errors.New("its data is in another file")
	}
	section := io.NewSectionReader(p.file, c.offset, maxPages+maxFooter)
	p.buffer.Reset(section)
	var h pq.PageHeader
	if err := decodeThrift(p.buffer, maxFooter, &h); err != nil {
		return err
	}
	v1, v2, dictionary := &h.DataPageHeader.V, &h.DataPageHeaderV2.V, &h.DictionaryPageHeader.V
	count := int(max(v1.NumValues, v2.NumValues, dictionary.NumValues))
	size, packedSize := int(h.UncompressedPageSize), int(h.CompressedPageSize)
	c.pageCost = max(size, packedSize, 8*count)
	if p.held += c.pageCost; p.held > maxPages {
		return errLargePages
	}
	p.packed = slices.Grow(p.packed[:0], packedSize)[:packedSize]
	if _, err := io.ReadFull(p.buffer, p.packed); err != nil {
		return err
	}
	if h.CRC != 0 && uint32(h.CRC) != crc32.ChecksumIEEE(p.packed) {
		return errors.New("a page fails its checksum")
	}
	consumed, _ := section.Seek(0, io.SeekCurrent)
	consumed -= int64(p.buffer.Buffered())
	c.offset, p.read = c.offset+consumed, p.read+consumed
	if p.progress != nil {
		p.progress.Add(consumed)
	}

	codec, levels := c.chunk.MetaData.Codec, 0
	if h.Type == pq.DataPageV2 {
		levels = int(v2.RepetitionLevelsByteLength) + int(v2.DefinitionLevelsByteLength)
		if v2.IsCompressed.Valid && !v2.IsCompressed.V {
			codec = pq.Uncompressed
		}
	}
	c.data = slices.Grow(c.data[:0], size)[:size]
	copy(c.data[:levels], p.packed)
	err := p.decompress(codec, c.data[levels:], p.packed[levels:])
	if err != nil {
		return err
	}
	if len(p.packed) > largeBatch {
		p.packed = nil
	}
	shared, err := c.sharedPrefixes(&h, levels)
	if err != nil {
		return err
	}
	if c.pageCost, p.held = c.pageCost+shared, p.held+shared; p.held > maxPages {
		return errLargePages
	}
	switch h.Type {
	case pq.DictionaryPage:
		c.dictionary, err = c.column.DecodeDictionary(wrapHeader[parquet.DictionaryPageHeader](dictionary), c.data)
		c.data, c.dictionaries, c.pageCost = nil, c.dictionaries+c.pageCost, 0
	case pq.DataPage:
		c.page, err = c.column.DecodeDataPageV1(wrapHeader[parquet.DataPageHeaderV1](v1), c.data, c.dictionary)
	case pq.DataPageV2:
		c.page, err = c.column.DecodeDataPageV2(wrapHeader[parquet.DataPageHeaderV2](v2), c.data, c.dictionary)
	}
	if err == nil && c.page != nil {
		c.left, c.reader = c.left-int64(count), c.page.Values()
	}
	return err
}

// sharedPrefixes is how much a page grows when decoded, if its values are stored
// as differences from the one before. levels is their offset in a V2 page.
func (c *columnReader) sharedPrefixes(h *pq.PageHeader, levels int) (int, error) {
	if h.DataPageHeader.V.Encoding != pq.DeltaByteArray && h.DataPageHeaderV2.V.Encoding != pq.DeltaByteArray {
		return 0, nil
	}
	values := c.data[levels:]
	for _, depth := range []int{c.column.MaxRepetitionLevel(), c.column.MaxDefinitionLevel()} {
		if depth > 0 && h.Type == pq.DataPage {
			values = values[4+binary.LittleEndian.Uint32(values):]
		}
	}
	if len(values) == 0 {
		return 0, nil
	}
	lengths, err := parquet.DeltaBinaryPacked.DecodeInt32(nil, values)
	total := 0
	for _, n := range lengths {
		total += max(0, int(n))
	}
	return total, err
}

// wrapHeader makes the argument of the library's Decode methods: a struct of one
// pointer, for which it has no constructor. A test checks that layout.
func wrapHeader[Wrapper, Header any](header *Header) Wrapper {
	return *(*Wrapper)(unsafe.Pointer(&header))
}

// decompress fills dst exactly, and never takes more room.
func (p *pageReader) decompress(codec pq.CompressionCodec, dst, src []byte) (err error) {
	if len(dst) == 0 {
		return nil
	}
	var n int
	switch codec {
	case pq.Uncompressed:
		n = copy(dst, src)
	case pq.Snappy:
		if n, err = s2.DecodedLen(src); err == nil && n == len(dst) {
			_, err = s2.Decode(dst, src)
		}
	case pq.Gzip:
		var r io.Reader
		if r, err = gzip.NewReader(bytes.NewReader(src)); err == nil {
			n, err = io.ReadFull(r, dst)
		}
	case pq.Brotli:
		n, err = io.ReadFull(brotli.NewReader(bytes.NewReader(src)), dst)
	case pq.Zstd:
		if p.zstd == nil {
			if p.zstd, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecodeAllCapLimit(true)); err != nil {
				return err
			}
		}
		var out []byte
		out, err = p.zstd.DecodeAll(src, dst[:0])
		n = copy(dst, out)
	case pq.Lz4, pq.Lz4Raw:
		if n = len(dst); codec == pq.Lz4Raw || !hadoopLZ4(dst, src) {
			n, err = lz4.UncompressBlock(src, dst)
		}
	default:
		err = fmt.Errorf("the codec %s is not supported", codec)
	}
	if err == nil && n != len(dst) {
		err = errors.New("a page is not of the size it states")
	}
	return err
}

// hadoopLZ4 reads LZ4 blocks that each follow their two sizes. Some writers put
// a bare block under the same codec number, and then it reports false.
func hadoopLZ4(dst, src []byte) bool {
	for len(src) >= 8 {
		size, packed := uint64(binary.BigEndian.Uint32(src)), uint64(binary.BigEndian.Uint32(src[4:]))
		if src = src[8:]; size > uint64(len(dst)) || packed > uint64(len(src)) {
			return false
		}
		if n, err := lz4.UncompressBlock(src[:packed], dst[:size]); err != nil || uint64(n) != size {
			return false
		}
		dst, src = dst[size:], src[packed:]
	}
	return len(dst) == 0
}
