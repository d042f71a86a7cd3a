package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/gateway"
	"github.com/memgate/memgate/internal/connect"
)

// A listenConfig is where and how serve takes connections.
type listenConfig struct {
	address, certificate, key string
	grace                     time.Duration // for the requests under way when it stops
}

func (a *app) serve() *cobra.Command {
	var file keysFile
	var limits gateway.Limits
	var bursts gateway.Bursts
	var metricsAddress string
	l := listenConfig{address: "127.0.0.1:8000"}
	cmd := &cobra.Command{Use: "serve --keys FILE", Short: "Serve memgate's API, Chroma's and MCP over HTTP, behind the gate", Args: cobra.NoArgs}
	file.addFlag(cmd)
	f := cmd.Flags()
	f.Var(name(&l.address), "listen", "HOST:PORT (default 127.0.0.1:8000)")
	f.Var(name(&l.certificate), "tls-cert", "a certificate chain in PEM, for TLS")
	f.Var(name(&l.key), "tls-key", "its private key in PEM")
	f.Var(name(&metricsAddress), "metrics-listen", "serve Prometheus metrics at /metrics on this HOST:PORT, with no token (default off)")
	f.IntVar(&bursts.Refusals, "warn-refusals", 0, "warn when a key has this many requests refused in a minute (default 20)")
	f.IntVar(&bursts.Writes, "warn-writes", 0, "warn when an author changes this many records in a minute (default 500)")
	f.IntVar(&limits.Body, "max-body", 0, "bytes in a request or a reply (default 40 MiB)")
	f.IntVar(&limits.Record, "max-record", 0, "bytes of text and metadata in a record (default 128 KiB)")
	f.IntVar(&limits.Batch, "max-batch", 0, "records, ids or queries in a request (default 5461)")
	f.DurationVar(&limits.Time, "max-time", time.Minute, "the time of a request")
	f.IntVar(&limits.Rate, "max-rate", 0, "a key's requests a second (default 1000)")
	f.IntVar(&limits.Running, "max-running", 0, "a key's requests that are served at once (default 8, or 4 on PostgreSQL)")
	f.IntVar(&limits.Waiting, "max-waiting", 0, "a key's requests that wait for their turn (default 256)")
	f.IntVar(&limits.Collections, "max-collections", 0, "the collections that a key has in use (default 64)")
	f.Int64Var(&limits.Ledger, "max-ledger", 0, "bytes that a key adds to the ledger in an hour (default 1 GiB)")
	f.Int64Var(&limits.Memory, "max-memory", 0, "bytes that the requests of all keys hold together (default 1 GiB)")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		path, err := file.path()
		if err != nil {
			return err
		}
		ctx := cmd.Context()
		log := slog.New(slog.NewJSONHandler(a.err, &slog.HandlerOptions{ReplaceAttr: a.redactAttribute}))
		a.opts.Logger = log
		if err := a.shareConnections(&limits); err != nil {
			return err
		}
		l.grace = max(limits.Time, time.Minute)
		return a.withDriver(cmd, func(d driver.Driver, opts memgate.Options) (err error) {
			scraped, stopMetrics, err := serveMetrics(metricsAddress, log)
			if err != nil {
				return err
			}
			defer stopMetrics()
			t, err := startTelemetry(ctx, log, scraped)
			if err != nil {
				return err
			}
			defer t.stop(ctx)
			a.keepReserve()
			opts.Hooks = append(t.hooks, opts.Hooks...)
			g, err := gateway.New(ctx, d, path, &gateway.Options{
				Store: opts, Collection: a.collection, Limits: limits, Ledger: a.book, Bursts: bursts, MeterProvider: t.meters(),
			})
			if err != nil {
				return err
			}
			return errors.Join(l.serve(ctx, t.observe(g), log), g.Close())
		})
	}
	return cmd
}

// runningOnPostgres is the default of --max-running there. Each request keeps one of the
// server's processes busy, and more of them slow the other keys down.
const runningOnPostgres = 4

// shareConnections keeps one key's requests from taking all of a pool. It sets the pool's
// size, unless the store's URL does.
func (a *app) shareConnections(limits *gateway.Limits) error {
	t, err := a.target()
	if err != nil || t.Backend != "postgres" {
		return err
	}
	size := t.PoolSize()
	if size == 0 {
		size = 4 * cmp.Or(limits.Running, runningOnPostgres)
		a.store = connect.WithPoolSize(cmp.Or(a.store, os.Getenv("MEMGATE_STORE")), size)
	}
	limits.Running = cmp.Or(limits.Running, min(runningOnPostgres, max(size/2, 1)))
	if limits.Running >= size {
		a.logger().Warn("one key can take every connection to the store: raise pool_max_conns, or lower --max-running", "connections", size)
	}
	return nil
}

func (a *app) redactAttribute(groups []string, attribute slog.Attr) slog.Attr {
	attribute = logOptions.ReplaceAttr(groups, attribute)
	if attribute.Value.Kind() == slog.KindString {
		attribute.Value = slog.StringValue(a.redact(attribute.Value.String()))
	}
	return attribute
}

// serve returns once ctx has ended and the requests under way have been answered.
func (l listenConfig) serve(ctx context.Context, handler http.Handler, log *slog.Logger) error {
	server := &http.Server{
		Handler: handler, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 32 << 10,
		ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	at, err := net.ResolveTCPAddr("tcp", l.address)
	if err != nil {
		return wrong("write --listen as HOST:PORT: %w", err)
	}
	scheme := "http"
	var secure *tls.Config
	if l.certificate != "" || l.key != "" {
		pair, err := tls.LoadX509KeyPair(l.certificate, l.key)
		if err != nil {
			return wrong("--tls-cert and --tls-key must name a certificate and its key, in PEM: %w", err)
		}
		scheme, secure = "https", &tls.Config{Certificates: []tls.Certificate{pair}}
	} else if !at.IP.IsLoopback() {
		log.Warn("other machines can connect, and tokens and records travel unencrypted: give --tls-cert and --tls-key, or put a proxy with TLS in front")
	}
	var listener net.Listener
	listener, err = net.ListenTCP("tcp", at)
	if err != nil {
		return wrong("it cannot listen there, so check --listen: %w", err)
	}
	log.Info("listening", "url", scheme+"://"+listener.Addr().String())

	if secure != nil {
		listener = tls.NewListener(listener, secure)
	}
	return serveUntilDone(ctx, server, listener, l.grace, func() { log.Info("stopping") })
}

// serveUntilDone calls stopping once ctx has ended, and gives the requests under way some time.
func serveUntilDone(ctx context.Context, server *http.Server, listener net.Listener, grace time.Duration, stopping func()) error {
	ended := make(chan error, 1)
	go func() { ended <- server.Serve(listener) }()
	select {
	case err := <-ended:
		return err
	case <-ctx.Done():
	}
	stopping()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), grace)
	defer cancel()
	return server.Shutdown(ctx)
}
