package otel_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/contrib/otel"
	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/examples/newbackend"
	"github.com/memgate/memgate/trust"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// careless is a driver that filters nothing, and whose searches never reach an end.
type careless struct {
	driver.Driver
	driver.Collection
	parent *trace.SpanID
}

func (d careless) Open(ctx context.Context, name string) (_ driver.Collection, info driver.Info, err error) {
	d.Collection, info, err = d.Driver.Open(ctx, name)
	return d, info, err
}

func (d careless) Search(ctx context.Context, q driver.Query) (driver.Page, error) {
	*d.parent = trace.SpanContextFromContext(ctx).SpanID()
	page, err := d.Collection.Search(ctx, driver.Query{Vector: q.Vector, Limit: q.Limit})
	return driver.Page{Rows: page.Rows, Metric: page.Metric}, err
}

func TestSpansAndMetrics(t *testing.T) {
	ctx := memgate.WithAuthor(t.Context(), "secret author")
	spans := tracetest.NewInMemoryExporter()
	reader := sdkmetric.NewManualReader()
	hook := must(otel.Hook(&otel.Options{
		TracerProvider: sdktrace.NewTracerProvider(sdktrace.WithSyncer(spans)), MeterProvider: sdkmetric.NewMeterProvider(sdkmetric.WithReader(reader)),
	}))
	d := careless{Driver: new(newbackend.Database), parent: new(trace.SpanID)}
	s := must(memgate.Open(ctx, d, "notes", &memgate.Options{Hooks: []memgate.Hook{hook}}))
	must(s.Put(t.Context(), memgate.Record{ID: "secret id", Text: "secret text", Vector: []float32{0, 1}, Trust: trust.Owner},
		memgate.Record{Text: "secret poison", Vector: []float32{1, 0}, Trust: trust.Untrusted}))
	if s.Delete(ctx, "secret id") == nil {
		t.Fatal("a stranger has deleted the record")
	}
	_, _ = s.Get(ctx, memgate.Selection{MinTrust: "secret level"}, "secret id")
	if _, err := s.Search(ctx, memgate.Query{Text: "secret query", Vector: []float32{1, 0}, MinTrust: trust.Trusted}); !errors.Is(err, memgate.ErrIncomplete) {
		t.Fatal(err)
	}

	var got []string
	for _, span := range spans.GetSpans() {
		attributes := attribute.NewSet(span.Attributes...)
		got = append(got, fmt.Sprint(span.Name, " ", span.SpanKind, " ", span.Status.Code == codes.Error, " ", attributes.Encoded(attribute.DefaultEncoder())))
	}
	if last := spans.GetSpans()[len(got)-1]; *d.parent != last.SpanContext.SpanID() {
		t.Error("the driver's own spans would not be inside the search's")
	}
	var collected metricdata.ResourceMetrics
	must(0, reader.Collect(ctx, &collected))
	for _, m := range collected.ScopeMetrics[0].Metrics {
		switch data := m.Data.(type) {
		case metricdata.Sum[int64]:
			for _, p := range data.DataPoints {
				got = append(got, fmt.Sprint(m.Name, " ", p.Value, " ", p.Attributes.Encoded(attribute.DefaultEncoder())))
			}
		case metricdata.Histogram[float64]:
			for _, p := range data.DataPoints {
				got = append(got, fmt.Sprint(m.Name, " ", p.Count, m.Unit, " ", p.Attributes.Encoded(attribute.DefaultEncoder())))
			}
		}
	}
	slices.Sort(got)
	const want = `db.client.operation.duration 1s db.operation.name=delete,db.system.name=example,error.type=protected
db.client.operation.duration 1s db.operation.name=get,db.system.name=example,error.type=invalid,memgate.min_trust=untrusted
db.client.operation.duration 1s db.operation.name=put,db.system.name=example
db.client.operation.duration 1s db.operation.name=search,db.system.name=example,error.type=incomplete,memgate.min_trust=trusted
delete notes client true db.collection.name=notes,db.operation.name=delete,db.system.name=example,error.type=protected,memgate.rows.changed=0
get notes client true db.collection.name=notes,db.operation.name=get,db.response.returned_rows=0,db.system.name=example,error.type=invalid,memgate.fetches=0,memgate.min_trust=untrusted
memgate.fetches 0 db.operation.name=get,db.system.name=example,memgate.min_trust=untrusted
memgate.fetches 5 db.operation.name=search,db.system.name=example,memgate.min_trust=trusted
memgate.refusals 1 db.operation.name=delete,db.system.name=example
memgate.rows.changed 0 db.operation.name=delete,db.system.name=example
memgate.rows.changed 2 db.operation.name=put,db.system.name=example
memgate.rows.dropped 5 db.operation.name=search,db.system.name=example,memgate.min_trust=trusted,memgate.reason=label
memgate.searches.incomplete 1 db.operation.name=search,db.system.name=example,memgate.min_trust=trusted
put notes client false db.collection.name=notes,db.operation.name=put,db.system.name=example,memgate.rows.changed=2
search notes client true db.collection.name=notes,db.operation.name=search,db.response.returned_rows=1,db.system.name=example,error.type=incomplete,memgate.fetches=5,memgate.min_trust=trusted,memgate.rows.dropped.label=5`
	if all := strings.Join(got, "\n"); all != want || strings.Contains(fmt.Sprint(spans.GetSpans(), all), "secret") {
		t.Errorf("got\n%s\nwant\n%s", all, want)
	}
}
