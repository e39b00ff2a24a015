package main

import (
	"bufio"
	"strings"
	"testing"

	"github.com/simidx/simidx/internal/testkit"
)

// onTerminal prints rows, the first of which is the header, as on a terminal of that width.
func onTerminal(t *testing.T, columns int, rows ...[]string) string {
	var screen strings.Builder
	p := &printer{out: bufio.NewWriter(&screen), table: new(table), header: rows[0], columns: columns}
	for _, cells := range rows[1:] {
		testkit.Must(t, p.row(cells...))
	}
	testkit.Must(t, p.Close())
	return screen.String()
}

func TestTablesAlignWideAndCombiningCharacters(t *testing.T) {
	expect(t, onTerminal(t, 80, []string{"id", "n"}, []string{"今天好", "1"}, []string{"e\u0301te\u0301", "2"}, []string{"Ａ🙂", "3"}, []string{"a\tb", "4"}),
		"ID      N\n今天好  1\ne\u0301te\u0301     2\nＡ🙂    3\na\\tb    4\n")
}

func TestOnlySnippetsAreCutToTheTerminal(t *testing.T) {
	const long = "abcdefghijklmnopqrstuvwxyz"
	expect(t, onTerminal(t, 18, []string{"id", "text"}, []string{"a", long}, []string{"b", "今天早上我们一起去"}, []string{"c", long[:14]}),
		"ID  TEXT\na   abcdefghijklm…\nb   今天早上我们…\nc   abcdefghijklmn\n")
	expect(t, onTerminal(t, 18, []string{"a", "b"}, []string{"a", long}), "A  B\na  "+long+"\n")
	expect(t, snippet(strings.Repeat("今", 100)), strings.Repeat("今", 19)+"…")
}
