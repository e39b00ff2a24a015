package embedded

import (
	"bytes"
	"encoding/binary"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/simidx/simidx/storage"
)

const pinnedRecord = "\x02id" + "\x01s" + "\xac\x02" + "\x07" + "\x02" + "\x01a\x011" + "\x01b\x00" + "text"

func TestStoredBytes(t *testing.T) {
	d := storage.Document{ID: "id", Scope: "s", Added: time.Unix(300, 7).UTC(), Meta: map[string]string{"b": "", "a": "1"}, Text: "text"}
	for got, want := range map[string]string{
		string(appendRecord(nil, &d)):      pinnedRecord,
		string(documentKey(258)):           "d\x00\x00\x01\x02",
		string(removedKey(1)):              "e\x00\x01",
		string(partKey(3, 17, fencesPart)): "s\x00\x00\x00\x03\x11\xff\xff\xff\xfe",
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func FuzzDecodeRecord(f *testing.F) {
	for cut := range len(pinnedRecord) + 1 {
		f.Add([]byte(pinnedRecord[:cut]))
	}
	f.Add(bytes.Repeat([]byte{0xff}, 20))
	f.Fuzz(func(t *testing.T, record []byte) {
		d, err := decodeRecord(record)
		if err != nil {
			return
		}
		encoded := appendRecord(nil, &d)
		if again, err := decodeRecord(encoded); err != nil || !reflect.DeepEqual(again, d) || len(encoded) != recordSize(&d) {
			t.Errorf("%+v came back as %+v, %v", d, again, err)
		}
	})
}

func FuzzSeek(f *testing.F) {
	f.Add(uint64(1<<63), uint64(0), uint64(1<<64-1), uint16(2))
	f.Add(uint64(700), uint64(0), uint64(3), uint16(300))
	f.Add(uint64(5), uint64(5), uint64(0), uint16(300))
	f.Fuzz(func(t *testing.T, key, first, step uint64, n uint16) {
		sorted := make([]uint64, int(n)+1)
		for i := range sorted {
			sorted[i] = first + step*uint64(i*i/2+i%2)
		}
		slices.Sort(sorted)
		var k keys
		for _, key := range sorted {
			k = binary.LittleEndian.AppendUint64(k, key)
		}
		want, _ := slices.BinarySearch(sorted, key)
		if got := k.seekNear(interpolate(key, sorted[0], sorted[n], len(sorted)), key); got != want || k.seek(key) != want {
			t.Errorf("got position %d, want %d", got, want)
		}
		p := guidedPage{page{keys: k[:8*min(k.len(), keysPerPage)]}, make(keys, guideSize)}
		p.writeGuide()
		if first, end := p.stretchOf(key); first+p.keys[8*first:8*end].seek(key) != min(want, keysPerPage) {
			t.Errorf("position %d is not between %d and %d", want, first, end)
		}
	})
}
