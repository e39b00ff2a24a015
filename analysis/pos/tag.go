package pos

import (
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/jdkato/prose/v3/tag"

	"github.com/simidx/simidx/analysis"
)

// maxSentence bounds the words tagged together, for text with no full stops.
const maxSentence = 512

var tagger = sync.OnceValue(func() *tag.Tagger {
	t, err := tag.New()
	if err != nil {
		panic(err) // the model is compiled in, so no input leads here
	}
	return t
})

// A sentence is text as the treebank that trained the tagger spells it, with
// its punctuation, "don't" as "do n't" and "3.14" as one word.
type sentence struct {
	words  []tag.Token
	wordOf []int // for each token, its place in words
}

var sentences = sync.Pool{New: func() any { return new(sentence) }}

// Tag gives each token its Penn Treebank tag, such as "NNS" or "VBD". The
// tokens are those of text, before any filter has changed or dropped them.
// Tokens that have tags already are left alone, so that filters tag only once.
func Tag(text string, tokens []analysis.Token) {
	if len(tokens) == 0 || tokens[0].Tag != "" {
		return
	}
	s := sentences.Get().(*sentence)
	defer sentences.Put(s)
	first := 0
	s.addPunctuation(text[:tokens[0].Start])
	for i := range tokens {
		s.addWord(text, tokens, i)
		if i+1 == len(tokens) {
			s.addPunctuation(text[tokens[i].End:])
			break
		}
		gap := gapBefore(text, tokens, i+1)
		if len(s.wordOf) < maxSentence && (gap == " " || joins(gap) || Contraction(text, tokens[i+1])) {
			continue
		}
		if strings.HasPrefix(gap, ".") && abbreviation(tokens[i].Text) {
			gap = gap[1:]
		}
		if s.addPunctuation(gap) || len(s.wordOf) >= maxSentence {
			s.finish(tokens[first : i+1])
			first = i + 1
		}
	}
	s.finish(tokens[first:])
}

// gapBefore is empty between tokens that one character expanded to, as in "½".
func gapBefore(text string, tokens []analysis.Token, i int) string {
	return text[min(tokens[i-1].End, tokens[i].Start):tokens[i].Start]
}

// joins reports whether gap lies inside a word such as "U.S", "3:30" or "a@b".
func joins(gap string) bool { return gap == "." || gap == ":" || gap == "@" || gap == "_" }

func abbreviation(word string) bool {
	switch word {
	case "mr", "mrs", "ms", "dr", "prof", "st", "vs", "jr", "inc", "co", "corp", "ltd":
		return true
	}
	return len(word) == 1 && word[0] >= 'a' && word[0] <= 'z'
}

// Contraction reports whether token is the end of a word such as "it's",
// "we'll" or "don't".
func Contraction(text string, token analysis.Token) bool {
	switch token.Text {
	case "s", "t", "d", "m", "re", "ve", "ll":
		mark, size := utf8.DecodeLastRuneInString(text[:token.Start])
		letter, _ := utf8.DecodeLastRuneInString(text[:token.Start-size])
		return (mark == '\'' || mark == '’') && (unicode.IsLetter(letter) || unicode.IsDigit(letter))
	}
	return false
}

func (s *sentence) addWord(text string, tokens []analysis.Token, i int) {
	token := tokens[i]
	word := spelling(text, token)
	if len(s.wordOf) > 0 {
		last := &s.words[len(s.words)-1]
		switch {
		case joins(gapBefore(text, tokens, i)):
			last.Text = text[last.Start:token.End]
			s.wordOf = append(s.wordOf, len(s.words)-1)
			return
		case !Contraction(text, token):
		case token.Text == "t":
			last.Text, word = strings.TrimSuffix(strings.ToLower(last.Text), "n"), "n't"
		default:
			word = "'" + token.Text
		}
	}
	s.wordOf = append(s.wordOf, len(s.words))
	s.words = append(s.words, tag.Token{Text: word, Start: token.Start})
}

// spelling keeps the case, which tells names from other words, and leaves
// full-width letters, ligatures and the like normalised.
func spelling(text string, token analysis.Token) string {
	written := text[token.Start:token.End]
	if len(written) == len(token.Text) {
		return written
	}
	if initial, _ := utf8.DecodeRuneInString(written); unicode.IsUpper(initial) {
		initial, size := utf8.DecodeRuneInString(token.Text)
		return string(unicode.ToUpper(initial)) + token.Text[size:]
	}
	return token.Text
}

// addPunctuation adds the marks in gap that belong to prose, not to markup, and
// reports whether gap ends the sentence.
func (s *sentence) addPunctuation(gap string) (ends bool) {
	const maxMarks = 3 // the tagger looks only two words away
	previous, lineBreaks, room := "", 0, maxMarks
	for _, r := range gap {
		mark := ""
		switch r {
		case '.', '…':
			mark, ends = ".", true
		case '!':
			mark, ends = "!", true
		case '?':
			mark, ends = "?", true
		case ',', ';', ':', '(', ')', '-', '/', '&', '%':
			const marks = ",;:()-/&%"
			at := strings.IndexByte(marks, byte(r))
			mark = marks[at : at+1]
		case '–', '—':
			mark = "--"
		case '"', '“', '”':
			mark = `"`
		case '\n':
			lineBreaks++
		}
		if mark != "" && mark != previous && room > 0 {
			s.words = append(s.words, tag.Token{Text: mark})
			previous, room = mark, room-1
		}
	}
	return ends || lineBreaks > 1
}

// finish tags the sentence, whose tokens are given, and empties it.
func (s *sentence) finish(tokens []analysis.Token) {
	if s.shouted() {
		for i := range s.words {
			s.words[i].Text = strings.ToLower(s.words[i].Text)
		}
	}
	tagger().TagTokens(s.words)
	for i, word := range s.wordOf {
		tokens[i].Tag = s.words[word].Tag
	}
	clear(s.words) // the pool must not keep the text alive
	s.words, s.wordOf = s.words[:0], s.wordOf[:0]
}

// shouted reports whether the sentence is in capitals, where the tagger would
// take most words for names.
func (s *sentence) shouted() bool {
	for _, word := range s.words {
		if !strings.Contains(word.Text, "'") && strings.ContainsFunc(word.Text, unicode.IsLower) {
			return false
		}
	}
	return len(s.wordOf) > 1
}
