package diff

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/term"

	"github.com/simidx/simidx/rerank"
)

// Coloured reports whether w is a terminal whose user accepts colour.
func Coloured(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb" && term.IsTerminal(int(file.Fd()))
}

// A Printer explains a pair of texts in plain text.
type Printer struct {
	Colour    bool  // red and green in place of [-old-]{+new+}: see [Coloured]
	WorkLimit int64 // as in [rerank.EditOptions]
}

const (
	indent = "  "
	// The longest passages are listed, each on one line.
	passagesListed = 10
	passageBytes   = 120
)

// Print writes the word diff from a to b, then their passages as
// [rerank.SharedPassages] gave them.
func (p Printer) Print(ctx context.Context, w io.Writer, a, b string, passages []rerank.Passage) error {
	segments, err := Words(ctx, a, b, p.WorkLimit)
	if err != nil && !errors.Is(err, rerank.ErrWorkLimit) {
		return err
	}
	out := bufio.NewWriter(w)
	switch {
	case err != nil:
		fmt.Fprintln(out, "Changes: not computed, as the texts are too long and too unlike for the work limit.")
	case a == b:
		fmt.Fprintln(out, "Changes: none, the texts are identical.")
	case !slices.ContainsFunc(segments, func(s Segment) bool { return s.Kind == Changed }):
		fmt.Fprintln(out, "Changes: only in spacing or Unicode normalisation.")
	default:
		fmt.Fprintln(out, "Changes:")
		for line := range strings.Lines(strings.TrimRightFunc(p.inline(segments), unicode.IsSpace)) {
			fmt.Fprint(out, indent, line)
		}
		fmt.Fprintln(out)
	}
	fmt.Fprintln(out)
	printPassages(out, passages)
	return out.Flush()
}

// inline merges the two sides into one text, with the spacing of the second.
func (p Printer) inline(segments []Segment) string {
	old, added, note := [2]string{"[-", "-]"}, [2]string{"{+", "+}"}, [2]string{"[… ", " …] "}
	if p.Colour {
		const reset = "\x1b[0m"
		old, added, note = [2]string{"\x1b[31;9m", reset}, [2]string{"\x1b[32m", reset}, [2]string{"\x1b[2m[… ", " …]" + reset + " "}
	}
	var text strings.Builder
	write := func(marks [2]string, part string) {
		if part != "" {
			text.WriteString(marks[0] + Escape(part) + marks[1])
		}
	}
	for i, segment := range segments {
		switch segment.Kind {
		case Changed:
			write(old, segment.A)
			write(added, segment.B)
		case Folded:
			write(note, segment.Note())
		case Same:
			// The spaces around deleted words may be in the first text alone.
			if i > 0 && segments[i-1].B == "" && leadingSpace(segment.B) == "" {
				text.WriteString(Escape(leadingSpace(segment.A)))
			}
			text.WriteString(Escape(segment.B))
			if i == len(segments)-1 || segments[i+1].B != "" || trailingSpace(segment.B) != "" {
				continue
			}
			text.WriteString(Escape(trailingSpace(segment.A)))
		}
	}
	return text.String()
}

func leadingSpace(text string) string {
	return text[:len(text)-len(strings.TrimLeftFunc(text, unicode.IsSpace))]
}

func trailingSpace(text string) string {
	return text[len(strings.TrimRightFunc(text, unicode.IsSpace)):]
}

func printPassages(out io.Writer, passages []rerank.Passage) {
	switch {
	case passages == nil:
		fmt.Fprintf(out, "Shared passages: not sought in texts over %d MiB.\n", rerank.MaxPassageText>>20)
		return
	case len(passages) == 0:
		fmt.Fprintln(out, "Shared passages: none.")
		return
	case len(passages) > passagesListed:
		fmt.Fprintf(out, "Shared passages (the longest %d of %d):\n", passagesListed, len(passages))
		passages = slices.SortedStableFunc(slices.Values(passages), func(x, y rerank.Passage) int { return y.Tokens - x.Tokens })
		passages = passages[:passagesListed]
		slices.SortFunc(passages, func(x, y rerank.Passage) int { return cmp.Compare(x.AStart, y.AStart) })
	default:
		fmt.Fprintln(out, "Shared passages:")
	}
	for _, passage := range passages {
		text, tokens := passage.Text, "tokens"
		if len(text) > passageBytes {
			text = text[:Boundary(text, passageBytes*2/3)] + " … " + text[Boundary(text, len(text)-passageBytes/4):]
		}
		if passage.Tokens == 1 {
			tokens = "token"
		}
		fmt.Fprintf(out, "%s%d %s at bytes %d-%d and %d-%d: %s\n", indent, passage.Tokens, tokens,
			passage.AStart, passage.AEnd, passage.BStart, passage.BEnd, Escape(strings.Join(strings.Fields(text), " ")))
	}
}
