package records

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"math/big"
	"os"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	pq "github.com/parquet-go/parquet-go/format"
	"github.com/segmentio/asm/utf8"
)

const (
	parquetMagic = "PAR1"
	// A file ends with its footer, the footer's length and the magic.
	parquetTrailer = 8
	maxFooter      = 64 << 20
)

func readFooter(file *os.File) (*pq.FileMetaData, error) {
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return nil, err
	}
	var trailer [parquetTrailer]byte
	_, err = file.ReadAt(trailer[:], size-parquetTrailer)
	length := int64(binary.LittleEndian.Uint32(trailer[:]))
	switch magic := string(trailer[4:]); {
	case magic == "PARE":
		return nil, errors.New("encrypted Parquet cannot be read")
	case err != nil || magic != parquetMagic || length > size-parquetTrailer:
		return nil, errors.New("not a Parquet file, or cut short")
	case length > maxFooter:
		return nil, errors.New("the Parquet footer is longer than the limit of 64 MiB")
	}
	encoded := make([]byte, length)
	if _, err := file.ReadAt(encoded, size-parquetTrailer-length); err != nil {
		return nil, err
	}
	return decodeFooter(encoded)
}

func decodeFooter(encoded []byte) (*pq.FileMetaData, error) {
	footer := new(pq.FileMetaData)
	if err := decodeThrift(bytes.NewReader(encoded), len(encoded), footer); err != nil {
		return nil, damaged(err)
	}
	return footer, nil
}

func decodeThrift[T pq.FileMetaData | pq.PageHeader](r io.Reader, limit int, into *T) error {
	return thrift.NewDecoder(boundedThrift{new(thrift.CompactProtocol).NewReader(r), limit}).Decode(into)
}

// boundedThrift checks a stated length before the library allocates it.
type boundedThrift struct {
	compactReader
	limit int
}

// compactReader lets thrift.Reader, which has a method of that name, be embedded.
type compactReader = thrift.Reader

var errLength = errors.New("an impossible length")

func (r boundedThrift) ReadList() (thrift.List, error) {
	list, err := r.compactReader.ReadList()
	if int(list.Size) > min(r.limit, 1<<20) {
		return thrift.List{}, errLength
	}
	return list, err
}

func (r boundedThrift) ReadBytes() ([]byte, error) {
	n, err := r.ReadLength()
	if err != nil || n > r.limit {
		return nil, cmp.Or(err, errLength)
	}
	data := make([]byte, n)
	_, err = io.ReadFull(r.Reader(), data)
	return data, err
}

func (r boundedThrift) ReadString() (string, error) {
	data, err := r.ReadBytes()
	return view(data), err
}

func appendFooter(dst []byte, footer *pq.FileMetaData) ([]byte, error) {
	encoded, err := thrift.Marshal(new(thrift.CompactProtocol), footer)
	dst = binary.LittleEndian.AppendUint32(append(dst, encoded...), uint32(len(encoded)))
	return append(dst, parquetMagic...), err
}

// parquetLayout is a file's schema. Values are copied under a bare twin of it,
// which has the physical types alone, and the schema itself is put back in the
// footer: the library would drop or respell the logical types.
type parquetLayout struct {
	footer *pq.FileMetaData
	bare   *parquet.Schema
	leaves []parquetLeaf
}

type parquetLeaf struct {
	column  *parquet.Column // of the bare schema, with no codec
	element *pq.SchemaElement
}

// newParquetLayout also returns the leaves' names, with dots for nesting.
func newParquetLayout(footer *pq.FileMetaData) (*parquetLayout, []string, error) {
	twin := &pq.FileMetaData{Version: 1}
	var open []int32 // for each group on the way here, the children still to come
	for _, e := range footer.Schema {
		twin.Schema = append(twin.Schema, pq.SchemaElement{
			Name: e.Name, Type: e.Type, TypeLength: e.TypeLength, RepetitionType: e.RepetitionType, NumChildren: e.NumChildren,
		})
		for len(open) > 0 && open[len(open)-1] <= 0 {
			open = open[:len(open)-1]
		}
		if len(open) > 0 {
			open[len(open)-1]--
		}
		if open = append(open, e.NumChildren.V); len(open) > parquet.MaxColumnDepth {
			return nil, nil, fmt.Errorf("the schema nests deeper than the limit of %d levels", parquet.MaxColumnDepth)
		}
	}
	encoded, err := appendFooter([]byte(parquetMagic), twin)
	if err != nil {
		return nil, nil, damaged(err)
	}
	empty, err := parquet.OpenFile(bytes.NewReader(encoded), int64(len(encoded)))
	if err != nil {
		return nil, nil, damaged(err)
	}
	l := &parquetLayout{footer: &pq.FileMetaData{Schema: footer.Schema, KeyValueMetadata: footer.KeyValueMetadata}, bare: empty.Schema()}
	var names []string
	next := 1
	// wrappers counts the levels below that only spell out a list.
	var visit func(parent *parquet.Column, path string, wrappers int)
	visit = func(parent *parquet.Column, path string, wrappers int) {
		for _, column := range parent.Columns() {
			e := &footer.Schema[next]
			next++
			name, below := path, 0
			if wrappers == 0 {
				name = strings.TrimPrefix(path+"."+e.Name, ".")
			} else if wrappers == 2 && len(column.Columns()) == 1 && e.Name != "array" && !strings.HasSuffix(e.Name, "_tuple") {
				below = 1
			}
			if _, list := e.LogicalType.Value.(*pq.ListType); list || converted(e, deprecated.List) {
				below = 2
			}
			if column.Leaf() {
				l.leaves, names = append(l.leaves, parquetLeaf{column, e}), append(names, name)
			}
			visit(column, name, below)
		}
	}
	visit(empty.Root(), "", 0)
	return l, names, nil
}

