package records

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"
)

// jsonScanner checks a JSON record and picks out the wanted fields, in one pass
// and with no allocation. It accepts what encoding/json does, and also the NaN
// and Infinity that Python writes.
//
// Its methods take the offset where a value starts and return the offset after
// it, or failed.
type jsonScanner struct {
	plan  *plan
	batch *Batch
	data  []byte // the chunk, up to the end of the record
	start int
	err   error

	values []string
	lists  [][]string // by slot, the values met inside arrays
	path   []byte     // the keys that lead here, each with a dot after it
	arrays int        // how many are open

	found, exact, quoted, listed set // of slots
	foreignKeys                  bool
	byInitial                    [256]set // of plan.wanted
}

const failed = -1

// target says what a value is wanted for.
type target struct {
	slots  set // those that take the value
	deeper set // the positions in plan.wanted of fields inside it
	other  int // its position in the survey, or -1
}

func newJSONScanner(p *plan, b *Batch) *jsonScanner {
	s := &jsonScanner{plan: p, batch: b, values: make([]string, p.slots), lists: make([][]string, p.slots)}
	for i, f := range p.wanted {
		if c := f.name[0]; c < utf8.RuneSelf {
			s.byInitial[c|0x20] |= 1 << i
			continue
		}
		for c := utf8.RuneSelf; c < len(s.byInitial); c++ {
			s.byInitial[c] |= 1 << i
		}
	}
	return s
}

func (s *jsonScanner) record(at span) error {
	clear(s.values)
	s.data, s.start, s.path, s.err = s.batch.raw[:at.end], at.start, s.path[:0], nil
	s.found, s.exact, s.quoted, s.listed, s.arrays, s.foreignKeys = 0, 0, 0, 0, 0, false
	i := s.space(at.start)
	if s.at(i) != '{' {
		return fmt.Errorf("not a JSON object, as it starts with %.12q; for plain text or a table, give --format lines or csv",
			bytes.TrimRight(s.data[i:], jsonSpace))
	}
	if i = s.object(i, ^set(0), 1); i != failed {
		if i = s.space(i); i < len(s.data) {
			s.unexpected(i, "the end of the record")
		}
	}
	if s.err != nil {
		return s.err
	}
	for slot := range s.listed.all() {
		s.values[slot] = s.batch.arena.join(s.lists[slot])
	}
	s.batch.survey.records = true
	s.batch.survey.found |= s.found
	return nil
}

// at is the byte at i, or 0 past the end.
func (s *jsonScanner) at(i int) byte {
	if uint(i) < uint(len(s.data)) {
		return s.data[i]
	}
	return 0
}

func (s *jsonScanner) space(i int) int {
	for isJSONSpace(s.at(i)) {
		i++
	}
	return i
}

func (s *jsonScanner) fail(err error) int {
	s.err = err
	return failed
}

func (s *jsonScanner) unexpected(i int, expected string) int {
	if i >= len(bytes.TrimRight(s.data, "\r\n")) {
		return s.fail(fmt.Errorf("invalid JSON: the record ends before %s", expected))
	}
	r, _ := utf8.DecodeRune(s.data[i:])
	column := utf8.RuneCount(s.data[s.start:i]) + 1
	return s.fail(fmt.Errorf("invalid JSON: %q at character %d of the record, in place of %s", r, column, expected))
}

func (s *jsonScanner) object(i int, wanted set, depth int) int {
	if i = s.space(i + 1); s.at(i) == '}' {
		return i + 1
	}
	outer := len(s.path)
	for {
		if s.at(i) != '"' {
			return s.unexpected(i, "a key in double quotes")
		}
		var key string
		if key, i = s.key(i); i == failed {
			return failed
		}
		if i = s.space(i); s.at(i) != ':' {
			return s.unexpected(i, "a colon")
		}
		i = s.space(i + 1)
		t := s.match(key, wanted)
		if c := s.at(i); t.slots == 0 || c == '{' || c == '[' {
			s.path = append(s.path, key...)
			if t.slots == 0 {
				t.other = s.batch.survey.note(view(s.path))
				s.foreignKeys = s.foreignKeys || depth == 1
			}
			s.path = append(s.path, '.')
		}
		if i = s.value(i, t, depth); i == failed {
			return failed
		}
		s.path = s.path[:outer]
		switch i = s.space(i); s.at(i) {
		case ',':
			i = s.space(i + 1)
		case '}':
			return i + 1
		default:
			return s.unexpected(i, "a comma or }")
		}
	}
}

// match finds the wanted fields that key names or leads to. Of repeated keys the
// last counts, but one in another letter case never replaces an exact one.
func (s *jsonScanner) match(key string, wanted set) target {
	t := target{other: -1}
	if len(s.path) == 0 {
		if key == "" {
			return t
		}
		wanted &= s.byInitial[key[0]|0x20]
	}
	for i := range wanted.all() {
		f := &s.plan.wanted[i]
		rest, slot := f.name[len(s.path):], set(1)<<f.slot
		if len(rest) < len(key) || len(rest) > len(key) && rest[len(key)] != '.' {
			continue
		}
		exact := rest[:len(key)] == key
		if !exact && ((s.exact|exportSlots)&slot != 0 || !strings.EqualFold(rest[:len(key)], key)) {
			continue
		}
		if len(rest) > len(key) {
			t.deeper |= 1 << i
			continue
		}
		if t.slots |= slot; exact {
			s.exact |= slot
		}
		if s.found&slot != 0 && s.arrays == 0 {
			s.values[f.slot], s.listed, s.quoted = "", s.listed&^slot, s.quoted&^slot
		}
	}
	s.found |= t.slots
	return t
}

