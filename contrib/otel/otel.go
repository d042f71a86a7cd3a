// Package otel reports a store's calls as OpenTelemetry spans and metrics.
//
//	hook, err := otel.Hook(nil)
//	store, err := memgate.Open(ctx, d, "memories", &memgate.Options{Hooks: []memgate.Hook{hook}})
//
// It records no text, id or author. A metric's attributes each have a few possible values.
package otel

import (
	"cmp"
	"context"
	"errors"
	"time"

	global "go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/metric"
	semconv "go.opentelemetry.io/otel/semconv/v1.37.0"
	"go.opentelemetry.io/otel/trace"

	"github.com/memgate/memgate"
)

// Options chooses the providers. By default they are the global ones.
type Options struct {
	TracerProvider trace.TracerProvider
	MeterProvider  metric.MeterProvider
}

const scope = "github.com/memgate/memgate/contrib/otel"

type reporter struct {
	tracer                                          trace.Tracer
	duration                                        metric.Float64Histogram
	fetches, dropped, changed, refusals, incomplete metric.Int64Counter
}

// Hook returns the hook for memgate.Options.Hooks. opts may be nil.
func Hook(opts *Options) (memgate.Hook, error) {
	o := *cmp.Or(opts, &Options{})
	if o.TracerProvider == nil {
		o.TracerProvider = global.GetTracerProvider()
	}
	if o.MeterProvider == nil {
		o.MeterProvider = global.GetMeterProvider()
	}
	meter := o.MeterProvider.Meter(scope, metric.WithSchemaURL(semconv.SchemaURL))
	r := &reporter{tracer: o.TracerProvider.Tracer(scope, trace.WithSchemaURL(semconv.SchemaURL))}
	var failed error
	r.duration, failed = meter.Float64Histogram("db.client.operation.duration", metric.WithUnit("s"), metric.WithDescription("The time of a call."),
		metric.WithExplicitBucketBoundaries(0.001, 0.005, 0.01, 0.05, 0.1, 0.5, 1, 5, 10))
	counter := func(name, unit, description string) metric.Int64Counter {
		c, err := meter.Int64Counter(name, metric.WithUnit(unit), metric.WithDescription(description))
		failed = errors.Join(failed, err)
		return c
	}
	r.fetches = counter("memgate.fetches", "{fetch}", "Requests that reads made for rows.")
	r.dropped = counter("memgate.rows.dropped", "{row}", "Rows that reads fetched and did not return.")
	r.changed = counter("memgate.rows.changed", "{row}", "Rows that were written, patched or deleted.")
	r.refusals = counter("memgate.refusals", "{call}", "Changes that the caller may not make.")
	r.incomplete = counter("memgate.searches.incomplete", "{call}", "Searches that could not be sure of their results.")
	return memgate.Hook{Start: r.start, Done: r.done}, failed
}

// begun is kept apart from the context's own span, which a later hook may replace.
type begun struct {
	span trace.Span
	at   time.Time
}

type begunKey struct{ r *reporter }

func common(call memgate.Call) []attribute.KeyValue {
	system := semconv.DBSystemNameKey.String(call.Backend)
	if call.Backend == "postgres" {
		system = semconv.DBSystemNamePostgreSQL
	}
	attributes := []attribute.KeyValue{system, semconv.DBOperationName(call.Name)}
	if call.MinTrust != "" {
		attributes = append(attributes, attribute.String("memgate.min_trust", string(call.MinTrust)))
	}
	return attributes
}

func (r *reporter) start(ctx context.Context, call memgate.Call) context.Context {
	// A program may open any number of collections, so only spans name them.
	ctx, span := r.tracer.Start(ctx, call.Name+" "+call.Collection, trace.WithSpanKind(trace.SpanKindClient),
		trace.WithAttributes(append(common(call), semconv.DBCollectionName(call.Collection))...))
	return context.WithValue(ctx, begunKey{r}, begun{span, time.Now()})
}

func (r *reporter) done(ctx context.Context, call memgate.Call, outcome memgate.Outcome) {
	b, started := ctx.Value(begunKey{r}).(begun)
	if !started {
		return
	}
	defer b.span.End()
	attributes := common(call)
	of := metric.WithAttributes(attributes...)
	if call.MinTrust != "" {
		r.fetches.Add(ctx, int64(outcome.Fetches), of)
		b.span.SetAttributes(semconv.DBResponseReturnedRows(outcome.Records), attribute.Int("memgate.fetches", outcome.Fetches))
	} else {
		r.changed.Add(ctx, int64(outcome.Records), of)
		b.span.SetAttributes(attribute.Int("memgate.rows.changed", outcome.Records))
	}
	for reason, n := range outcome.Dropped {
		r.dropped.Add(ctx, int64(n), of, metric.WithAttributes(attribute.String("memgate.reason", reason)))
		b.span.SetAttributes(attribute.Int("memgate.rows.dropped."+reason, n))
	}
	if outcome.Err != nil {
		// An error's message names records, so only its type is kept.
		kind := errorType(outcome.Err)
		attributes = append(attributes, semconv.ErrorTypeKey.String(kind))
		b.span.SetAttributes(semconv.ErrorTypeKey.String(kind))
		b.span.SetStatus(codes.Error, "")
	}
	if errors.Is(outcome.Err, memgate.ErrProtected) {
		r.refusals.Add(ctx, 1, of)
	} else if errors.Is(outcome.Err, memgate.ErrIncomplete) && call.Name == "search" {
		r.incomplete.Add(ctx, 1, of)
	}
	r.duration.Record(ctx, time.Since(b.at).Seconds(), metric.WithAttributes(attributes...))
}

func errorType(err error) string {
	for _, kind := range []struct {
		err  error
		name string
	}{
		{memgate.ErrProtected, "protected"}, {memgate.ErrInvalid, "invalid"}, {memgate.ErrIncomplete, "incomplete"}, {memgate.ErrNotFound, "not_found"},
		{memgate.ErrDenied, "denied"}, {memgate.ErrClosed, "closed"}, {context.Canceled, "canceled"}, {context.DeadlineExceeded, "timeout"},
		{memgate.ErrUnavailable, "unavailable"},
	} {
		if errors.Is(err, kind.err) {
			return kind.name
		}
	}
	return semconv.ErrorTypeOther.Value.AsString()
}
