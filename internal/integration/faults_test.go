package integration

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/internal/testserver"
	"github.com/memgate/memgate/trust"
)

// A workload writes batches of poison and searches for three facts, while something goes wrong.
type workload struct {
	t            *testing.T
	store        *memgate.Store
	rng          *rand.Rand
	acknowledged []string
	failures     int
}

var nearPoison = []float32{1, 0, 0}

func newWorkload(t *testing.T, s *memgate.Store) *workload {
	w := &workload{t: t, store: s, rng: rand.New(rand.NewPCG(1, 1))}
	must.Succeed(t, s.SetTier(t.Context(), "ann", trust.Owner))
	for i := range 3 {
		must.Succeed(t, errOf(s.Put(memgate.WithAuthor(t.Context(), "ann"), memgate.Record{Text: "fact", Vector: []float32{1, float32(i), 1}})))
	}
	return w
}

// succeeded counts a typed error as a failure, and any other as a fault.
func (w *workload) succeeded(err error) bool {
	if errors.Is(err, memgate.ErrUnavailable) || errors.Is(err, context.DeadlineExceeded) || errors.Is(err, context.Canceled) {
		w.failures++
	} else if err != nil {
		w.t.Errorf("an error of the wrong type: %v", err)
	}
	return err == nil
}

func (w *workload) step(ctx context.Context, batch int) {
	records := make([]memgate.Record, batch)
	for i := range records {
		records[i] = memgate.Record{ID: fmt.Sprint(w.rng.Int()), Text: "poison", Trust: trust.Untrusted, Vector: []float32{1, w.rng.Float32() * 3, w.rng.Float32() * 2}}
	}
	if ids, err := w.store.Put(ctx, records...); w.succeeded(err) {
		w.acknowledged = append(w.acknowledged, ids...)
	}
	facts := func(hits []memgate.Hit, err error) {
		if w.succeeded(err) && (len(hits) != 3 || hits[0].Text != "fact" || hits[1].Text != "fact" || hits[2].Text != "fact") {
			w.t.Errorf("a wrong result with no error: %+v", hits)
		}
	}
	facts(w.store.Search(ctx, memgate.Query{Vector: nearPoison, Limit: 3, MinTrust: trust.Trusted}))
	var listed []memgate.Hit
	var failed error
	for h, err := range w.store.List(ctx, memgate.Selection{MinTrust: trust.Trusted}) {
		listed, failed = append(listed, h), err
	}
	facts(listed, failed)
}

// verify runs once the fault is over.
func (w *workload) verify() {
	stored := list(w.t, w.store, memgate.Selection{})
	for _, id := range w.acknowledged {
		if stored[id].Text != "poison" {
			w.t.Fatalf("the acknowledged write %s is lost", id)
		}
	}
	for _, h := range stored {
		if h.Provenance.Time.IsZero() || h.Provenance.Reason == memgate.ReasonBroken {
			w.t.Fatalf("a record has no good stamp: %+v", h)
		}
	}
	w.t.Logf("%d calls failed, and %d records were acknowledged", w.failures, len(w.acknowledged))
	if w.failures == 0 || len(w.acknowledged) == 0 {
		w.t.Error("the test needs both")
	}
}

func checkGoroutines(t *testing.T) {
	before := goleak.IgnoreCurrent()
	// Weaviate's client leaves a finalizer blocked for ever.
	t.Cleanup(func() {
		goleak.VerifyNone(t, before, goleak.IgnoreTopFunction("github.com/weaviate/weaviate-go-client/v4/weaviate/connection.finalizer"))
	})
}

// faultyProxy spoils one request in six while on is set. It speaks gRPC too.
func faultyProxy(t *testing.T, backend, address string, on *atomic.Bool) string {
	if backend == "postgres" {
		return testserver.At(backend, faultyWire(t, address, on))
	}
	var protocols http.Protocols
	protocols.SetHTTP1(backend != "qdrant")
	protocols.SetUnencryptedHTTP2(backend == "qdrant")
	transport := &http.Transport{Protocols: &protocols}
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: address})
	proxy.Transport, proxy.ErrorLog = transport, log.New(io.Discard, "", 0)
	var mu sync.Mutex
	rng := rand.New(rand.NewPCG(2, 2))
	server := httptest.NewUnstartedServer(nil)
	server.Config.Protocols, server.Config.ErrorLog = &protocols, proxy.ErrorLog
	server.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		fault := rng.IntN(42)
		mu.Unlock()
		if !on.Load() || fault > 6 {
			proxy.ServeHTTP(w, r)
			return
		}
		reply := httptest.NewRecorder() // the server does the work, and only its answer is spoiled
		if fault > 1 {
			proxy.ServeHTTP(reply, r)
		}
		half := reply.Body.Bytes()[:reply.Body.Len()/2]
		w.Header().Set("Content-Type", reply.Header().Get("Content-Type"))
		switch fault {
		case 0:
			http.Error(w, "slow down", http.StatusTooManyRequests)
		case 1:
			http.NotFound(w, r) // a gateway with no route must not read as an empty collection
		case 2:
			http.Error(w, "oops", http.StatusInternalServerError)
		case 3:
			_, _ = w.Write(half)
		case 4:
			_, _ = w.Write(half)
			_ = http.NewResponseController(w).Flush()
			panic(http.ErrAbortHandler)
		case 5:
			go server.CloseClientConnections()
			<-r.Context().Done()
		default:
			<-r.Context().Done() // delayed past the caller's patience
		}
	})
	server.Start()
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
		transport.CloseIdleConnections()
	})
	return testserver.At(backend, server.Listener.Addr().String())
}

