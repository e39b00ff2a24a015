package embedded

import (
	"encoding/binary"
	"errors"
	"maps"
	"math/bits"
	"slices"
	"time"
	"unsafe"

	"github.com/simidx/simidx/storage"
)

// layoutVersion counts changes to the files and to the keys and values below.
const layoutVersion = 1

// Keys, with numbers big-endian. Small writes touch only the first three kinds,
// which lie together, so pebble never rewrites a segment.
//
//	d NUMBER(4)                      a record
//	e HIGH(2)                        the removed numbers with those top bits, as a roaring bitmap
//	m                                the state, as JSON
//	s SEGMENT(4) TABLE(1) PART(4)    a part of one of a segment's tables
const (
	documentPrefix = 'd'
	removedPrefix  = 'e'
	statePrefix    = 'm'
	segmentPrefix  = 's'
)

// A table's parts are its pages, from zero, and then these.
const (
	fencesPart = 1<<32 - 2
	filterPart = 1<<32 - 1
)

func documentKey(number uint32) []byte {
	return binary.BigEndian.AppendUint32(append(make([]byte, 0, 5), documentPrefix), number)
}

func removedKey(high uint16) []byte {
	return binary.BigEndian.AppendUint16([]byte{removedPrefix}, high)
}

func segmentKey(id uint32) []byte {
	return binary.BigEndian.AppendUint32(append(make([]byte, 0, 10), segmentPrefix), id)
}

func partKey(id uint32, table int, part uint32) []byte {
	return binary.BigEndian.AppendUint32(append(segmentKey(id), byte(table)), part)
}

type state struct {
	Settings    string        `json:"settings"`
	Fingerprint string        `json:"fingerprint"`
	Saves       uint64        `json:"saves"`
	Next        uint32        `json:"next"`
	HeldFrom    *uint32       `json:"held_from,omitempty"` // an unfinished transaction's first number
	Dead        uint32        `json:"dead"`
	Segments    []segmentInfo `json:"segments"`
}

type segmentInfo struct {
	ID    uint32 `json:"id"`
	End   uint32 `json:"end"` // it covers the numbers from the End of the one before
	Count uint32 `json:"count"`
}

// appendRecord encodes a document. Each string but the text has its length before
// it, and all numbers are varints:
//
//	id, scope, seconds, nanoseconds, pair count, (key, value)…, text
func appendRecord(dst []byte, d *storage.Document) []byte {
	dst = appendString(appendString(dst, d.ID), d.Scope)
	dst = binary.AppendUvarint(dst, uint64(d.Added.Unix()))
	dst = binary.AppendUvarint(dst, uint64(d.Added.Nanosecond()))
	dst = binary.AppendUvarint(dst, uint64(len(d.Meta)))
	if len(d.Meta) > 0 {
		for _, key := range slices.Sorted(maps.Keys(d.Meta)) {
			dst = appendString(appendString(dst, key), d.Meta[key])
		}
	}
	return append(dst, d.Text...)
}

func appendString(dst []byte, s string) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(s))), s...)
}

// recordSize is the length of what appendRecord appends.
func recordSize(d *storage.Document) int {
	number := func(n uint64) int { return (bits.Len64(n|1) + 6) / 7 }
	text := func(s string) int { return number(uint64(len(s))) + len(s) }
	size := text(d.ID) + text(d.Scope) + number(uint64(d.Added.Unix())) + number(uint64(d.Added.Nanosecond())) + number(uint64(len(d.Meta))) + len(d.Text)
	for key, value := range d.Meta {
		size += text(key) + text(value)
	}
	return size
}

var errBadRecord = errors.New("a document's record is cut short")

// decodeRecord makes strings that point into record, which must never change.
func decodeRecord(record []byte) (storage.Document, error) {
	r := recordReader{rest: record}
	d := storage.Document{ID: r.string(), Scope: r.string()}
	d.Added = time.Unix(int64(r.number()), int64(r.number())).UTC()
	for pairs := r.number(); pairs > 0 && !r.short; pairs-- {
		if d.Meta == nil {
			d.Meta = map[string]string{}
		}
		key := r.string()
		d.Meta[key] = r.string()
	}
	d.Text = r.take(uint64(len(r.rest)))
	if r.short {
		return storage.Document{}, errBadRecord
	}
	return d, nil
}

type recordReader struct {
	rest  []byte
	short bool
}

func (r *recordReader) number() uint64 {
	value, size := binary.Uvarint(r.rest)
	r.rest, r.short = r.rest[max(size, 0):], r.short || size <= 0
	return value
}

func (r *recordReader) string() string { return r.take(r.number()) }

func (r *recordReader) take(n uint64) string {
	if n == 0 || n > uint64(len(r.rest)) {
		r.short = r.short || n > 0
		return ""
	}
	taken := unsafe.String(&r.rest[0], n)
	r.rest = r.rest[n:]
	return taken
}
