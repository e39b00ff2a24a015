package analysis

// A Token is one word or symbol of a text.
type Token struct {
	Text       string // normalised, and changed by any filters
	Hash       uint64 // Hash(Text)
	Start, End int    // the bytes of the original text that it came from
	Tag        string // part of speech, if a filter tagged it
}

// A Spec describes a filter fully enough to make it again. An index stores the
// specs of its filters.
type Spec struct {
	Kind  string `json:"kind"`            // the flag's name, such as "stem"
	Value string `json:"value,omitempty"` // such as "english"; a word list's contents, never its path
}

// A Filter changes or drops tokens. It must also be a [WordFilter] or a
// [TextFilter], and be safe for concurrent use.
type Filter interface {
	Spec() Spec
	// Fingerprint changes whenever the same Spec may give other tokens, as with
	// a new model. An index then rebuilds its buckets.
	Fingerprint() string
}

// A WordFilter needs no context, so an [Analyzer] remembers its answers.
type WordFilter interface {
	Filter
	// Word returns the replacement for a token's text, or "" to drop it.
	Word(word string) string
}

// A TextFilter sees each token in context. Text filters run before word filters.
type TextFilter interface {
	Filter
	// Tokens may change tokens in place, and returns those to keep. It need not
	// update Hash.
	Tokens(text string, tokens []Token) []Token
}
