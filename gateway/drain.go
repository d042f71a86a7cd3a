package gateway

import (
	"errors"
	"io"
	"net/http"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/memgate/memgate/gateway/internal/reply"
)

// Strangers, who have no key, share a few places in which a body is dropped, for a short time.
const strangerPlaces, strangerTime = 16, 5 * time.Second

// A body is a request's, and knows whether all of it has been read.
type body struct {
	reader io.Reader
	ended  atomic.Bool
}

func bodyOf(r *http.Request) *body {
	b := &body{reader: r.Body}
	b.ended.Store(r.Body == nil || r.Body == http.NoBody)
	return b
}

func (b *body) Read(p []byte) (int, error) {
	if b.ended.Load() {
		return 0, io.EOF
	}
	n, err := b.reader.Read(p)
	if errors.Is(err, io.EOF) {
		b.ended.Store(true)
	}
	return n, err
}

// Close leaves that to the server.
func (b *body) Close() error { return nil }

// drain drops the rest of b, if one of places is free. Most clients send all of a body before
// they read a reply, and see only a broken pipe if the connection closes under them.
func (b *body) drain(w http.ResponseWriter, places *semaphore.Weighted, until time.Time) {
	if b.ended.Load() {
		return
	}
	control := http.NewResponseController(w)
	if places.TryAcquire(1) {
		_ = control.SetReadDeadline(until)
		_, _ = io.Copy(io.Discard, b)
		places.Release(1)
	}
	if !b.ended.Load() {
		_ = control.SetReadDeadline(time.Now()) // or the server would wait for more of it
	}
}

// refuse sends a refusal at once, without waiting for the rest of b.
func (b *body) refuse(w http.ResponseWriter, refusal *reply.Error, send errorForm) {
	if b.ended.Load() {
		send(refusal, w)
		return
	}
	w.Header().Set("Connection", "close") // or the server would first read the body
	send(refusal, w)
	_ = http.NewResponseController(w).Flush()
}
