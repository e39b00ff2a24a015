package records

import (
	"strings"
	"testing"
)

// A kernel that stopped at once would still agree with its twin.
func TestUnescapeKernelReadsUpToItsSlack(t *testing.T) {
	src := strings.Repeat(`é\\ \"line\"\n`, 100)
	want := strings.Repeat("é\\ \"line\"\n", 100)
	dst := make([]byte, len(src)+unescapeSlack)
	if w, r := unescapeBlocks(dst, []byte(src)); len(src)-r > unescapeSlack+1 || string(dst[:w]) != want[:w] {
		t.Errorf("read %d of %d bytes as %q", r, len(src), dst[:w])
	}
}
