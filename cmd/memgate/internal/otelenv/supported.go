package otelenv

import (
	"regexp"
	"slices"
)

// A rule is the values that some variables may have.
type rule struct {
	names, values *regexp.Regexp
	advice        string
}

func newRule(names, values, advice string) rule {
	return rule{regexp.MustCompile("^OTEL_(" + names + ")$"), regexp.MustCompile("(?s)^(" + values + ")$"), advice}
}

const otlp = "EXPORTER_OTLP_(TRACES_|METRICS_)?"

// supported has every variable that this package or the SDK reads.
func supported() []rule {
	return []rule{
		newRule("SDK_DISABLED|"+otlp+"INSECURE", "(?i)true|false", "use true or false"),
		newRule("(TRACES|METRICS)_EXPORTER", "(?i)otlp|none", "use otlp or none"),
		newRule("LOGS_EXPORTER", "(?i)none", "collect the logs from standard error"),
		newRule(otlp+"PROTOCOL", "(?i)grpc|http/protobuf", "use grpc or http/protobuf"),
		newRule(otlp+"COMPRESSION", "gzip|none", "use gzip or none"),
		newRule("METRICS_EXEMPLAR_FILTER", "(?i)always_on|always_off|trace_based", "use always_on, always_off or trace_based"),
		newRule(otlp+"TIMEOUT|METRIC_EXPORT_(INTERVAL|TIMEOUT)|BSP_(SCHEDULE_DELAY|EXPORT_TIMEOUT)", `\d+`, "use a number of milliseconds"),
		newRule("BSP_MAX_(QUEUE|EXPORT_BATCH)_SIZE|SPAN_(EVENT|LINK)_COUNT_LIMIT", `\d+`, "use a whole number"),
		newRule("(SPAN_|EVENT_|LINK_)?ATTRIBUTE_COUNT_LIMIT|(SPAN_)?ATTRIBUTE_VALUE_LENGTH_LIMIT", `\d+`, "use a whole number"),

		// Whatever reads these reports a bad value.
		newRule("SERVICE_NAME|RESOURCE_ATTRIBUTES|PROPAGATORS|TRACES_SAMPLER(_ARG)?", ".*", ""),
		newRule(otlp+"(ENDPOINT|HEADERS|CERTIFICATE|CLIENT_CERTIFICATE|CLIENT_KEY)", ".*", ""),
		newRule("EXPORTER_OTLP_METRICS_(TEMPORALITY_PREFERENCE|DEFAULT_HISTOGRAM_AGGREGATION)", ".*", ""),
	}
}

// unsupported returns a warning for each variable that is unknown or has a bad value.
// It repeats no value, since one can be a secret.
func unsupported() (warnings []string) {
	rules := supported()
	for _, name := range variables() {
		i := slices.IndexFunc(rules, func(r rule) bool { return r.names.MatchString(name) })
		if i < 0 {
			warnings = append(warnings, name+" is not supported, and has no effect: unset it")
		} else if !rules[i].values.MatchString(value(name)) {
			warnings = append(warnings, name+" has a value that is not supported: "+rules[i].advice)
		}
	}
	return warnings
}