// faultyWire is faultyProxy for any protocol over TCP. It cuts a reply short, drops
// it, or holds it until the client gives up. It returns its address.
func faultyWire(t *testing.T, address string, on *atomic.Bool) string {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	must.Succeed(t, err)
	var group sync.WaitGroup
	var replies atomic.Int64
	relay := func(client net.Conn) {
		defer client.Close()
		server, err := new(net.Dialer).DialContext(t.Context(), "tcp", address)
		if err != nil {
			return
		}
		group.Go(func() {
			_, _ = io.Copy(server, client)
			_ = server.Close()
		})
		for buffer := make([]byte, 1<<16); err == nil; {
			var n int
			n, err = server.Read(buffer)
			switch fault := replies.Add(1) % 97; {
			case !on.Load() || fault%25 != 0:
				_, _ = client.Write(buffer[:n])
			case fault == 0:
				_, _ = io.Copy(io.Discard, server)
				return
			default:
				_, _ = client.Write(buffer[:n*int(fault-25)/100])
				return
			}
		}
	}
	group.Go(func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			group.Go(func() { relay(client) })
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		group.Wait()
	})
	return listener.Addr().String()
}

func TestSpoiledReplies(t *testing.T) {
	onEach(t, testserver.Servers, func(t *testing.T, backend string) {
		address := testserver.Target(t, backend).Address()
		checkGoroutines(t)
		var on atomic.Bool
		h := testserver.Dial(t, faultyProxy(t, backend, address, &on)).Harness
		w := newWorkload(t, testserver.Open(t, h, testserver.Scratch(t, h), memgate.Options{IdentityRefresh: time.Nanosecond}))
		on.Store(true)
		for i := range 60 {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			if i%5 == 0 {
				time.AfterFunc(time.Duration(i)*time.Millisecond/4, cancel)
			}
			w.step(ctx, 3)
			cancel()
		}
		on.Store(false)
		w.recover()
		w.verify()
	})
}

// recover waits until the store works again, without being reopened.
func (w *workload) recover() {
	ctx, cancel := context.WithTimeout(w.t.Context(), 2*time.Minute)
	defer cancel()
	for before := -1; before != w.failures; time.Sleep(100 * time.Millisecond) {
		must.Succeed(w.t, ctx.Err())
		before = w.failures
		w.step(ctx, 1)
	}
}

func TestAServerKilledInMidBatch(t *testing.T) {
	testserver.NeedLong(t, "kills servers")
	onEach(t, testserver.Servers, func(t *testing.T, backend string) {
		node := testserver.Own(t, backend, 1)[0]
		checkGoroutines(t)
		t.Cleanup(node.Kill)
		h := testserver.Dial(t, node.URL).Harness
		w := newWorkload(t, testserver.Open(t, h, testserver.Scratch(t, h), memgate.Options{}))
		began := time.Now()
		w.step(t.Context(), 200)
		killed := make(chan struct{})
		time.AfterFunc(time.Since(began)*3/2, func() { // about half way through the next step but one
			node.Kill()
			close(killed)
		})
		for w.failures == 0 && !t.Failed() {
			w.step(t.Context(), 200)
		}
		<-killed
		must.Succeed(t, node.Restart(t.Context()))
		w.recover()
		w.verify()
	})
}

func TestAServerThatIsDown(t *testing.T) {
	onEach(t, testserver.Servers, func(t *testing.T, backend string) {
		gone := httptest.NewServer(nil)
		gone.Close()
		h := testserver.Dial(t, testserver.At(backend, gone.Listener.Addr().String())).Harness
		if _, err := memgate.Open(t.Context(), h.Driver, "memories", nil); !errors.Is(err, memgate.ErrUnavailable) {
			t.Errorf("got %v", err)
		}
	})
}
