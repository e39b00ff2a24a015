package analysis

import (
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
	"unsafe"
)

const (
	// chunkSize keeps a chunk in the first-level cache, and memory level.
	chunkSize = 8 << 10
	// unspacedLetters is the length of a token in Thai and the like. The tokens
	// overlap, so a shingle of three spans six letters.
	unspacedLetters = 4
	// rememberedSegments bounds a scanner's memory of folded segments.
	rememberedSegments = 1 << 12
	longestRemembered  = 32
)

// A scanner folds text into chunks.
type scanner struct {
	chunk
	source   string
	offsets  bool
	limit    int // the length at which to cut the next chunk
	rest     []byte
	segments map[string]string
}

var scanners = sync.Pool{New: func() any { return &scanner{segments: map[string]string{}} }}

// scan calls visit with each chunk of text, split into tokens.
func scan(text string, offsets bool, visit func(*chunk)) {
	s := scanners.Get().(*scanner)
	s.source, s.offsets, s.limit = text, offsets, chunkSize
	s.text, s.origins = s.text[:0], s.origins[:0]
	for at := 0; at < len(text); {
		next := s.foldSimple(at)
		if next == at {
			next = s.foldSegment(at, visit)
		}
		at = next
		s.cutIfFull(visit)
	}
	s.emit(visit)
	if s.source = ""; cap(s.text) <= 64*chunkSize {
		scanners.Put(s)
	}
}

func (s *scanner) emit(visit func(*chunk)) {
	s.text = slices.Grow(s.text, padding)
	s.split()
	visit(&s.chunk)
}

// cutIfFull emits the text up to the last byte that cannot affect what follows.
func (s *scanner) cutIfFull(visit func(*chunk)) {
	if len(s.text) < s.limit {
		return
	}
	cut := len(s.text)
	for cut > 0 && byteClasses[s.text[cut-1]]&(letterClass|sharpClass|minusClass) != 0 {
		cut--
	}
	s.rest = append(s.rest[:0], s.text[cut:]...)
	s.text = s.text[:cut]
	s.emit(visit)
	s.text = append(s.text[:0], s.rest...)
	if s.offsets {
		s.origins = slices.Delete(s.origins, 0, cut)
	}
	s.limit = max(chunkSize, 2*len(s.rest)) // a huge word is not searched again and again
}

// foldSimple folds characters that need no context, from at on, and returns where
// it stopped.
func (s *scanner) foldSimple(at int) int {
	first := at
	source := unsafe.Slice(unsafe.StringData(s.source), len(s.source))
	end := min(len(source), at+chunkSize)
	if s.offsets {
		at += asciiPrefix(source[at:end])
		if at > first && s.joinsAt(at) {
			at--
		}
		s.text = append(s.text, source[first:at]...)
		for i := first; i < at; i++ {
			s.origins = append(s.origins, span{i, i + 1})
		}
		return at
	}

	out := slices.Grow(s.text, 4*(end-at+utf8.UTFMax)+padding) // two bytes fold to at most seven
	read, n := foldByRules(out[len(out):cap(out)], source[at:], end-at)
	if at += read; read > 0 && s.joinsAt(at) {
		// The last character belongs to the segment that follows.
		r, size := utf8.DecodeLastRune(source[:at])
		at, n = at-size, n-max(1, rule(rules[r].Load()).kind())
	}
	s.text = out[:len(out)+n]
	return at
}

// ruleAt returns the rule and the length of the character at a position. ASCII
// has no rule.
func (s *scanner) ruleAt(at int) (rule, int) {
	r, size := utf8.DecodeRuneInString(s.source[at:])
	if r < utf8.RuneSelf || size == 0 {
		return 0, size
	}
	return ruleOf(r), size
}

func (s *scanner) joinsAt(at int) bool {
	rule, _ := s.ruleAt(at)
	return rule.kind() == joiningRule
}

// segmentAt returns the folded form of the segment that starts at a position,
// and where it ends.
func (s *scanner) segmentAt(at int) (folded string, end int) {
	_, size := s.ruleAt(at)
	// Like Unicode's stream-safe format, bound the marks on one character.
	for end = at + size; end-at < chunkSize && s.joinsAt(end); end += size {
		_, size = s.ruleAt(end)
	}
	segment := s.source[at:end]
	folded, known := s.segments[segment]
	if !known {
		folded = fold(segment)
		if len(s.segments) == rememberedSegments {
			clear(s.segments)
		}
		if len(segment) <= longestRemembered {
			s.segments[strings.Clone(segment)] = folded
		}
	}
	return folded, end
}

func (s *scanner) write(folded string, origin span) {
	s.text = append(s.text, folded...)
	if s.offsets {
		for range len(folded) {
			s.origins = append(s.origins, origin)
		}
	}
}

// foldSegment folds what foldSimple would not, and returns where it stopped.
func (s *scanner) foldSegment(at int, visit func(*chunk)) int {
	if rule, _ := s.ruleAt(at); rule.kind() == unspacedRule {
		return s.foldUnspaced(at, visit)
	}
	folded, end := s.segmentAt(at)
	s.write(folded, span{at, end})
	return end
}

// foldUnspaced writes a token for every few neighbouring letters of a run, each
// letter with its marks.
func (s *scanner) foldUnspaced(at int, visit func(*chunk)) int {
	type letter struct {
		text   string
		origin span
	}
	window := make([]letter, 0, unspacedLetters)
	writeWindow := func() {
		s.write(" ", span{})
		for _, letter := range window {
			s.write(letter.text, letter.origin)
		}
		s.write(" ", span{})
		s.cutIfFull(visit)
	}
	for {
		if rule, _ := s.ruleAt(at); rule.kind() != unspacedRule {
			writeWindow()
			return at
		}
		folded, end := s.segmentAt(at)
		// Thai's sara am folds to a mark, for the letter before, and a letter.
		if r, size := utf8.DecodeRuneInString(folded); len(window) > 0 && unicode.IsMark(r) {
			window[len(window)-1].text += folded[:size]
			folded = folded[size:]
		}
		if len(window) == unspacedLetters {
			writeWindow()
			window = append(window[:0], window[1:]...)
		}
		window = append(window, letter{folded, span{at, end}})
		at = end
	}
}