func (s *jsonScanner) value(i int, t target, depth int) int {
	switch c := s.at(i); c {
	case '"':
		text, end := s.text(i)
		if t.slots != 0 {
			s.put(t.slots, s.batch.arena.take(len(text)))
			s.quoted |= t.slots
		} else {
			s.batch.survey.sample(t.other, text)
		}
		return end
	case '{', '[':
		return s.nested(i, t, depth+1)
	}
	end := s.scalar(i)
	if t.slots != 0 && end != failed && s.data[i] != 'n' && s.data[i] != 'N' {
		s.put(t.slots, view(s.data[i:end]))
	}
	return end
}

// nested reads an array or object. A text may be a list of texts; metadata takes
// any value as it is spelled.
func (s *jsonScanner) nested(i int, t target, depth int) int {
	if depth > maxDepth {
		return s.fail(fmt.Errorf("the JSON nests deeper than the limit of %d levels", maxDepth))
	}
	refused := t.slots & (1<<slotID | 1<<slotScope)
	if s.data[i] == '{' {
		refused |= t.slots & s.plan.texts
	}
	for slot := range refused.all() {
		name := strings.TrimSuffix(string(s.path), ".")
		return s.fail(fmt.Errorf("the field %q holds an object or list, not text; name a field inside it, as in %s %s.NAME",
			name, s.plan.flag(slot), printable(name)))
	}
	var end int
	if s.data[i] == '{' {
		end = s.object(i, t.deeper, depth)
	} else {
		end = s.array(i, target{t.slots & s.plan.texts, t.deeper, t.other}, depth)
	}
	if end != failed {
		s.put(t.slots&^s.plan.texts, view(s.data[i:end]))
	}
	return end
}

func (s *jsonScanner) array(i int, t target, depth int) int {
	if i = s.space(i + 1); s.at(i) == ']' {
		return i + 1
	}
	s.arrays++
	for {
		if i = s.value(i, t, depth); s.err != nil {
			return failed
		}
		switch i = s.space(i); s.at(i) {
		case ',':
			i = s.space(i + 1)
		case ']':
			s.arrays--
			return i + 1
		default:
			return s.unexpected(i, "a comma or ]")
		}
	}
}

func (s *jsonScanner) put(slots set, value string) {
	for slot := range slots.all() {
		if s.arrays == 0 {
			s.values[slot] = value
			continue
		}
		if !s.listed.has(slot) {
			s.lists[slot], s.listed = s.lists[slot][:0], s.listed|1<<slot
		}
		if list := s.lists[slot]; len(list) < maxList {
			s.lists[slot] = append(list, value)
		} else {
			s.err = errLongList
		}
	}
}

// maxList bounds the memory that a list of tiny texts can take.
const maxList = 1 << 22

var errLongList = errors.New("a list has more than the limit of 4 million texts")

func (s *jsonScanner) scalar(start int) int {
	i := start
	if s.at(i) == '-' {
		i++
	}
	if c := s.at(i); c < '0' || c > '9' {
		for _, word := range [...]string{"null", "true", "false", "NaN", "Infinity", "-Infinity"} {
			if strings.HasPrefix(view(s.data[start:]), word) {
				return start + len(word)
			}
		}
		return s.unexpected(i, "a value")
	} else if c == '0' {
		i++
	} else {
		i = s.digits(i)
	}
	if s.at(i) == '.' {
		i = s.digits(i + 1)
	}
	if s.at(i)|0x20 == 'e' {
		if i++; s.at(i) == '+' || s.at(i) == '-' {
			i++
		}
		i = s.digits(i)
	}
	return i
}

func (s *jsonScanner) digits(start int) int {
	i := start
	for s.at(i)-'0' <= 9 {
		i++
	}
	if i == start {
		return s.unexpected(i, "a digit")
	}
	return i
}

// key is text for a string that is likely to be short and plain.
func (s *jsonScanner) key(start int) (string, int) {
	rest := s.data[start+1:]
	for n, c := range rest {
		if c == '"' {
			return view(rest[:n]), start + n + 2
		} else if c == '\\' || c < ' ' {
			break
		}
	}
	return s.text(start)
}

// text decodes the string whose opening quote is at i into the arena's free
// space, where it lasts until the next one unless it is taken.
func (s *jsonScanner) text(i int) (string, int) {
	i++
	dst := s.batch.arena.room(len(s.data) - i + unescapeSlack)
	// The rest of the chunk lets the last bytes of the record be read in blocks.
	written, read := unescape(dst, s.batch.raw[i:])
	switch i += read; s.at(i) {
	case '"':
		return view(dst[:written]), i + 1
	case '\\':
		return "", s.unexpected(i+1, `a valid escape after \`)
	}
	return "", s.unexpected(min(i, len(s.data)), "the string's closing quote")
}
