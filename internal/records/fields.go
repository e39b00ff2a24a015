package records

import (
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"iter"
	"math/bits"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/cespare/xxhash/v2"
)

// A slot is the place of one wanted value while a record is parsed. The texts,
// then the metadata, then the columns follow these.
const (
	slotID = iota
	slotScope
	slotExportAdded
	slotExportScope
	slotExportMeta
	slotText
	maxFields = 64
)

// set holds slots, or positions in plan.wanted.
type set uint64

func (s set) has(i int) bool { return s>>i&1 != 0 }

func (s set) all() iter.Seq[int] {
	return func(yield func(int) bool) {
		for ; s != 0 && yield(bits.TrailingZeros64(uint64(s))); s &= s - 1 {
		}
	}
}

const exportSlots set = 1<<slotExportAdded | 1<<slotExportScope | 1<<slotExportMeta

type field struct {
	name string
	slot int
}

// plan is the fields to read, the same for every format.
type plan struct {
	wanted               []field
	slotMeta, slotColumn int
	slots                int
	texts, required      set
	columnFlags          []string
	metaNames            []string
	skipBad              bool
}

func newPlan(o Options) (*plan, error) {
	p := &plan{slots: slotText, skipBad: o.SkipBad, metaNames: o.MetaFields}
	want := func(slot int, required bool, names ...string) {
		for _, name := range names {
			p.wanted = append(p.wanted, field{name, slot})
		}
		if required {
			p.required |= 1 << slot
		}
		p.slots = max(p.slots, slot+1)
	}
	if len(o.Columns) == 0 {
		id := cmp.Or(o.IDField, "id")
		want(slotID, id != "id", id)
		want(slotExportAdded, false, "added")
		want(slotExportScope, false, "scope")
		want(slotExportMeta, false, "meta")
		if len(o.TextFields) == 0 {
			o.TextFields = []string{"text"}
		}
	}
	if o.ScopeField != "" {
		want(slotScope, true, o.ScopeField)
	}
	for _, name := range o.TextFields {
		p.texts |= 1 << p.slots
		want(p.slots, true, name)
	}
	p.slotMeta = p.slots
	for _, name := range o.MetaFields {
		want(p.slots, true, name)
	}
	p.slotColumn = p.slots
	for _, column := range o.Columns {
		want(p.slots, true, column.Names...)
		p.columnFlags = append(p.columnFlags, column.Flag)
	}
	if max(len(p.wanted), p.slots) > maxFields {
		return nil, fmt.Errorf("at most %d fields can be named", maxFields-slotText)
	}
	if slices.ContainsFunc(p.wanted, func(f field) bool { return f.name == "" }) {
		return nil, errors.New("a field's name cannot be empty")
	}
	return p, nil
}

// locate gives, for each column of a table, the slots that it fills. An exact
// name wins over one in another letter case.
func (p *plan) locate(columns []string) (slots []set, found set) {
	slots = make([]set, len(columns))
	for _, same := range []func(a, b string) bool{func(a, b string) bool { return a == b }, sameName} {
		for _, f := range p.wanted {
			if (found | exportSlots).has(f.slot) {
				continue
			}
			if i := slices.IndexFunc(columns, func(c string) bool { return same(c, f.name) }); i >= 0 {
				slots[i] |= 1 << f.slot
				found |= 1 << f.slot
			}
		}
	}
	return slots, found
}

func sameName(a, b string) bool {
	return strings.EqualFold(strings.TrimSpace(a), strings.TrimSpace(b))
}

// missing reports a required field that is not among those found.
func (p *plan) missing(found set, present []string) error {
	absent := p.required &^ found
	if absent&p.texts != 0 {
		absent &= p.texts
	}
	for slot := range absent.all() {
		var names []string
		for _, f := range p.wanted {
			if f.slot == slot {
				names = append(names, strconv.Quote(f.name))
			}
		}
		remedy := ""
		if flag := p.flag(slot); flag != "" {
			remedy = "; choose one with " + flag
		}
		return fmt.Errorf("no record has the field %s; the fields are %s%s", strings.Join(names, " or "), listNames(present), remedy)
	}
	return nil
}

func (p *plan) flag(slot int) string {
	switch {
	case slot == slotID:
		return "--id-field"
	case slot == slotScope:
		return "--scope-field"
	case slot < p.slotMeta:
		return "--text-field"
	case slot < p.slotColumn:
		return "--meta-field"
	}
	return p.columnFlags[slot-p.slotColumn]
}

