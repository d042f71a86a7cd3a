package chroma_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/chroma/chromahttp"
	"github.com/memgate/memgate/internal/harness"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/internal/testserver"
)

// replyBound lowers the adapter's bound on a reply, so that a test needs few bytes to pass it.
type replyBound int64

func (most replyBound) RoundTrip(r *http.Request) (*http.Response, error) {
	reply, err := http.DefaultTransport.RoundTrip(r)
	if err == nil {
		reply.Body = http.MaxBytesReader(nil, reply.Body, int64(most))
	}
	return reply, err
}

func TestRowsThatOverfillAReplyAreListedAndDropped(t *testing.T) {
	within := func(most replyBound) chromahttp.Options {
		return chromahttp.Options{Client: &http.Client{Transport: most}}
	}
	h := harness.Chroma(serverURL(t), within(100_000))
	name := testserver.Scratch(t, h)
	s := testserver.Open(t, h, name, memgate.Options{})
	var want, got []string
	for i := range 25 {
		ids, err := s.Put(t.Context(), memgate.Record{Text: strings.Repeat("word ", 4000), Vector: spiral(i)})
		must.Succeed(t, err)
		want = append(want, ids...)
	}
	for hit, err := range s.List(t.Context(), memgate.Selection{}) {
		must.Succeed(t, err)
		got = append(got, hit.ID)
	}
	if !slices.Equal(got, want) {
		t.Errorf("it listed %q, want %q", got, want)
	}
	if err := harness.Chroma(serverURL(t), within(10_000)).Drop(t.Context(), name); err == nil {
		t.Error("a scan passed over a row that no reply can hold")
	}
	must.Succeed(t, h.Drop(t.Context(), name))
}
