package index

import (
	"fmt"
	"sync"
	"unsafe"

	"github.com/cespare/xxhash/v2"
	"github.com/segmentio/asm/utf8"

	"github.com/simidx/simidx/lsh"
	"github.com/simidx/simidx/minhash"
	"github.com/simidx/simidx/storage"
)

// A Document is a text with an id, the time it was added, and optionally a scope
// and metadata. Documents in different scopes never match. Ids are unique across
// scopes. All strings must be UTF-8.
type Document = storage.Document

// The most bytes that the parts of a document may have.
const (
	MaxText  = 64 << 20
	MaxID    = 4 << 10
	MaxScope = 4 << 10
	MaxMeta  = 1 << 20 // all keys and values
)

func checkString(name, value string, limit int) error {
	if len(value) > limit {
		return fmt.Errorf("%w: the %s has %d bytes, and the limit is %d", ErrInvalid, name, len(value), limit)
	} else if !utf8.Valid(unsafe.Slice(unsafe.StringData(value), len(value))) {
		return fmt.Errorf("%w: the %s is not UTF-8; decode it first", ErrInvalid, name)
	}
	return nil
}

func checkDocument(d *Document) error {
	if d.ID == "" {
		return fmt.Errorf("%w: a document has no id", ErrInvalid)
	} else if err := checkString("id", d.ID, MaxID); err != nil {
		return err
	}
	err := checkString("text", d.Text, MaxText)
	if err == nil && d.Scope != "" {
		err = checkString("scope", d.Scope, MaxScope)
	}
	if err == nil && len(d.Meta) > 0 {
		var all []byte
		for key, value := range d.Meta {
			all = append(append(append(all, key...), ' '), value...)
			all = append(all, ' ')
		}
		err = checkString("metadata", string(all), MaxMeta)
	}
	if err == nil && !d.Added.IsZero() && uint(d.Added.UTC().Year()) > 9999 {
		err = fmt.Errorf("%w: the time added is outside the years 0 to 9999", ErrInvalid)
	}
	if err != nil {
		return fmt.Errorf("document %q: %w", d.ID, err)
	}
	return nil
}

// An analyst derives all that the index knows of a document.
type analyst struct {
	shingler minhash.Shingler
	hasher   *minhash.Hasher
}

func saltOf(scope string) uint64 {
	if scope == "" {
		return 0
	}
	return xxhash.Sum64String(scope)
}

func idKey(id string) uint64 { return xxhash.Sum64String(id) }

// fillEntry derives a document's entry from its shingles.
func (a *analyst) fillEntry(d *Document, shingles []uint64, entry *storage.Entry) {
	entry.Keys[storage.IDTable] = idKey(d.ID)
	if len(shingles) == 0 {
		// Blank documents match nothing, so they must not crowd one bucket.
		shingles = entry.Keys[storage.IDTable:]
	}
	var signature minhash.Signature
	a.hasher.Sign(&signature, shingles)
	salt := saltOf(d.Scope)
	lsh.Digest(&signature, salt, (*lsh.Keys)(entry.Keys[:]), &entry.Sketch)
	for _, shingle := range shingles {
		salt += shingle
	}
	entry.Keys[storage.TextTable] = salt
}

// analyse fills in a subject from its document, with its shingles appended to buffer.
func (a *analyst) analyse(s *subject, buffer []uint64) []uint64 {
	start := len(buffer)
	buffer = a.shingler.Append(buffer, s.Text)
	s.shingles = buffer[start:]
	a.fillEntry(&s.Document, s.shingles, &s.entry)
	return buffer
}

// A shingleBuffer is scratch space for one text's shingles at a time.
type shingleBuffer struct{ shingles []uint64 }

var shingleBuffers = sync.Pool{New: func() any { return new(shingleBuffer) }}

// of returns the shingles of text, valid until the next call.
func (b *shingleBuffer) of(shingler minhash.Shingler, text string) []uint64 {
	b.shingles = shingler.Append(b.shingles[:0], text)
	return b.shingles
}

// largestPooled is the most shingles that a pooled buffer keeps room for.
const largestPooled = 1 << 20

func (b *shingleBuffer) release() {
	if cap(b.shingles) <= largestPooled {
		shingleBuffers.Put(b)
	}
}

func (a *analyst) derive(d *Document, entry *storage.Entry) {
	buffer := shingleBuffers.Get().(*shingleBuffer)
	defer buffer.release()
	a.fillEntry(d, buffer.of(a.shingler, d.Text), entry)
}
