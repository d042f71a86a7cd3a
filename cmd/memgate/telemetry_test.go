package main

import (
	"context"
	"encoding/hex"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	metricspb "go.opentelemetry.io/proto/otlp/collector/metrics/v1"
	tracespb "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	"github.com/memgate/memgate/internal/must"
)

// A collector takes OTLP over HTTP and gRPC.
type collector struct {
	httpURL, grpcURL string

	mu      sync.Mutex
	traces  tracespb.ExportTraceServiceRequest
	metrics bool
}

// newCollector starts one, and names it as the default for every signal.
func newCollector(t *testing.T) *collector {
	c := &collector{}
	web := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/v1/metrics" {
			c.addMetrics()
			return
		}
		var traces tracespb.ExportTraceServiceRequest
		data, _ := io.ReadAll(r.Body)
		if err := proto.Unmarshal(data, &traces); err != nil {
			t.Error(err)
		}
		c.addTraces(&traces)
	}))
	t.Cleanup(web.Close)

	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	must.Succeed(t, err)
	rpc := grpc.NewServer()
	tracespb.RegisterTraceServiceServer(rpc, traceService{c: c})
	metricspb.RegisterMetricsServiceServer(rpc, metricsService{c: c})
	go func() { _ = rpc.Serve(listener) }()
	t.Cleanup(rpc.Stop)

	c.httpURL, c.grpcURL = web.URL, "http://"+listener.Addr().String()
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", c.httpURL)
	return c
}

func (c *collector) addTraces(traces *tracespb.ExportTraceServiceRequest) {
	c.mu.Lock()
	defer c.mu.Unlock()
	proto.Merge(&c.traces, traces)
}

func (c *collector) addMetrics() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.metrics = true
}

// received returns the trace of each span by the span's name, the resources as text, and whether any metrics came.
func (c *collector) received() (traces map[string]string, resources string, metrics bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	traces = map[string]string{}
	for _, r := range c.traces.GetResourceSpans() {
		resources += r.GetResource().String()
		for _, scope := range r.GetScopeSpans() {
			for _, span := range scope.GetSpans() {
				traces[span.GetName()] = hex.EncodeToString(span.GetTraceId())
			}
		}
	}
	return traces, resources, c.metrics
}

type traceService struct {
	tracespb.UnimplementedTraceServiceServer
	c *collector
}

func (s traceService) Export(_ context.Context, r *tracespb.ExportTraceServiceRequest) (*tracespb.ExportTraceServiceResponse, error) {
	s.c.addTraces(r)
	return &tracespb.ExportTraceServiceResponse{}, nil
}

type metricsService struct {
	metricspb.UnimplementedMetricsServiceServer
	c *collector
}

func (s metricsService) Export(context.Context, *metricspb.ExportMetricsServiceRequest) (*metricspb.ExportMetricsServiceResponse, error) {
	s.c.addMetrics()
	return &metricspb.ExportMetricsServiceResponse{}, nil
}

const initializeTrace, callTrace = "11111111111111111111111111111111", "22222222222222222222222222222222"

// serveOneTool runs the gateway for an MCP client that connects and adds a memory, each in a trace of its own.
func serveOneTool(t *testing.T) (log string) {
	c, _ := withKeys(t)
	token := c.token("bot", "--collections", "memories")
	c.exits(0, "identity", "set", "key:bot", "trusted")
	s := c.serves()
	session := ""
	send := func(trace, message string) {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, s.url+"/mcp", strings.NewReader(message))
		must.Succeed(t, err)
		request.Header = http.Header{
			"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"},
			"Mcp-Session-Id": {session}, "Traceparent": {"00-" + trace + "-3333333333333333-01"},
		}
		response, err := http.DefaultClient.Do(request)
		must.Succeed(t, err)
		must.Succeed(t, response.Body.Close())
		session = response.Header.Get("Mcp-Session-Id")
	}
	send(initializeTrace, `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"test","version":"1"}}}`)
	send(callTrace, `{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"add_memory","arguments":{"text":"a note"}}}`)
	return s.wait()
}

func TestAToolsSpanBelongsToItsCall(t *testing.T) {
	c := newCollector(t)
	t.Setenv("OTEL_SERVICE_NAME", "remembering")
	t.Setenv("OTEL_RESOURCE_ATTRIBUTES", "team=support")
	serveOneTool(t)
	traces, resources, _ := c.received()
	if traces["put memories"] != callTrace || !strings.Contains(resources, "remembering") || !strings.Contains(resources, "support") {
		t.Errorf("the spans' traces are %v, from %s", traces, resources)
	}
}

func TestOpenTelemetrysVariablesChooseWhatIsSent(t *testing.T) {
	for _, want := range []struct {
		environment    string
		spans, metrics bool
		warning        string
	}{
		{"SDK_DISABLED=true", false, false, ""},
		{"TRACES_EXPORTER=none", false, true, ""},
		{"METRICS_EXPORTER=none", true, false, ""},
		{"EXPORTER_OTLP_ENDPOINT= EXPORTER_OTLP_TRACES_ENDPOINT={http}/spans", true, false, ""},
		{"EXPORTER_OTLP_ENDPOINT={grpc} EXPORTER_OTLP_PROTOCOL=grpc", true, true, ""},
		{"TRACES_SAMPLER=always_off", false, true, ""},
		{"TRACES_SAMPLER=parentbased_always_off", true, true, ""},
		{"TRACES_SAMPLER=parentbased_always_off PROPAGATORS=none", false, true, ""},
		{"TRACES_SAMPLER=jaeger_remote", true, true, "unsupported sampler"},
		{"TRACES_EXPORTER=zipkin", false, true, "use otlp or none"},
		{"EXPORTER_OTLP_HEADERS=hunter2", true, true, "parse headers"},
	} {
		t.Run(want.environment, func(t *testing.T) {
			c := newCollector(t)
			for pair := range strings.FieldsSeq(strings.NewReplacer("{http}", c.httpURL, "{grpc}", c.grpcURL).Replace(want.environment)) {
				name, v, _ := strings.Cut(pair, "=")
				t.Setenv("OTEL_"+name, v)
			}
			log := serveOneTool(t)
			traces, _, metrics := c.received()
			if len(traces) > 0 != want.spans || metrics != want.metrics {
				t.Errorf("the collector got the spans %v, and metrics: %v", traces, metrics)
			}
			if strings.Contains(log, "WARN") != (want.warning != "") || !strings.Contains(log, want.warning) || strings.Contains(log, "hunter2") {
				t.Errorf("the log is\n%s", log)
			}
		})
	}
}