func listNames(names []string) string {
	var shown []string
	for _, name := range names[:min(len(names), maxFields)] {
		shown = append(shown, fmt.Sprintf("%.60q", name))
	}
	if len(names) > maxFields {
		shown = append(shown, "…")
	}
	return cmp.Or(strings.Join(shown, ", "), "none")
}

// add appends the record r, whose fields are in values by slot. number names it
// if it has no id. It reports whether to go on.
func (p *plan) add(b *Batch, r Record, number int, values []string) bool {
	if r.Problem == nil {
		r.Problem = p.fill(b, &r, values)
	}
	if r.Problem != nil {
		cause := r.Problem
		if !p.skipBad {
			b.failure = &Error{b.Path, r.Line, fmt.Errorf("%w (--skip-bad goes on past bad records)", cause)}
			return false
		}
		clear(values)
		r = Record{Line: r.Line, Problem: &Error{b.Path, r.Line, cause}}
	}
	if p.slotColumn < p.slots {
		b.columns = append(b.columns, values[p.slotColumn:]...)
	} else if r.ID == "" {
		r.ID = b.defaultID(&r, number)
	}
	b.Records = append(b.Records, r)
	return true
}

func (p *plan) fill(b *Batch, r *Record, values []string) error {
	r.ID = values[slotID]
	if p.required.has(slotScope) {
		r.Scope = values[slotScope]
	}
	r.Text = b.arena.join(values[slotText:p.slotMeta])
	for i, name := range p.metaNames {
		if value := values[p.slotMeta+i]; value != "" {
			if r.Meta == nil {
				r.Meta = make(map[string]string, len(p.metaNames))
			}
			r.Meta[name] = value
		}
	}
	switch {
	case len(r.Text) > maxText:
		return errLongText
	case len(r.ID) > maxID:
		return errLongID
	}
	return nil
}

// defaultID is FILE:NUMBER, or a hash of the record when it came from a pipe,
// whose name and line numbers mean nothing to the next run.
func (b *Batch) defaultID(r *Record, number int) string {
	id := b.arena.room(len(b.Path) + 24)[:0]
	if b.files[0].pipe && r.Problem == nil {
		hash := xxhash.Sum64String(r.Text)
		if r.Scope != "" {
			hash ^= bits.RotateLeft64(xxhash.Sum64String(r.Scope), 1)
		}
		id = hex.AppendEncode(id, binary.BigEndian.AppendUint64(make([]byte, 0, 8), hash))
	} else {
		id = strconv.AppendInt(append(append(id, b.Path...), ':'), int64(number), 10)
	}
	return b.arena.take(len(id))
}

// survey is what is known of the records' fields, for messages.
type survey struct {
	unusedScope bool // a record has a scope that was not asked for
	records     bool // some record was parsed
	found       set
	others      []otherField
	next        int
}

// otherField is a field that is not read.
type otherField struct {
	name  string
	words bool
}

// note lists a field and returns its position, or -1 once the list is full.
func (s *survey) note(name string) int {
	// Records repeat their fields in order, so the next is the likeliest.
	for range s.others {
		if s.next++; s.next >= len(s.others) {
			s.next = 0
		}
		if s.others[s.next].name == name {
			return s.next
		}
	}
	if len(s.others) == maxFields || len(name) > maxID {
		return -1
	}
	s.next = len(s.others)
	s.others = append(s.others, otherField{name: strings.Clone(name)})
	return s.next
}

// sample shows the survey a value of the field at position i.
func (s *survey) sample(i int, value string) {
	if i >= 0 && !s.others[i].words {
		s.others[i].words = strings.ContainsFunc(value, unicode.IsLetter)
	}
}

// table starts the survey of a table, and gives each column's position in it.
func (s *survey) table(l *layout) []int {
	s.records, s.found = true, l.found
	positions := make([]int, len(l.columns))
	for i, name := range l.columns {
		if positions[i] = -1; l.slots[i] == 0 && name != "" {
			positions[i] = s.note(name)
		}
	}
	return positions
}

func (s *survey) merge(other *survey) {
	s.unusedScope = s.unusedScope || other.unusedScope
	s.records = s.records || other.records
	s.found |= other.found
	for _, f := range other.others {
		if i := s.note(f.name); i >= 0 && f.words {
			s.others[i].words = true
		}
	}
}

// names lists every field that was seen.
func (s *survey) names(p *plan) []string {
	var names []string
	for _, f := range p.wanted {
		if s.found.has(f.slot) && !slices.Contains(names, f.name) {
			names = append(names, f.name)
		}
	}
	for _, f := range s.others {
		names = append(names, f.name)
	}
	return names
}
