package main

import (
	"bufio"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/simidx/simidx/index"
	"github.com/simidx/simidx/internal/atomicfile"
	"github.com/simidx/simidx/internal/records"
	"github.com/simidx/simidx/internal/report"
)

// findings gather a run's outcomes for its summary, --report and --html.
type findings struct {
	records, identical, near, blank, bounded int
	byContainment                            bool
	input                                    *records.Input // nil if the documents come from an index

	list   *sideFile
	asJSON *json.Encoder
	asCSV  *csv.Writer
	page   *sideFile
	pairs  report.Collector
	totals report.Totals
}

// A sideFile is made at the start, so that a bad name fails before the work.
type sideFile struct {
	*bufio.Writer
	file *atomicfile.File
}

func createSideFile(input *records.Input, path string) (*sideFile, error) {
	if path == "" {
		return nil, nil
	}
	if input != nil {
		if err := input.CheckNotInput(path); err != nil {
			return nil, err
		}
	}
	file, err := atomicfile.Create(path)
	if err != nil {
		return nil, err
	}
	return &sideFile{bufio.NewWriterSize(file, 64<<10), file}, nil
}

// checkPage refuses an --html that would replace an input, or a file of the index.
func (a *app) checkPage(page string, inputs []string, flags *inputFlags) error {
	if page == "" {
		return nil
	} else if within(page, a.location()) {
		return errors.New("--html must lie outside the index's folder")
	}
	input, err := records.Open(inputs, flags.options)
	if err != nil {
		return err
	}
	defer input.Close() // nothing was read
	return input.CheckNotInput(page)
}

func (f *sideFile) commit() error {
	if err := f.Flush(); err != nil {
		return err
	}
	return f.file.Commit()
}

func newFindings(input *records.Input, listPath, pagePath string) (f *findings, err error) {
	f = &findings{input: input}
	if f.list, err = createSideFile(input, listPath); err != nil {
		return nil, err
	}
	if f.page, err = createSideFile(input, pagePath); err != nil {
		f.abort()
		return nil, err
	}
	if hasExtension(listPath, ".csv") {
		f.asCSV = csv.NewWriter(f.list)
	} else if f.list != nil {
		f.asJSON = newEncoder(f.list)
	}
	return f, nil
}

// describe starts the reports.
func (f *findings) describe(sources []string, threshold float64, x *index.Index) {
	f.totals = report.Totals{Source: strings.Join(sources, ", "), Threshold: threshold, Shingle: x.Shingler().String()}
	header := []string{"id", "duplicate_of", "jaccard", "identical"}
	if f.byContainment {
		f.totals.Measure, header = "Jaccard or containment", append(header, "containment")
	}
	if f.asCSV != nil {
		_ = f.asCSV.Write(header) // commit reports a failure
	}
}

type dropped struct {
	ID          string  `json:"id"`
	DuplicateOf string  `json:"duplicate_of"`
	Jaccard     float64 `json:"jaccard"`
	Identical   bool    `json:"identical"`
	Containment float64 `json:"containment,omitempty"`
}

func (f *findings) add(outcome *index.Outcome) error {
	f.records++
	match := outcome.Match
	switch {
	case outcome.Blank:
		f.blank++
	case match == nil && outcome.Bounded:
		f.bounded++
	case match == nil:
	case match.Identical:
		f.identical++
	default:
		f.near++
	}
	if match == nil {
		if f.page != nil && outcome.Nearest > 0 {
			f.pairs.AddNearMiss(outcome.Nearest)
		}
		return nil
	}
	if f.page != nil {
		f.pairs.Add(match.ID, outcome.ID, max(match.Jaccard, match.Containment), match.Text, outcome.Text)
	}
	if f.asJSON != nil {
		return f.asJSON.Encode(dropped{outcome.ID, match.ID, match.Jaccard, match.Identical, match.Containment})
	} else if f.asCSV != nil {
		row := []string{spreadsheetText(outcome.ID), spreadsheetText(match.ID), fmt.Sprint(match.Jaccard), strconv.FormatBool(match.Identical), ""}
		if match.Containment > 0 {
			row[4] = fmt.Sprint(match.Containment)
		} else if !f.byContainment {
			row = row[:4]
		}
		return f.asCSV.Write(row)
	}
	return nil
}

// spreadsheetText keeps a cell from being run as a formula.
func spreadsheetText(cell string) string {
	if _, err := strconv.ParseInt(cell, 10, 64); err != nil && strings.IndexAny(strings.TrimLeft(cell, " "), "=+-@\t\r") == 0 {
		return "'" + cell
	}
	return cell
}

// notes are what a reviewer should know beside the counts.
func (f *findings) notes() (notes []string) {
	if f.blank > 0 {
		notes = append(notes, fmt.Sprintf("%s with no text: kept, and matched with nothing", count(f.blank, "record")))
	}
	if f.bounded > 0 {
		notes = append(notes, fmt.Sprintf("work was bounded for %s in crowded buckets, so a few duplicates may remain; --exhaustive misses none", count(f.bounded, "kept record")))
	}
	if f.input != nil {
		if fields := f.input.UncomparedFields(); len(fields) > 0 {
			notes = append(notes, "text fields not compared: "+strings.Join(fields, ", ")+" (add them with --text-field)")
		}
	}
	return notes
}

func (f *findings) commit() error {
	if f.asCSV != nil {
		if f.asCSV.Flush(); f.asCSV.Error() != nil {
			return f.asCSV.Error()
		}
	}
	if f.page != nil {
		f.totals.Records, f.totals.Notes = f.records, f.notes()
		if err := f.pairs.Write(f.page, f.totals); err != nil {
			return err
		} else if err := f.page.commit(); err != nil {
			return err
		}
	}
	if f.list != nil {
		return f.list.commit()
	}
	return nil
}

func (f *findings) abort() {
	for _, side := range []*sideFile{f.list, f.page} {
		if side != nil {
			side.file.Abort()
		}
	}
}

func hasExtension(path, extension string) bool {
	return strings.EqualFold(filepath.Ext(path), extension)
}
