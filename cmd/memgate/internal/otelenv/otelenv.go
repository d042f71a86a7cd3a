// Package otelenv reads those of OpenTelemetry's standard variables that its Go SDK
// leaves to the program, and finds the ones that nothing will honour.
package otelenv

import (
	"cmp"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"

	"go.opentelemetry.io/contrib/propagators/autoprop"
	"go.opentelemetry.io/otel/propagation"
)

// A Protocol is how a signal is sent.
type Protocol int

// A signal is off, or sent by OTLP in one of two ways.
const (
	Off Protocol = iota
	HTTP
	GRPC
)

// Config is what the variables ask for.
type Config struct {
	Traces, Metrics Protocol
	// Propagator finds the caller's trace in a request. It may be nil if both signals are off.
	Propagator propagation.TextMapPropagator
	// Warnings name each variable that is not honoured, and say what to do. OpenTelemetry's
	// specification asks for a warning there, and not a failure.
	Warnings []string
}

// Read reads the environment. A signal is off unless its exporter or a collector is named.
func Read() Config {
	if choice("OTEL_SDK_DISABLED") == "true" {
		return Config{}
	}
	c := Config{Warnings: unsupported()}
	c.Traces = c.protocol("TRACES")
	c.Metrics = c.protocol("METRICS")
	c.Propagator = c.propagator()
	if names := variables(); len(names) > 0 && !slices.ContainsFunc(names, decidesExport) {
		c.warn("no telemetry is sent, although %s is set: name a collector in OTEL_EXPORTER_OTLP_ENDPOINT", names[0])
	}
	return c
}

func decidesExport(name string) bool {
	return strings.HasSuffix(name, "_ENDPOINT") || strings.HasSuffix(name, "_EXPORTER")
}

// protocol returns how a signal, TRACES or METRICS, is sent.
func (c *Config) protocol(signal string) Protocol {
	endpointName := otlpVariable(signal, "ENDPOINT")
	endpoint := value(endpointName)
	exporters := list("OTEL_" + signal + "_EXPORTER")
	wanted := slices.Contains(exporters, "otlp") || len(exporters) == 0 && endpoint != ""
	if !wanted {
		return Off
	}
	// Given an address that it cannot parse, the SDK would send to its default one.
	if endpoint != "" && !isHTTP(endpoint) {
		c.warn("no %s are sent: write %s as http://HOST:PORT or https://HOST:PORT", strings.ToLower(signal), endpointName)
		return Off
	}
	if choice(otlpVariable(signal, "PROTOCOL")) == "grpc" {
		return GRPC
	}
	return HTTP
}

// otlpVariable returns the name of the signal's own variable if that is set, or else the common one's.
func otlpVariable(signal, setting string) string {
	if own := "OTEL_EXPORTER_OTLP_" + signal + "_" + setting; value(own) != "" {
		return own
	}
	return "OTEL_EXPORTER_OTLP_" + setting
}

func isHTTP(endpoint string) bool {
	u, err := url.Parse(endpoint)
	return err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Hostname() != ""
}

func (c *Config) propagator() propagation.TextMapPropagator {
	named, err := autoprop.TextMapPropagator(list("OTEL_PROPAGATORS")...)
	if err != nil {
		c.warn("OTEL_PROPAGATORS is not honoured in full: use tracecontext, baggage, b3, b3multi, jaeger, xray, ottrace or none")
	}
	return cmp.Or[propagation.TextMapPropagator](named, propagation.TraceContext{})
}

func (c *Config) warn(format string, args ...any) {
	c.Warnings = append(c.Warnings, fmt.Sprintf(format, args...))
}

// value returns a variable. An empty one counts as not set.
func value(name string) string { return strings.TrimSpace(os.Getenv(name)) }

// choice returns a variable whose letter case does not matter.
func choice(name string) string { return strings.ToLower(value(name)) }

func list(name string) []string { return strings.Fields(strings.ReplaceAll(choice(name), ",", " ")) }

// variables returns the names of the OTEL_ variables that are set, in order.
func variables() []string {
	var names []string
	for _, pair := range os.Environ() {
		name, _, _ := strings.Cut(pair, "=")
		if strings.HasPrefix(name, "OTEL_") && value(name) != "" {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}
