package main

import (
	"bytes"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"unicode"
	"unicode/utf8"

	"github.com/Sumatoshi-tech/codefang/pkg/alg/minhash"
	"github.com/valyala/fastjson"

	"github.com/simidx/simidx/bench/internal/corpus"
)

const batchBytes, batchRecords = 256 << 10, 256

// batches splits a file into lines, or a folder into paths.
func batches(input string) iter.Seq2[[]record, error] {
	return func(yield func([]record, error) bool) {
		var batch []record
		size := 0
		add := func(r record) {
			batch, size = append(batch, r), size+len(r.line)
			if size >= batchBytes || len(batch) == batchRecords {
				yield(batch, nil) // The driver never stops early; it exits.
				batch, size = nil, 0
			}
		}
		if corpus.Must(os.Stat(input)).IsDir() {
			corpus.Check(filepath.WalkDir(input, func(path string, entry fs.DirEntry, err error) error {
				if err == nil && !entry.IsDir() {
					add(record{line: []byte(path + "\n"), id: path})
				}
				return err
			}))
		} else {
			for line := range bytes.Lines(corpus.Must(os.ReadFile(input))) {
				add(record{line: line})
			}
		}
		yield(batch, nil)
	}
}

type reader struct {
	shingler
	parser fastjson.Parser
}

func (r *reader) sign(record *record) {
	if record.id != "" {
		record.signature = r.signature(corpus.Must(os.ReadFile(record.id)))
		return
	}
	value := corpus.Must(r.parser.ParseBytes(record.line))
	record.id, record.signature = string(value.GetStringBytes("id")), r.signature(value.GetStringBytes("text"))
}

// A shingler does what codefang leaves to its caller. Tokens are lower-cased
// runs of letters and digits, and single Han or kana characters.
type shingler struct {
	characters bool
	size       int
	joined     []byte // The tokens, each followed by a space.
	starts     []int
}

func (s *shingler) tokenize(text []byte) {
	joined, starts, inWord := s.joined[:0], s.starts[:0], false
	for len(text) > 0 {
		r, width, alone := rune(text[0]), 1, false
		wordy := 'a' <= r|0x20 && r|0x20 <= 'z' || '0' <= r && r <= '9'
		if r < utf8.RuneSelf {
			r |= 0x20
		} else {
			r, width = utf8.DecodeRune(text)
			alone = 0x3041 <= r && r <= 0x9fff
			if wordy = alone || unicode.IsLetter(r) || unicode.IsDigit(r); !alone {
				r = unicode.ToLower(r)
			}
		}
		text = text[width:]
		if inWord && (alone || !wordy) {
			joined, inWord = append(joined, ' '), false
		}
		if wordy {
			if !inWord {
				starts = append(starts, len(joined))
			}
			joined, inWord = utf8.AppendRune(joined, r), !alone
			if alone {
				joined = append(joined, ' ')
			}
		}
	}
	if inWord {
		joined = append(joined, ' ')
	}
	s.joined, s.starts = joined, starts
}

func (s *shingler) signature(text []byte) *minhash.Signature {
	s.tokenize(text)
	if s.characters {
		s.joined, s.starts = bytes.TrimSuffix(s.joined, []byte(" ")), s.starts[:0]
		for i, b := range s.joined {
			if utf8.RuneStart(b) {
				s.starts = append(s.starts, i)
			}
		}
	}
	s.starts = append(s.starts, len(s.joined))
	signature := corpus.Must(minhash.New(hashes))
	if len(s.starts) <= s.size {
		signature.Add(s.joined)
	}
	for i := range len(s.starts) - s.size {
		signature.Add(s.joined[s.starts[i]:s.starts[i+s.size]])
	}
	return signature
}
