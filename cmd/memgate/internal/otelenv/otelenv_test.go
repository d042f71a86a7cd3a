package otelenv

import (
	"slices"
	"strings"
	"testing"
)

// readWith reads an environment of NAME=VALUE words, each without its OTEL_. Nothing is sent.
func readWith(t *testing.T, environment string) Config {
	for _, name := range variables() {
		t.Setenv(name, "")
	}
	for pair := range strings.FieldsSeq(environment) {
		name, v, _ := strings.Cut(pair, "=")
		t.Setenv("OTEL_"+name, v)
	}
	return Read()
}

const collector = "EXPORTER_OTLP_ENDPOINT=http://collector.invalid:4318 "

func TestRead(t *testing.T) {
	for _, c := range []struct {
		environment     string
		traces, metrics Protocol
		warning         string
	}{
		{"", Off, Off, ""},
		{"EXPORTER_OTLP_ENDPOINT=", Off, Off, ""},
		{collector, HTTP, HTTP, ""},
		{collector + "SDK_DISABLED=TRUE CONFIG_FILE=x", Off, Off, ""},
		{collector + "SDK_DISABLED=false LOGS_EXPORTER=none BSP_SCHEDULE_DELAY=10 EXPORTER_OTLP_TRACES_HEADERS=key=secret", HTTP, HTTP, ""},
		{collector + "TRACES_EXPORTER=none", Off, HTTP, ""},
		{collector + "METRICS_EXPORTER=None", HTTP, Off, ""},
		{collector + "EXPORTER_OTLP_PROTOCOL=grpc EXPORTER_OTLP_METRICS_PROTOCOL=http/protobuf", GRPC, HTTP, ""},
		{"EXPORTER_OTLP_METRICS_ENDPOINT=https://collector.invalid/metrics", Off, HTTP, ""},
		{"TRACES_EXPORTER=otlp", HTTP, Off, ""},

		{"SERVICE_NAME=memory", Off, Off, "name a collector"},
		{collector + "SDK_DISABLED=1", HTTP, HTTP, "OTEL_SDK_DISABLED has a value"},
		{collector + "METRICS_EXPORTER=prometheus", HTTP, Off, "OTEL_METRICS_EXPORTER has a value"},
		{collector + "TRACES_EXPORTER=console,otlp", HTTP, HTTP, "OTEL_TRACES_EXPORTER has a value"},
		{collector + "EXPORTER_OTLP_PROTOCOL=http/json", HTTP, HTTP, "use grpc or http/protobuf"},
		{collector + "EXPORTER_OTLP_TRACES_ENDPOINT=collector.invalid:4318", Off, HTTP, "write OTEL_EXPORTER_OTLP_TRACES_ENDPOINT as"},
		{collector + "LOGS_EXPORTER=otlp", HTTP, HTTP, "standard error"},
		{collector + "BSP_SCHEDULE_DELAY=5s", HTTP, HTTP, "milliseconds"},
		{collector + "PROPAGATORS=b4", HTTP, HTTP, "OTEL_PROPAGATORS"},
		{collector + "EXPORTER_OTLP_LOGS_HEADERS=key=secret", HTTP, HTTP, "OTEL_EXPORTER_OTLP_LOGS_HEADERS is not supported"},
	} {
		got := readWith(t, c.environment)
		warnings := strings.Join(got.Warnings, "\n")
		warned := strings.Contains(warnings, c.warning) && (warnings == "") == (c.warning == "")
		if got.Traces != c.traces || got.Metrics != c.metrics || !warned || strings.Contains(warnings, "secret") {
			t.Errorf("%s gave %+v", c.environment, got)
		}
	}
}

func TestPropagators(t *testing.T) {
	for names, want := range map[string]bool{"": true, "none": false, "b3": false, "B3,tracecontext": true, "b4,tracecontext": true, "b4": true} {
		fields := readWith(t, collector+"PROPAGATORS="+names).Propagator.Fields()
		if slices.Contains(fields, "traceparent") != want {
			t.Errorf("%q reads the headers %q", names, fields)
		}
	}
}
