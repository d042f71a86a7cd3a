package main

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"time"

	"github.com/go-logr/logr/funcr"
	"go.opentelemetry.io/contrib/instrumentation/net/http/otelhttp"
	global "go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetricgrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetrichttp"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	meter "go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/resource"
	"go.opentelemetry.io/otel/sdk/trace"
	semconv "go.opentelemetry.io/otel/semconv/v1.37.0"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/cmd/memgate/internal/otelenv"
	"github.com/memgate/memgate/contrib/otel"
)

// telemetry sends spans and metrics by OTLP, as OpenTelemetry's variables say. The zero value is off.
type telemetry struct {
	hooks      []memgate.Hook
	spans      *trace.TracerProvider
	metrics    *metric.MeterProvider
	propagator propagation.TextMapPropagator
}

// startTelemetry also gives the metrics to scraped, unless that is nil.
func startTelemetry(ctx context.Context, log *slog.Logger, scraped metric.Reader) (telemetry, error) {
	config := otelenv.Read()
	for _, warning := range config.Warnings {
		log.Warn(warning)
	}
	if config.Traces == otelenv.Off && config.Metrics == otelenv.Off && scraped == nil {
		return telemetry{}, nil
	}
	logTelemetryErrors(log)
	service, err := resource.New(ctx, resource.WithAttributes(semconv.ServiceName("memgate")), resource.WithTelemetrySDK(), resource.WithFromEnv())
	if err != nil {
		return telemetry{}, wrong("check OTEL_RESOURCE_ATTRIBUTES: %w", err)
	}
	spans, badSpans := newTracerProvider(ctx, config.Traces, service)
	metrics, badMetrics := newMeterProvider(ctx, config.Metrics, service, scraped)
	if err := errors.Join(badSpans, badMetrics); err != nil {
		return telemetry{}, wrong("check the OTEL_ variables: %w", err)
	}
	hook, err := otel.Hook(&otel.Options{TracerProvider: spans, MeterProvider: metrics})
	return telemetry{hooks: []memgate.Hook{hook}, spans: spans, metrics: metrics, propagator: config.Propagator}, err
}

// logTelemetryErrors sends the SDK's errors and warnings to log. It drops the values
// that come with them, since one can be a header with the collector's key.
func logTelemetryErrors(log *slog.Logger) {
	warn := func(cause string) { log.Warn("telemetry failed", "cause", cause) }
	global.SetErrorHandler(global.ErrorHandlerFunc(func(err error) { warn(err.Error()) }))
	global.SetLogger(funcr.New(func(_, line string) { warn(line) }, funcr.Options{
		Verbosity: 1, RenderArgsHook: func([]any) []any { return nil },
	}))
}

func newTracerProvider(ctx context.Context, protocol otelenv.Protocol, service *resource.Resource) (*trace.TracerProvider, error) {
	var exporter trace.SpanExporter
	var err error
	switch protocol {
	case otelenv.Off:
		return trace.NewTracerProvider(trace.WithSampler(trace.NeverSample())), nil
	case otelenv.GRPC:
		exporter, err = otlptracegrpc.New(ctx)
	case otelenv.HTTP:
		exporter, err = otlptracehttp.New(ctx)
	}
	if err != nil {
		return nil, err
	}
	return trace.NewTracerProvider(trace.WithResource(service), trace.WithBatcher(exporter)), nil
}

func newMeterProvider(ctx context.Context, protocol otelenv.Protocol, service *resource.Resource, scraped metric.Reader) (*metric.MeterProvider, error) {
	var exporter metric.Exporter
	var err error
	switch protocol {
	case otelenv.Off:
	case otelenv.GRPC:
		exporter, err = otlpmetricgrpc.New(ctx)
	case otelenv.HTTP:
		exporter, err = otlpmetrichttp.New(ctx)
	}
	if err != nil {
		return nil, err
	}
	// A request's Host is a stranger's text.
	anyHost := metric.NewView(metric.Instrument{Name: "http.*"}, metric.Stream{AttributeFilter: func(kv attribute.KeyValue) bool {
		return kv.Key != semconv.ServerAddressKey && kv.Key != semconv.ServerPortKey
	}})
	options := []metric.Option{metric.WithResource(service), metric.WithView(anyHost)}
	if exporter != nil {
		options = append(options, metric.WithReader(metric.NewPeriodicReader(exporter)))
	}
	if scraped != nil {
		options = append(options, metric.WithReader(scraped))
	}
	return metric.NewMeterProvider(options...), nil
}

// meters returns nil if telemetry is off.
func (t telemetry) meters() meter.MeterProvider {
	if t.metrics == nil {
		return nil
	}
	return t.metrics
}

func (t telemetry) observe(handler http.Handler) http.Handler {
	if t.spans == nil {
		return handler
	}
	return otelhttp.NewHandler(handler, "serve",
		otelhttp.WithTracerProvider(t.spans), otelhttp.WithMeterProvider(t.metrics), otelhttp.WithPropagators(t.propagator))
}

// stop sends what is left.
func (t telemetry) stop(ctx context.Context) {
	if t.spans == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	if err := errors.Join(t.spans.Shutdown(ctx), t.metrics.Shutdown(ctx)); err != nil {
		global.Handle(err)
	}
}
