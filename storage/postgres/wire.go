package postgres

import (
	"encoding/binary"
	"slices"

	"github.com/jackc/pgx/v5/pgtype"
)

// An argument is a statement's parameter in the protocol's binary form. Batches
// are written straight into it, with no slice of values in between.
type argument struct {
	oid   uint32
	value []byte
}

func integer[T int | int64 | uint32](n T) argument {
	return argument{pgtype.Int8OID, binary.BigEndian.AppendUint64(nil, uint64(n))}
}

func blob(s string) argument { return argument{pgtype.ByteaOID, append([]byte{}, s...)} }

// An array starts with five 32-bit words: dimensions, flags, the elements' type,
// their count and the first index. Each element has its length before it.
const arrayHeader, arrayCountAt = 20, 12

func newArray(oid, elementOID uint32, room int) argument {
	value := make([]byte, 0, arrayHeader+room)
	for _, word := range [...]uint32{1, 0, elementOID, 0, 1} {
		value = binary.BigEndian.AppendUint32(value, word)
	}
	return argument{oid, value}
}

func integers(count int) argument { return newArray(pgtype.Int8ArrayOID, pgtype.Int8OID, 12*count) }

func blobs(bytes int) argument { return newArray(pgtype.ByteaArrayOID, pgtype.ByteaOID, bytes) }

func integersOf(numbers []uint32) argument {
	array := integers(len(numbers))
	for _, number := range numbers {
		array.addInteger(uint64(number))
	}
	return array
}

func (a *argument) count() int { return int(binary.BigEndian.Uint32(a.value[arrayCountAt:])) }

// add appends an element, and returns its bytes to fill in.
func (a *argument) add(size int) []byte {
	binary.BigEndian.PutUint32(a.value[arrayCountAt:], uint32(a.count()+1))
	a.value = binary.BigEndian.AppendUint32(slices.Grow(a.value, 4+size), uint32(size))
	a.value = a.value[:len(a.value)+size]
	return a.value[len(a.value)-size:]
}

// addInteger stores the upper half of the range as negative numbers. No bucket
// spans both halves.
func (a *argument) addInteger(n uint64) { binary.BigEndian.PutUint64(a.add(8), n) }

// A row is a result's columns, in binary form.
type row [][]byte

// integer reads an INT8 column, and NULL as zero.
func (r row) integer(column int) int64 {
	if len(r[column]) != 8 {
		return 0
	}
	return int64(binary.BigEndian.Uint64(r[column]))
}

func (r row) boolean(column int) bool { return len(r[column]) == 1 && r[column][0] != 0 }
