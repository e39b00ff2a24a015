package main

import (
	"bufio"
	"encoding/json"
	"io"
	"os"
	"strconv"
	"strings"

	"golang.org/x/term"

	"github.com/simidx/simidx/internal/diff"
	"github.com/simidx/simidx/rerank"
)

// A printer writes a command's results: JSON Lines with --json, an aligned table
// on a terminal, and tab-separated values with no header in a pipe.
type printer struct {
	out      *bufio.Writer
	encoder  *json.Encoder // nil without --json
	table    *table        // nil in a pipe, and with --json
	columns  int           // of the terminal, or 0 if unknown
	header   []string
	terminal bool
	rows     int
}

func (a *app) printer(header ...string) *printer {
	p := &printer{out: bufio.NewWriterSize(os.Stdout, 64<<10), header: header, terminal: isTerminal(os.Stdout)}
	if a.json {
		p.encoder = newEncoder(p.out)
	} else if p.terminal {
		p.table = new(table)
		p.columns, _, _ = term.GetSize(int(os.Stdout.Fd()))
	}
	return p
}

func newEncoder(w io.Writer) *json.Encoder {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder
}

// print writes one result: value as JSON, or else the cells as a row.
func (p *printer) print(value any, cells ...string) error {
	if p.encoder != nil {
		return p.encoder.Encode(value)
	}
	return p.row(cells...)
}

var cellEscapes = strings.NewReplacer(`\`, `\\`, "\t", `\t`, "\n", `\n`, "\r", `\r`)

// alignedRows is how many rows a table holds back to align them.
const alignedRows = 1000

func (p *printer) row(cells ...string) error {
	for i, cell := range cells {
		cells[i] = diff.Escape(cellEscapes.Replace(cell))
	}
	if p.table == nil {
		_, err := p.out.WriteString(strings.Join(cells, "\t") + "\n")
		return err
	}
	if p.rows++; p.rows == 1 && len(p.header) > 0 {
		p.table.rows = append(p.table.rows, strings.Split(strings.ToUpper(strings.Join(p.header, "\t")), "\t"))
		if p.header[len(p.header)-1] == "text" {
			p.table.room = p.columns
		}
	}
	if p.table.rows = append(p.table.rows, cells); p.rows%alignedRows != 0 {
		return nil
	}
	return p.flush()
}

func (p *printer) flush() error {
	if p.table != nil {
		if err := p.table.writeTo(p.out); err != nil {
			return err
		}
	}
	return p.out.Flush()
}

// Close writes what is buffered.
func (p *printer) Close() error { return p.flush() }

// number has four decimals for people, and every digit for programs.
func (p *printer) number(value float64) string {
	if p.terminal && value != float64(int64(value)) {
		return strconv.FormatFloat(value, 'f', 4, 64)
	}
	return strconv.FormatFloat(value, 'f', -1, 64)
}

// snippet is the start of a text, on one line.
func snippet(text string) string {
	const longest = 40
	return shorten(strings.Join(strings.Fields(text[:diff.Boundary(text, 8*longest)]), " "), longest)
}

func (p *printer) score(column rerank.Column) string {
	if column.NotComputed {
		return "not computed"
	}
	return p.number(column.Value)
}

// announce notes the one result of a command that prints no data. With --json, it
// also prints it as an object.
func (a *app) announce(result any, format string, values ...any) error {
	a.console.note(format, values...)
	if !a.json {
		return nil
	}
	return newEncoder(os.Stdout).Encode(result)
}
