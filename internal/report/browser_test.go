package report

import (
	"bytes"
	"context"
	"fmt"
	"image/color"
	"image/png"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/simidx/simidx/internal/testkit"
)

// browse opens a page in headless Chromium. It returns the document as the browser
// has it once loaded, and how many pixels of each colour are on the first screen.
// The page may ask its server for nothing else.
func browse(t *testing.T, page string) (dom string, pixels map[color.RGBA]int) {
	t.Helper()
	browser, err := exec.LookPath("chromium")
	if err != nil || testing.Short() {
		t.Skip("needs chromium on PATH, and no -short")
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/" && r.URL.Path != "/favicon.ico" {
			t.Errorf("the page loaded %s", r.URL)
		}
		_, _ = io.WriteString(w, page)
	}))
	defer server.Close()

	// Not t.TempDir: the browser's helpers may still be writing as it exits.
	folder, err := os.MkdirTemp("", "report")
	testkit.Must(t, err)
	defer os.RemoveAll(folder)
	picture := filepath.Join(folder, "page.png")
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
		"--user-data-dir=" + folder, "--window-size=1200,1200", "--dump-dom", "--screenshot=" + picture, server.URL,
	}
	if os.Geteuid() == 0 {
		args = append([]string{"--no-sandbox"}, args...)
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	output, err := exec.CommandContext(ctx, browser, args...).Output()
	testkit.Must(t, err)

	encoded, err := os.ReadFile(picture)
	testkit.Must(t, err)
	screen, err := png.Decode(bytes.NewReader(encoded))
	testkit.Must(t, err)
	pixels = map[color.RGBA]int{}
	for y := range screen.Bounds().Dy() {
		for x := range screen.Bounds().Dx() {
			pixels[color.RGBAModel.Convert(screen.At(x, y)).(color.RGBA)]++
		}
	}
	return string(output), pixels
}

func TestBrowserDrawsBarsAndDifferences(t *testing.T) {
	dom, pixels := browse(t, render(t, crowd(), Totals{Records: 300_000, Threshold: 0.8}))
	wantAll(t, visible(dom), "of 100,000 clusters")
	// The colours also show that the security policy lets the style through.
	for _, name := range []string{"accent", "old", "new"} {
		drawn := 0
		for _, match := range regexp.MustCompile(`--`+name+`: #(\w{6})`).FindAllStringSubmatch(styleSource, -1) { // light and dark
			shade := color.RGBA{A: 255}
			_, err := fmt.Sscanf(match[1], "%02x%02x%02x", &shade.R, &shade.G, &shade.B)
			testkit.Must(t, err)
			drawn += pixels[shade]
		}
		if drawn < 100 {
			t.Errorf("only %d pixels have the colour %q", drawn, name)
		}
	}
}

func TestBrowserShowsMarkupAsText(t *testing.T) {
	const markup = `</title></style></div><script>fetch("/script")</script><img src="/image"><iframe src="/frame"></iframe>"'><!-- {{.Style}} &amp;`
	var c Collector
	c.Add(markup, markup, 0.9, markup+" old \x1b[2J\x00\xff \u202egnp.exe", markup+" <svg/onload=fetch('/svg')>")
	page := render(t, &c, Totals{Source: markup, Records: 2, Shingle: markup, Measure: markup, Notes: []string{markup}})

	// Escaping must hold by itself, so the browser gets the page without its policy.
	policy := regexp.MustCompile(`<meta http-equiv="Content-Security-Policy" content="default-src 'none';[^>]*>`)
	if !policy.MatchString(page) {
		t.Fatal("the page has no security policy")
	}
	dom, _ := browse(t, policy.ReplaceAllString(page, ""))
	if tag := regexp.MustCompile(`<(script|img|iframe|!--)|<[^>]*onload`).FindString(dom); tag != "" {
		t.Errorf("a text became the markup %q", tag)
	}
	if got := strings.Count(visible(dom), markup); got != 8 {
		t.Errorf("the text is shown %d times, want 8", got)
	}
	wantAll(t, visible(dom), `old \x1b[2J\x00\xff \u202egnp.exe`)
}
