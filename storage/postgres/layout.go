package postgres

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/simidx/simidx/lsh"
	"github.com/simidx/simidx/storage"
)

// layoutVersion counts changes to the tables and to the bytes in them. Every
// layout keeps the four columns that Open reads.
const layoutVersion = 1

// eachTable joins a piece of SQL for each table of keys, with its number for "#".
func eachTable(sql, separator string) string {
	pieces := make([]string, storage.Tables)
	for table := range pieces {
		pieces[table] = strings.ReplaceAll(sql, "#", fmt.Sprint(table))
	}
	return strings.Join(pieces, separator)
}

// schema keeps all of a document's keys in one row, with an SQL index for each
// column. A bucket is a range of one index, and a removal deletes one row.
func schema(cockroach bool) string {
	indexes := ");\n" + eachTable("CREATE INDEX @k# ON @entries (k#, number);", "\n") + fastCompression
	if cockroach { // where each CREATE INDEX is a slow background job
		indexes = eachTable(", INDEX @k# (k#, number)", "") + ");"
	}
	return `
CREATE TABLE @state (
	one INT8 PRIMARY KEY CHECK (one = 1),
	layout INT8 NOT NULL, settings BYTEA NOT NULL, fingerprint BYTEA NOT NULL, analysis INT8 NOT NULL,
	next INT8 NOT NULL DEFAULT 0, removals INT8 NOT NULL DEFAULT 0,
	holder INT8 NOT NULL DEFAULT 0, step INT8 NOT NULL DEFAULT 0, held_until TIMESTAMPTZ NOT NULL DEFAULT now(),
	queued INT8 NOT NULL DEFAULT 0, queued_until TIMESTAMPTZ NOT NULL DEFAULT now());
CREATE TABLE @documents (number INT8, part INT8, record BYTEA NOT NULL, PRIMARY KEY (number, part));
CREATE TABLE @removals (ordinal INT8 PRIMARY KEY, number INT8 NOT NULL);
CREATE TABLE @receipts (writer INT8 PRIMARY KEY, serial INT8 NOT NULL, written TIMESTAMPTZ NOT NULL);
CREATE TABLE @entries (number INT8 PRIMARY KEY, ` + eachTable("k# INT8 NOT NULL", ", ") + `, sketch BYTEA NOT NULL` + indexes
}

// PostgreSQL's default compression would take longer than all else in a commit.
const fastCompression = `
DO $$ BEGIN
	EXECUTE 'ALTER TABLE @documents ALTER record SET COMPRESSION lz4, ALTER record SET STORAGE MAIN';
EXCEPTION WHEN feature_not_supported OR syntax_error THEN
	ALTER TABLE @documents ALTER record SET STORAGE EXTERNAL;
END $$;`

// A record is a line of JSON with a document's labels, and then its text. It is
// cut into parts, so that a limit on rows is a limit on bytes and no row or
// message is too large for a server.
const partBytes = 16 << 10

type labels struct {
	ID    string            `json:"id"`
	Added time.Time         `json:"added"`
	Scope string            `json:"scope,omitempty"`
	Meta  map[string]string `json:"meta,omitempty"`
	Bytes int               `json:"bytes"` // of the text, so that a lost part shows
}

func appendRecord(dst []byte, d *storage.Document) ([]byte, error) {
	line, err := json.Marshal(labels{d.ID, d.Added.UTC(), d.Scope, d.Meta, len(d.Text)})
	return append(append(append(dst, line...), '\n'), d.Text...), err
}

// decodeRecord takes the rows (number, part, bytes) of one document, in order.
func decodeRecord(parts []row) (storage.Document, error) {
	record := parts[0][2]
	if len(parts) > 1 {
		record = make([]byte, 0, len(parts)*partBytes)
		for _, part := range parts {
			record = append(record, part[2]...)
		}
	}
	var l labels
	line, text, _ := bytes.Cut(record, []byte{'\n'})
	err := json.Unmarshal(line, &l)
	if err == nil && l.Bytes != len(text) {
		err = errors.New("its text has the wrong length")
	}
	if err != nil {
		return storage.Document{}, fmt.Errorf("%w: document number %d is unreadable: %w; restore a backup", storage.ErrDamaged, parts[0].integer(0), err)
	}
	return storage.Document{ID: l.ID, Text: string(text), Added: l.Added, Scope: l.Scope, Meta: l.Meta}, nil
}

const sketchBytes = 8 * len(lsh.Sketch{})

func encodeSketch(dst []byte, sketch *lsh.Sketch) {
	for i, word := range sketch {
		binary.LittleEndian.PutUint64(dst[8*i:], word)
	}
}

func decodeSketch(encoded []byte) (sketch lsh.Sketch, err error) {
	if len(encoded) != sketchBytes {
		return sketch, fmt.Errorf("%w: a sketch has %d bytes; run `simidx check --repair`", storage.ErrDamaged, len(encoded))
	}
	for i := range sketch {
		sketch[i] = binary.LittleEndian.Uint64(encoded[8*i:])
	}
	return sketch, nil
}
