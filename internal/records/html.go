package records

import (
	"bytes"
	"errors"
	"io"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// visibleText is the text that a browser would show of a page. It
// works on tokens, as a tree would take many times the page's size.
func visibleText(page []byte) (string, error) {
	var (
		text   []byte
		hiding string // the element whose content is being left out
		depth  int    // of elements with that name
	)
	tokens := html.NewTokenizer(bytes.NewReader(page))
	for {
		switch kind := tokens.Next(); kind {
		case html.ErrorToken:
			if err := tokens.Err(); !errors.Is(err, io.EOF) {
				return "", err
			}
			return view(bytes.TrimSpace(text)), nil
		case html.TextToken:
			if depth == 0 {
				text = append(text, tokens.Text()...)
			}
		case html.StartTagToken, html.EndTagToken, html.SelfClosingTagToken:
			name, attributes := tokens.TagName()
			element := atom.Lookup(name)
			switch {
			case kind == html.SelfClosingTagToken:
				tokens.NextIsNotRawText()
			case depth > 0 && string(name) == hiding && kind == html.StartTagToken:
				depth++
			case depth > 0 && string(name) == hiding:
				depth--
			case depth == 0 && kind == html.StartTagToken && hidden(element, attributes, tokens):
				hiding, depth = string(name), 1
			}
			if depth == 0 && !inline(element) && len(text) > 0 && text[len(text)-1] != '\n' {
				text = append(text, '\n')
			}
		}
	}
}

func hidden(element atom.Atom, attributes bool, tokens *html.Tokenizer) bool {
	switch element {
	case atom.Title, atom.Script, atom.Style, atom.Template, atom.Noscript, atom.Iframe, atom.Noembed, atom.Noframes:
		return true
	case atom.Div, atom.Span, atom.A, atom.Section, atom.Nav, atom.Aside, atom.Ul, atom.Form, atom.Table:
		// These must have an end tag, so hiding one cannot swallow the page.
		for attributes {
			var key, value []byte
			key, value, attributes = tokens.TagAttr()
			if string(key) == "hidden" || string(key) == "style" &&
				bytes.Contains(bytes.ReplaceAll(value, []byte(" "), nil), []byte("display:none")) {
				return true
			}
		}
	}
	return false
}

// inline reports the elements that may stand inside a word.
func inline(element atom.Atom) bool {
	switch element {
	case atom.A, atom.Abbr, atom.B, atom.Bdi, atom.Bdo, atom.Big, atom.Cite, atom.Code, atom.Data, atom.Del,
		atom.Dfn, atom.Em, atom.Font, atom.I, atom.Ins, atom.Kbd, atom.Mark, atom.Nobr, atom.Q, atom.S, atom.Samp,
		atom.Small, atom.Span, atom.Strike, atom.Strong, atom.Sub, atom.Sup, atom.Time, atom.Tt, atom.U, atom.Var, atom.Wbr:
		return true
	}
	return false
}
