package main

import (
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	exporter "go.opentelemetry.io/otel/exporters/prometheus"
	"go.opentelemetry.io/otel/sdk/metric"
)

// serveMetrics serves to Prometheus what the reader that it returns is given. With no address there is none.
func serveMetrics(address string, log *slog.Logger) (_ metric.Reader, stop func(), _ error) {
	if address == "" {
		return nil, func() {}, nil
	}
	registry := prometheus.NewRegistry()
	reader, err := exporter.New(exporter.WithRegisterer(registry), exporter.WithoutScopeInfo())
	if err != nil {
		return nil, nil, err
	}
	at, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, nil, wrong("write --metrics-listen as HOST:PORT: %w", err)
	}
	listener, err := net.ListenTCP("tcp", at)
	if err != nil {
		return nil, nil, wrong("it cannot listen there, so check --metrics-listen: %w", err)
	}
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: 4}))
	server := &http.Server{Handler: mux, ReadTimeout: 10 * time.Second, WriteTimeout: time.Minute, IdleTimeout: 2 * time.Minute}
	go func() { _ = server.Serve(listener) }() // until it is closed
	log.Info("serving metrics", "metrics", "http://"+listener.Addr().String()+"/metrics")
	return reader, func() { _ = server.Close() }, nil
}
