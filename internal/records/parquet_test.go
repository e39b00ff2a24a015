package records

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	pq "github.com/parquet-go/parquet-go/format"
	"github.com/simidx/simidx/internal/testkit"
)

func TestWrappedHeadersAreOnePointer(t *testing.T) {
	for wrapper, header := range map[reflect.Type]reflect.Type{
		reflect.TypeFor[parquet.DictionaryPageHeader](): reflect.TypeFor[*pq.DictionaryPageHeader](),
		reflect.TypeFor[parquet.DataPageHeaderV1]():     reflect.TypeFor[*pq.DataPageHeader](),
		reflect.TypeFor[parquet.DataPageHeaderV2]():     reflect.TypeFor[*pq.DataPageHeaderV2](),
	} {
		wantEqual(t, wrapper.NumField(), 1)
		wantEqual(t, wrapper.Field(0).Type, header)
	}
}

func TestParquetOfOtherWriters(t *testing.T) {
	paths, _ := filepath.Glob(testkit.Path(t, "parquet/*.parquet"))
	wantEqual(t, len(paths), 17)
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			var want map[string][]string
			testkit.Must(t, json.Unmarshal(testkit.Read(t, "parquet/"+strings.TrimSuffix(filepath.Base(path), "parquet")+"expected.json.gz"), &want))
			out := filepath.Join(t.TempDir(), "out.parquet")
			for column, values := range want {
				options := Options{TextFields: []string{column}}
				_, err := filter(options, out, func(r Record) bool { return r.Line%2 == 1 }, path)
				testkit.Must(t, err)
				for file, step := range map[string]int{path: 1, out: 2} {
					all, err := read(options, file)
					testkit.Must(t, err)
					wantEqual(t, len(all), (len(values)+step-1)/step)
					for i, r := range all {
						wantEqual(t, r.Text, values[i*step])
					}
				}
			}
		})
	}
}

type parquetRow struct {
	ID   uint64  `parquet:"ID"`
	Text *string `parquet:"text,optional"`
	Meta struct {
		Body string `parquet:"body,dict"`
	} `parquet:"meta"`
	Tags  []string  `parquet:"tags,list"`
	When  time.Time `parquet:"when,timestamp(millisecond)"`
	Price int64     `parquet:"price,decimal(2:10)"`
}

func parquetFile(t testing.TB, n int, options ...parquet.WriterOption) ([]parquetRow, []byte) {
	rows := make([]parquetRow, n)
	for i := range rows {
		r := &rows[i]
		r.ID, r.Meta.Body, r.Tags = 1<<63+uint64(i), fmt.Sprint("body", i%3), []string{"a", "b", "c"}[:i%4]
		if r.When, r.Price = time.UnixMilli(int64(i)).UTC(), int64(-i); i%5 > 0 {
			r.Text = new(testkit.Words(i, i+i%20))
		}
	}
	var file bytes.Buffer
	testkit.Must(t, parquet.Write(&file, rows, options...))
	return rows, file.Bytes()
}

func TestParquetKeepsSchemaAndEveryColumn(t *testing.T) {
	for _, codec := range []compress.Codec{&parquet.Snappy, &parquet.Zstd, &parquet.Brotli, &parquet.Gzip} {
		rows, file := parquetFile(t, 3000, parquet.Compression(codec), parquet.MaxRowsPerRowGroup(2000),
			parquet.PageBufferSize(4096), parquet.KeyValueMetadata("made", "here"))
		options := Options{Format: "parquet", Stdin: bytes.NewReader(file), TextFields: []string{"meta.body", "tags"}, MetaFields: []string{"when", "price"}}
		out, err := filter(options, "", func(r Record) bool {
			if r.Line == 3 {
				wantEqual(t, fmt.Sprint(r.ID, "|", r.Text, "|", r.Meta), "9223372036854775810|body2\na\nb|map[price:-0.02 when:1970-01-01T00:00:00.002Z]")
			}
			return r.Line%3 == 0
		}, "-")
		testkit.Must(t, err)
		kept, err := parquet.Read[parquetRow](strings.NewReader(out), int64(len(out)))
		testkit.Must(t, err)
		wantEqual(t, len(kept), len(rows)/3)
		for i := range kept {
			if !reflect.DeepEqual(kept[i], rows[3*i+2]) {
				t.Fatalf("got %+v, want %+v", kept[i], rows[3*i+2])
			}
		}
		written, err := parquet.OpenFile(strings.NewReader(out), int64(len(out)))
		testkit.Must(t, err)
		wantEqual(t, written.Schema().String(), parquet.SchemaOf(rows[0]).String())
		made, _ := written.Lookup("made")
		wantEqual(t, made, "here")
	}
}

func TestParquetShardsMustShareASchema(t *testing.T) {
	_, file := parquetFile(t, 4)
	type row[ID any] struct {
		ID   ID
		Text string
	}
	lay(t, "a.parquet", string(file), "b.parquet.gzip", string(file))
	testkit.Must(t, parquet.WriteFile("signed.parquet", []row[int64]{{1, "a"}}))
	testkit.Must(t, parquet.WriteFile("unsigned.parquet", []row[uint64]{{1, "a"}}))
	_, err := filter(Options{}, "out.parquet", keepAll, "signed.parquet", "unsigned.parquet")
	wantError(t, err, "different schemas")
	for want, keep := range map[int]func(Record) bool{8: keepAll, 0: func(Record) bool { return false }} {
		_, err = filter(Options{}, "out.parquet", keep, "a.parquet", "b.parquet.gzip")
		testkit.Must(t, err)
		rows, err := parquet.ReadFile[parquetRow]("out.parquet")
		testkit.Must(t, err)
		wantEqual(t, len(rows), want)
	}
}

func TestParquetRefusesHugePage(t *testing.T) {
	_, file := parquetFile(t, 100)
	header, err := thrift.Marshal(new(thrift.CompactProtocol), &pq.PageHeader{UncompressedPageSize: 1 << 30, CompressedPageSize: 10})
	testkit.Must(t, err)
	copy(file[len(parquetMagic):], header)
	lay(t, "a.parquet", string(file))
	_, err = read(Options{}, "a.parquet")
	wantError(t, err, "a.parquet:1: ", "limit of 256 MiB")
}

func TestSharedPrefixesCountTowardsThePageLimit(t *testing.T) {
	page, err := parquet.DeltaByteArray.EncodeByteArray(nil, []byte("abcabcdab"), []uint32{0, 3, 7, 9})
	testkit.Must(t, err)
	h := &pq.PageHeader{Type: pq.DataPageV2}
	h.DataPageHeaderV2.V.Encoding = pq.DeltaByteArray
	shared, err := (&columnReader{column: new(parquet.Column), data: page}).sharedPrefixes(h, 0)
	testkit.Must(t, err)
	wantEqual(t, shared, len("abc")+len("ab"))
}

// A damaged file gives an error or rows, and never a panic or a hang.
func FuzzParquet(f *testing.F) {
	for _, version := range []int{1, 2} {
		_, file := parquetFile(f, 9, parquet.DataPageVersion(version))
		f.Add(file)
	}
	path := filepath.Join(f.TempDir(), "a.parquet")
	f.Fuzz(func(t *testing.T, file []byte) {
		testkit.Must(t, os.WriteFile(path, file, 0o644))
		rows := 0
		out, err := filter(Options{Workers: 1}, "", func(Record) bool { rows++; return true }, path)
		if err != nil {
			return
		}
		again, err := read(Options{Format: "parquet", Stdin: strings.NewReader(out)}, "-")
		testkit.Must(t, err)
		wantEqual(t, len(again), rows)
	})
}
