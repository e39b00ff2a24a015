package index

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/simidx/simidx/analysis"
	"github.com/simidx/simidx/minhash"
	"github.com/simidx/simidx/storage"
)

// analysisVersion counts changes to how an entry is derived from tokens. It
// starts the stored fingerprint.
const analysisVersion = 2

// hashSeed is part of the analysis. Every seed has the same recall.
const hashSeed = 1

// Settings are the analysis that an index was made with.
type Settings struct {
	Shingle string          `json:"shingle"`
	Filters []analysis.Spec `json:"filters,omitempty"`
}

// String lists the settings, with a word list cut short.
func (s Settings) String() string {
	parts := []string{"shingle " + s.Shingle}
	for _, spec := range s.Filters {
		value := spec.Value
		if len(value) > 40 || strings.Contains(value, "\n") {
			value = fmt.Sprintf("(%d words, list %08x)", len(strings.Fields(value)), uint32(xxhash.Sum64String(value)))
		}
		parts = append(parts, strings.TrimSpace(spec.Kind+" "+value))
	}
	return strings.Join(parts, ", ")
}

func specsOf(filters []analysis.Filter) (specs []analysis.Spec) {
	for _, filter := range filters {
		specs = append(specs, filter.Spec())
	}
	return specs
}

func (x *Index) settings() Settings {
	return Settings{x.shingler.String(), specsOf(x.shingler.Analyzer.Filters())}
}

func (x *Index) checkSameAnalysis(other *Index) error {
	mine, theirs := x.settings(), other.settings()
	if mine.Shingle != theirs.Shingle || !slices.Equal(mine.Filters, theirs.Filters) {
		return fmt.Errorf("%w: this index has %v, and the other has %v; export one and add it to an index with the other's settings", ErrSettings, mine, theirs)
	}
	return nil
}

// negotiate settles the analysis from the options and from what is stored.
func (x *Index) negotiate(encoded, fingerprint string) (storage.Analysis, error) {
	first, _, _ := strings.Cut(fingerprint, " ")
	if version, _ := strconv.Atoi(first); version > analysisVersion {
		return storage.Analysis{}, fmt.Errorf("%w: it has analysis version %d, and this one knows up to %d; upgrade simidx", ErrTooNew, version, analysisVersion)
	}
	var stored Settings
	if encoded != "" {
		if err := json.Unmarshal([]byte(encoded), &stored); err != nil {
			return storage.Analysis{}, fmt.Errorf("%w: its settings are unreadable: %w", ErrDamaged, err)
		}
	}
	shingler, err := minhash.ParseShingler(cmp.Or(x.options.Shingle, stored.Shingle, minhash.Shingler{}.String()))
	if err != nil {
		return storage.Analysis{}, fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	filters := x.options.Filters
	if slices.Contains(filters, nil) {
		return storage.Analysis{}, fmt.Errorf("%w: a filter is nil", ErrInvalid)
	}
	if encoded != "" {
		asked := Settings{shingler.String(), specsOf(filters)}
		unknown := func(spec analysis.Spec) bool { return !slices.Contains(stored.Filters, spec) }
		if asked.Shingle != stored.Shingle || slices.ContainsFunc(asked.Filters, unknown) {
			return storage.Analysis{}, fmt.Errorf("%w: the index was made with %v, not %v; use its own settings, or make another index", ErrSettings, stored, asked)
		}
		if filters, err = x.options.filtersFor(stored.Filters); err != nil {
			return storage.Analysis{}, err
		}
	}
	if shingler.Analyzer, err = analysis.New(filters...); err != nil {
		return storage.Analysis{}, fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	x.analyst = analyst{shingler, minhash.NewHasher(hashSeed)}
	settings, err := json.Marshal(x.settings())
	return storage.Analysis{
		Settings:    string(settings),
		Fingerprint: fmt.Sprint(analysisVersion, " ", shingler.Analyzer.Fingerprint()),
		Derive:      x.derive,
	}, err
}

func (o *Options) filtersFor(specs []analysis.Spec) (filters []analysis.Filter, err error) {
	given := specsOf(o.Filters)
	for _, spec := range specs {
		var filter analysis.Filter
		if at := slices.Index(given, spec); at >= 0 {
			filter = o.Filters[at]
		} else if o.LoadFilter == nil {
			return nil, fmt.Errorf("%w: the index needs the filter %q; put it in Options.Filters (simidx's own is in package analysis/%[2]s), or set Options.LoadFilter to filters.Load", ErrSettings, spec.Kind)
		} else if filter, err = o.LoadFilter(spec); err != nil {
			return nil, fmt.Errorf("loading the index's filter %q: %w", spec.Kind, err)
		}
		filters = append(filters, filter)
	}
	return filters, nil
}
