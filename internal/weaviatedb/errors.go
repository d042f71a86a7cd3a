package weaviatedb

import (
	"errors"
	"net/http"
	"strings"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/backend"
)

// ErrTooLarge marks a query whose reply is more than the server will send.
var ErrTooLarge = errors.New("the reply is too large")

// A refusal is an HTTP reply with another status than was expected.
type refusal struct {
	error
	code  int
	empty bool
}

func (r refusal) Unwrap() error { return r.error }

// Refused returns err, with the status and the body that it reports.
func Refused(code int, body string, err error) error {
	if code == http.StatusUnauthorized || code == http.StatusForbidden {
		return backend.Denied(err)
	}
	return refusal{err, code, body == ""}
}

// says reports whether err has any of the phrases. Weaviate's errors have no codes.
func says(err error, phrases ...string) bool {
	for _, phrase := range phrases {
		if err != nil && strings.Contains(err.Error(), phrase) {
			return true
		}
	}
	return false
}

func typed(err error) error {
	switch r, _ := errors.AsType[refusal](err); {
	case errors.Is(err, driver.ErrDenied), errors.Is(err, driver.ErrInvalid):
	case says(err, "authorization, forbidden action"): // from inside a query or a batch, with no status
		return backend.Denied(err)
	case says(err, "USAGE_LIMIT_EXCEEDED"): // a 429 that waiting does not end
		return backend.Invalid("a quota of the server's is used up, so raise it or make room: %w", err)
	case r.code == http.StatusUnprocessableEntity && !says(err, "leader"), says(err, "vector lengths don't match", "has a vector with length"):
		return backend.Invalid("%w", err)
	}
	return err
}

// notFound tells Weaviate's own 404, which has no body, from a proxy's.
func notFound(err error) bool {
	r, _ := errors.AsType[refusal](err)
	return r.code == http.StatusNotFound && r.empty
}

// deletedMidMerge is the 500 for an object that goes between a merge's read and its write.
func deletedMidMerge(err error) bool { return says(err, "repo.merge") && says(err, "object not found") }

func noTenant(err error) bool { return says(err, "tenant not found") }