func converted(e *pq.SchemaElement, to deprecated.ConvertedType) bool {
	return e.ConvertedType.Valid && e.ConvertedType.V == to
}

// same allows for writers that state a type in the old way, the new, or both.
func (l *parquetLayout) same(other *parquetLayout) bool {
	a, b := l.footer.Schema, other.footer.Schema
	if len(a) != len(b) {
		return false
	}
	for i := 1; i < len(a); i++ {
		x, y := a[i], b[i]
		if x.Type != y.Type || x.RepetitionType != y.RepetitionType || x.NumChildren.V != y.NumChildren.V ||
			x.Type.V == pq.FixedLenByteArray && x.TypeLength != y.TypeLength {
			return false
		}
		if x.LogicalType.Value != nil && y.LogicalType.Value != nil {
			if !reflect.DeepEqual(x.LogicalType.Value, y.LogicalType.Value) {
				return false
			}
		} else if x.ConvertedType != y.ConvertedType || x.Scale.V != y.Scale.V ||
			!x.ConvertedType.Valid && (x.LogicalType.Value != nil || y.LogicalType.Value != nil) {
			return false
		}
	}
	return true
}

func (l parquetLeaf) isText() bool {
	_, text := l.element.LogicalType.Value.(*pq.StringType)
	return text || converted(l.element, deprecated.UTF8)
}

// spell gives a value as text. It gives bytes that are not text in hex, and false.
func (l parquetLeaf) spell(v parquet.Value, a *arena) (string, bool) {
	if v.IsNull() {
		return "", true
	}
	e := l.element
	_, uuid := e.LogicalType.Value.(*pq.UUIDType)
	switch kind := v.Kind(); {
	case converted(e, deprecated.Decimal) && e.Scale.V >= 0 && e.Scale.V < 100:
		return spellDecimal(v, int(e.Scale.V)), true
	case uuid && kind == parquet.FixedLenByteArray && len(v.ByteArray()) == 16:
		b := v.ByteArray()
		return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:]), true
	case kind == parquet.ByteArray || kind == parquet.FixedLenByteArray:
		if utf8.Valid(v.ByteArray()) {
			return view(v.ByteArray()), true
		}
		return hex.EncodeToString(v.ByteArray()), false
	case kind == parquet.Int32 || kind == parquet.Int64:
		return a.take(len(l.appendInteger(a.room(40)[:0], v))), true
	case kind == parquet.Int96: // Spark's timestamp: nanoseconds, then a Julian day
		const epochDay = 2440588
		n := v.Int96()
		return time.Unix((int64(n[2])-epochDay)*86400, int64(n[1])<<32|int64(n[0])).UTC().Format(time.RFC3339Nano), true
	case kind == parquet.Double:
		return strconv.FormatFloat(v.Double(), 'f', -1, 64), true
	}
	return v.String(), true
}

func (l parquetLeaf) appendInteger(dst []byte, v parquet.Value) []byte {
	n := v.Int64()
	if v.Kind() == parquet.Int32 {
		n = int64(v.Int32())
	}
	if t, ok := l.element.LogicalType.Value.(*pq.TimestampType); ok && t.Unit.Value != nil {
		unit := int64(t.Unit.Value.Duration())
		return time.Unix(n/(1e9/unit), n%(1e9/unit)*unit).UTC().AppendFormat(dst, time.RFC3339Nano)
	}
	switch e := l.element; {
	case converted(e, deprecated.Date):
		return time.Unix(int64(int32(n))*86400, 0).UTC().AppendFormat(dst, time.DateOnly)
	case converted(e, deprecated.Uint32):
		return strconv.AppendUint(dst, uint64(uint32(n)), 10)
	case converted(e, deprecated.Uint64):
		return strconv.AppendUint(dst, uint64(n), 10)
	}
	return strconv.AppendInt(dst, n, 10)
}

func spellDecimal(v parquet.Value, scale int) string {
	n := new(big.Int)
	switch v.Kind() {
	case parquet.Int32:
		n.SetInt64(int64(v.Int32()))
	case parquet.ByteArray, parquet.FixedLenByteArray:
		b := v.ByteArray()
		if n.SetBytes(b); len(b) > 0 && b[0] >= 0x80 {
			n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(b))))
		}
	default:
		n.SetInt64(v.Int64())
	}
	return new(big.Rat).SetFrac(n, new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil)).FloatString(scale)
}
