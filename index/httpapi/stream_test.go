package httpapi

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/simidx/simidx/internal/testkit"
)

func TestStreamsAnswerAsLinesCome(t *testing.T) {
	overBothProtocols(t, Options{}, func(t *testing.T, s *site) {
		for _, c := range []struct {
			route     string
			exchanges []string
		}{
			{"add", []string{documentLine("a", words(1, 10)), `"status":"stored"`, documentLine("long", words(100, 20_000)), `"id":"long"`}},
			{"admit", []string{documentLine("b", words(2, 11)), `"match":{"id":"a"`, documentLine("c", words(3, 12)), `"kept":true`}},
			{"query", []string{`{"id":"a"}` + "\r\n", `"id":"c"`, `{"text":""}` + "\n", `"hits":[]`}},
			{"compare", []string{`{"a":"señor","b":"senor"}` + "\n", `"edit_distance":1,`}},
			{"delete", []string{`{"id":"a"}` + "\n", `"deleted"`, `{"id":"a"}` + "\n", `"not_found"`}},
			{"get", []string{`{"id":"a"}` + "\n", `"result":null`, `{"id":"c"}` + "\n", words(3, 12)}},
		} {
			talk := s.converse("stream/" + c.route)
			for i := 0; i < len(c.exchanges); i += 2 {
				talk.say(c.exchanges[i])
				talk.hear(fmt.Sprintf(`{"line":%d,`, i/2+1), c.exchanges[i+1])
			}
			testkit.Must(t, talk.input.Close())
			talk.hear(fmt.Sprintf(`{"done":true,"lines":%d}`, len(c.exchanges)/2))
		}
	})
}

func TestAnErrorEndsAStreamAtItsLine(t *testing.T) {
	overBothProtocols(t, Options{MaxBody: 50_000}, func(t *testing.T, s *site) {
		for bad, code := range map[string]string{
			"{\n":                               codeInvalid,
			documentLine("first", "another"):    codeExists,
			documentLine(words(1, 2000), "x"):   codeInvalid,
			documentLine("x", words(1, 20_000)): codeTooLarge,
		} {
			got := s.post("stream/add", documentLine("first", "a")+"\n"+bad+strings.Repeat(documentLine("never", "b"), 10_000))
			got.expect(t, 200, `{"line":1,"result"`, `{"line":3,"error":{"code":"`+code+`","message":"line 3: `)
			if !got.broken || strings.Count(got.body, "\n") != 2 {
				t.Errorf("it could pass for success: broken %v, %.300s", got.broken, got.body)
			}
			s.expectDocuments(1)
		}
		s.post("stream/add", "{").expect(t, 400, `"line":1`)
		s.post("stream/add", "").expect(t, 200, `{"done":true,"lines":0}`)
		s.post("stream/delete", "{\"id\":\"first\"}\n{\"id\":\"first\"}\n{}\n").expect(t, 200,
			`{"line":1,"result":{"id":"first","status":"deleted"`, `{"line":2,"result":{"id":"first","status":"not_found"`, `{"line":3,"error"`)

		// The error must not wait for the client's next line.
		talk := s.converse("stream/add")
		talk.say(documentLine("live", "a") + documentLine("live", "b"))
		talk.hear(`"stored"`)
		talk.hear(`"line":2`, codeExists)
		talk.hearBreak()
	})
}

func TestATruncatedLineIsNotStored(t *testing.T) {
	s := newSite(t, Options{})
	conn := s.begin("stream/add", 1000)
	fmt.Fprint(conn, documentLine("1", "a"), strings.TrimSpace(documentLine("2", "b")))
	testkit.Must(t, conn.(interface{ CloseWrite() error }).CloseWrite())
	receive(t, conn).expect(t, 200, `"line":1,"result"`, "line 2: the request was cut short")
	s.expectDocuments(1)
}

func TestALineIsAnsweredOnlyOnceOnDisk(t *testing.T) {
	var synced atomic.Int32
	s := newSiteOn(t, openFaulty(t, func(context.Context) error {
		time.Sleep(50 * time.Millisecond)
		synced.Add(1)
		return nil
	}), Options{}, false)
	for _, c := range [][2]string{{"add", documentLine("1", "a")}, {"admit", documentLine("2", "b")}, {"delete", "{\"id\":1}\n"}} {
		before, talk := synced.Load(), s.converse("stream/"+c[0])
		talk.say(c[1])
		if talk.hear(`"result"`); synced.Load() == before {
			t.Errorf("%s answered before the sync", c[0])
		}
	}
}

func TestOnlyAStalledStreamTimesOut(t *testing.T) {
	const timeout = 600 * time.Millisecond
	overBothProtocols(t, Options{Timeout: timeout}, func(t *testing.T, s *site) {
		talk := s.converse("stream/add")
		talk.say(documentLine("1", "a"))
		talk.hear(`"line":1`)
		for range 15 {
			time.Sleep(timeout / 10)
			talk.say("\n")
		}
		talk.say(documentLine("2", "b"))
		talk.hear(`"line":17,"result"`)
		talk.hear(`"line":18`, codeStalled)
		talk.hearBreak()
	})
}

func TestAClientMaySendEverythingBeforeItReads(t *testing.T) {
	t.Parallel()
	s := newSite(t, Options{})
	const n = 2500 // with ids so long that neither direction fits in the sockets' buffers
	var lines strings.Builder
	for i := range n {
		lines.WriteString(documentLine(fmt.Sprintf("%04000d", i), fmt.Sprint(i)))
	}
	conn := s.begin("stream/add", lines.Len())
	_, err := fmt.Fprint(conn, lines.String())
	testkit.Must(t, err)
	answers := strings.Split(receive(t, conn).body, "\n")
	if len(answers) != n+2 {
		t.Fatalf("%d lines", len(answers))
	}
	for i, answer := range answers[:n] {
		if want := fmt.Sprintf(`{"line":%d,"result":{"id":"%04000d","status":"stored"}}`, i+1, i); answer != want {
			t.Fatalf("answer %d is %.40s", i+1, answer)
		}
	}
	s.expectDocuments(n)
}
