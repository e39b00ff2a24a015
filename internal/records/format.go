package records

import (
	"path/filepath"
	"strings"
)

type format string

const (
	formatJSONLines format = "jsonl"
	formatJSON      format = "json"
	formatCSV       format = "csv"
	formatTSV       format = "tsv"
	formatPlainTSV  format = "plain-tsv" // quotes are ordinary characters
	formatParquet   format = "parquet"
	formatLines     format = "lines"
	formatText      format = "text"
	formatHTML      format = "html"
)

// Formats lists the values of Options.Format.
func Formats() []string {
	return []string{"jsonl", "json", "csv", "tsv", "plain-tsv", "parquet", "lines", "text", "html"}
}

// whole reports that a file of this format is one record.
func (f format) whole() bool { return f == formatText || f == formatHTML }

// family joins the formats whose extensions stand for each other in practice.
func (f format) family() format {
	switch f {
	case formatJSONLines:
		return formatJSON
	case formatTSV, formatPlainTSV:
		return formatCSV
	case formatLines:
		return formatText
	}
	return f
}

// formatOf is the format that an extension names, if any.
func formatOf(extension string) format {
	switch extension {
	case "jsonl", "ndjson", "jsonlines", "ldjson":
		return formatJSONLines
	case "json":
		return formatJSON
	case "csv":
		return formatCSV
	case "tsv", "tab":
		return formatTSV
	case "parquet", "pq":
		return formatParquet
	case "html", "htm", "xhtml":
		return formatHTML
	}
	return ""
}

// foreign reports the extensions of formats that simidx does not read. Some
// look like text, but their markup would make unlike documents match.
func foreign(extension string) bool {
	switch extension {
	case "pdf", "ps", "eps", "rtf", "svg", "doc", "docx", "xls", "xlsx", "ppt", "pptx", "odt", "ods", "odp",
		"epub", "zip", "tar", "tgz", "bz2", "xz", "7z", "lz4", "arrow", "feather", "avro", "orc":
		return true
	}
	return false
}

// extensions splits "a.CSV.gz" into "csv" and gzip.
func extensions(path string) (string, compression) {
	last := filepath.Ext(path)
	extension := strings.ToLower(strings.TrimPrefix(last, "."))
	c := compressionOf(extension)
	if c != uncompressed {
		extension = strings.ToLower(strings.TrimPrefix(filepath.Ext(strings.TrimSuffix(path, last)), "."))
	}
	if formatOf(extension) == formatParquet && len(last) > len(".zst") {
		c = uncompressed // in a.parquet.gzip, pandas names the codec inside
	}
	return extension, c
}
