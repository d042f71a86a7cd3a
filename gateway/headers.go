package gateway

import (
	"context"
	"crypto/rand"
	"net/http"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/memgate/memgate/gateway/internal/reply"
	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/trust"
)

// maxHeaderBytes is the longest user, conversation or pair of a scope.
const maxHeaderBytes = 256

// headers is what a request's own headers say.
type headers struct {
	policy.Asked
	conversation string
}

// readHeaders refuses a header that is misspelt, repeated or empty, since to ignore one would widen the request.
func readHeaders(header http.Header, perRequest []string) (h headers, err error) {
	for name, values := range header {
		if !strings.Contains(strings.ToLower(name), "memgate") {
			continue
		}
		switch name {
		case "Memgate-Author":
			h.User, err = oneText(name, values)
		case "Memgate-Conversation":
			h.conversation, err = oneText(name, values)
		case "Memgate-Min-Trust":
			h.MinTrust, err = oneLevel(name, values)
		case "Memgate-Max-Trust":
			h.MaxTrust, err = oneLevel(name, values)
		case "Memgate-Scope":
			h.Scope, err = readScope(values, perRequest)
		default:
			err = reply.Invalid("there is no header %.64q: use Memgate-Author, Memgate-Min-Trust, Memgate-Max-Trust, Memgate-Scope or Memgate-Conversation", name)
		}
		if err != nil {
			return h, err
		}
	}
	return h, nil
}

func oneText(name string, values []string) (string, error) {
	if len(values) != 1 {
		return "", reply.Invalid("the header %s is there %d times: send it once", name, len(values))
	}
	switch text := values[0]; {
	case text == "" || len(text) > maxHeaderBytes:
		return "", reply.Invalid("the header %s must have 1 to %d bytes", name, maxHeaderBytes)
	case !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl):
		return "", reply.Invalid("the header %s must be UTF-8 with no control characters: percent-encode the name, the same way every time", name)
	}
	return values[0], nil
}

func oneLevel(name string, values []string) (trust.Level, error) {
	text, err := oneText(name, values)
	if err != nil {
		return "", err
	}
	level, err := trust.Parse(text)
	if err != nil {
		return "", reply.Invalid("the header %s: %v", name, err)
	}
	return level, nil
}

func readScope(values, perRequest []string) (map[string]string, error) {
	scope := map[string]string{}
	for _, line := range values {
		for _, pair := range splitPairs(line, perRequest) {
			if _, err := oneText("Memgate-Scope", []string{pair}); err != nil {
				return nil, err
			}
			key, v, _ := strings.Cut(pair, "=")
			_, afterComma, _ := strings.Cut(v, ",")
			switch {
			case key == "" || v == "" || scope[key] != "" || key != strings.TrimSpace(key) || v != strings.TrimSpace(v):
				return nil, reply.Invalid("write Memgate-Scope as KEY=VALUE, once for each key, with no space round the =")
			case strings.Contains(afterComma, "="):
				return nil, reply.Invalid("Memgate-Scope has %.64q, which could be one value or two pairs: send each pair in a header of its own, and percent-encode a comma in a value", pair)
			}
			scope[key] = v
		}
	}
	return scope, nil
}

// splitPairs parts a line only before a key that the request must give. A value may be a
// user's own choice, and a comma in that must not cut it down to another user's.
func splitPairs(line string, perRequest []string) (pairs []string) {
	for part := range strings.SplitSeq(line, ",") {
		key, _, isPair := strings.Cut(strings.TrimLeft(part, " "), "=")
		if pairs == nil || isPair && slices.Contains(perRequest, key) {
			pairs = append(pairs, strings.TrimLeft(part, " "))
		} else {
			pairs[len(pairs)-1] += "," + part
		}
	}
	return pairs
}

// traceID returns the id of the request's span, or the one in its traceparent, or else a new one.
func traceID(ctx context.Context, header http.Header) string {
	span := trace.SpanContextFromContext(ctx)
	if !span.HasTraceID() {
		span = trace.SpanContextFromContext(propagation.TraceContext{}.Extract(ctx, propagation.HeaderCarrier(header)))
	}
	id := span.TraceID()
	if !id.IsValid() {
		_, _ = rand.Read(id[:]) // never fails
	}
	return id.String()
}
