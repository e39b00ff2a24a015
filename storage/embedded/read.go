package embedded

import (
	"context"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/cockroachdb/pebble/v2"

	"github.com/simidx/simidx/internal/memory"
	"github.com/simidx/simidx/storage"
)

func (s *store) tailOf(number uint32) *tail {
	for _, t := range s.tails {
		if number-t.first < t.count {
			return t
		}
	}
	return nil
}

func (v *view) Fetch(ctx context.Context, numbers []uint32, documents []storage.Document) error {
	if err := v.read(ctx); err != nil {
		return err
	}
	defer v.s.mu.RUnlock()
	for i, number := range numbers {
		if i%prefetchGroup == 0 && len(numbers) > 1 {
			v.s.prefetchRecords(numbers[i:min(i+prefetchGroup, len(numbers))])
		}
		if !v.sees(number) {
			documents[i] = storage.Document{}
			continue
		}
		record, err := v.s.record(number)
		if err != nil {
			return err
		}
		if documents[i], err = decodeRecord(record); err != nil {
			return v.s.folder.damaged(err)
		}
	}
	return nil
}

// prefetchGroup is how many cache misses are started together.
const prefetchGroup = 64

func (s *store) prefetchRecords(numbers []uint32) {
	var starts [prefetchGroup]*uint32
	for i, number := range numbers {
		if t := s.tailOf(number); t != nil {
			starts[i] = lineOf(t.records.from(number))
		}
	}
	memory.Prefetch(starts[:len(numbers)])
}

func (s *store) recordInMemory(number uint32) []byte {
	if t := s.tailOf(number); t != nil {
		return t.records.get(number)
	}
	return nil
}

func (s *store) record(number uint32) ([]byte, error) {
	if record := s.recordInMemory(number); record != nil {
		return record, nil
	}
	if record := s.cache.document(number); record != nil {
		return record, nil
	}
	value, err := s.get(make([]byte, documentHeader), documentKey(number))
	if err != nil {
		return nil, err
	}
	s.cache.putDocument(number, value)
	return value[documentHeader:], nil
}

// get appends a value that must be there.
func (s *store) get(dst, key []byte) ([]byte, error) {
	value, closer, err := s.db.Get(key)
	if err != nil {
		return nil, s.folder.readFailed(err)
	}
	defer closer.Close()
	return append(dst, value...), nil
}

const (
	scanBytes   = 2 << 20
	scanRecords = 1 << 12
)

var errMissingDocument = errors.New("a document is missing")

func (v *view) Scan(ctx context.Context, from, to uint32) (found []storage.Record, err error) {
	s := v.s
	if err := v.read(ctx); err != nil {
		return nil, err
	}
	defer s.mu.RUnlock()
	to = min(to, v.version().Next)
	var disk *pebble.Iterator
	defer func() {
		if disk != nil {
			_ = disk.Close() // advance has seen any error
		}
	}()
	for number, size := from, 0; number < to && size < scanBytes && len(found) < scanRecords; number++ {
		if !v.sees(number) {
			continue
		}
		record := s.recordInMemory(number)
		if record == nil && disk == nil {
			if disk, err = s.db.NewIter(&pebble.IterOptions{LowerBound: documentKey(number), UpperBound: documentKey(to)}); err == nil {
				disk.First()
			}
		}
		if record == nil && err == nil {
			record, err = advance(disk, number)
		}
		if err != nil {
			return nil, s.folder.readFailed(err)
		}
		document, err := decodeRecord(record)
		if err != nil {
			return nil, s.folder.damaged(err)
		}
		if found == nil {
			found = make([]storage.Record, 0, min(to-number, 256))
		}
		found, size = append(found, storage.Record{Number: number, Document: document}), size+len(record)
	}
	return found, nil
}

// advance moves on to a document, and returns a copy of its record.
func advance(disk *pebble.Iterator, number uint32) ([]byte, error) {
	for ; disk.Valid(); disk.Next() {
		if at := binary.BigEndian.Uint32(disk.Key()[1:]); at == number {
			record, err := disk.ValueAndErr()
			return slices.Clone(record), err
		} else if at > number {
			break
		}
	}
	if err := disk.Error(); err != nil {
		return nil, err
	}
	return nil, errMissingDocument
}
