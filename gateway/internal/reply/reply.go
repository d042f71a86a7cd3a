// Package reply is what the gateway's core and its protocols share about a reply:
// the errors that a client may see, how they are sent, and how large a reply is.
package reply

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strconv"

	"github.com/memgate/memgate"
)

// An Error is one that a client may see.
type Error struct {
	Status  int
	Message string
	// Cause is for the log alone. It may be nil.
	Cause error
}

func (e *Error) Error() string { return e.Message }

// Errorf returns an error with this HTTP status.
func Errorf(status int, format string, args ...any) *Error {
	return &Error{Status: status, Message: fmt.Sprintf(format, args...)}
}

// Invalid refuses a request that the gateway does not understand.
func Invalid(format string, args ...any) *Error {
	return Errorf(http.StatusBadRequest, format, args...)
}

// Forbidden refuses a request that the key does not allow.
func Forbidden(format string, args ...any) *Error {
	return Errorf(http.StatusForbidden, format, args...)
}

// TooLarge refuses a request that is past a limit on size.
func TooLarge(format string, args ...any) *Error {
	return Errorf(http.StatusRequestEntityTooLarge, format, args...)
}

// TooMany refuses a request that may succeed once the key has less under way.
func TooMany(format string, args ...any) *Error {
	return Errorf(http.StatusTooManyRequests, format, args...)
}

// Unavailable tells of a failure that is not the client's.
func Unavailable(format string, args ...any) *Error {
	return Errorf(http.StatusServiceUnavailable, format, args...)
}

// Because sets e's cause, and returns e.
func (e *Error) Because(cause error) *Error {
	e.Cause = cause
	return e
}

// Redact returns what a client is told of err. The backend's own words can hold
// its address, its credentials or a hidden row, so they become the Cause.
func Redact(err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	switch {
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, os.ErrDeadlineExceeded), errors.Is(err, context.Canceled):
		return Unavailable("the request ran out of time, and part of a write may be stored: repeat it, or ask for less")
	case errors.Is(err, memgate.ErrMismatch): // which can name another key's collection
		return Invalid("the gateway is not set up as this collection's stored settings say, or the request does not fit them: see the gateway's log").Because(err)
	case errors.Is(err, memgate.ErrInvalid):
		return Invalid("%v", err)
	case errors.Is(err, memgate.ErrProtected):
		return Forbidden("%v", err)
	case errors.Is(err, memgate.ErrNotFound):
		return Errorf(http.StatusNotFound, "%v", err)
	}
	return Unavailable("the store failed, and part of a write may be stored: repeat it, or see the gateway's log").Because(err)
}

// Name returns the kind of error. Chroma's routes and MCP's use Chroma's names, since its Python
// client picks an exception by the name. The JavaScript one goes by the status.
func (e *Error) Name() string {
	switch e.Status {
	case http.StatusUnauthorized:
		return "AuthError"
	case http.StatusForbidden:
		return "AuthorizationError"
	case http.StatusNotFound:
		return "NotFoundError"
	case http.StatusConflict:
		return "ChromaError"
	case http.StatusTooManyRequests:
		return "RateLimitError"
	case http.StatusServiceUnavailable:
		return "InternalError"
	}
	return "InvalidArgumentError"
}

// Send answers a request with e, as Chroma would.
func (e *Error) Send(w http.ResponseWriter) {
	e.advise(w.Header())
	send(w, e.Status, "application/json", map[string]string{"error": e.Name(), "message": e.Message})
}

// SendProblem answers a request with e, as RFC 9457 specifies. The status says all that a type would.
func (e *Error) SendProblem(w http.ResponseWriter) {
	e.advise(w.Header())
	send(w, e.Status, "application/problem+json", struct {
		Type   string `json:"type"`
		Title  string `json:"title"`
		Status int    `json:"status"`
		Detail string `json:"detail"`
	}{"about:blank", http.StatusText(e.Status), e.Status, e.Message})
}

func (e *Error) advise(header http.Header) {
	switch e.Status {
	case http.StatusUnauthorized:
		header.Set("WWW-Authenticate", "Bearer")
	case http.StatusTooManyRequests:
		header.Set("Retry-After", "1")
	}
}

// OK answers a request with body, as JSON.
func OK[T any](w http.ResponseWriter, body T) { send(w, http.StatusOK, "application/json", body) }

func send[T any](w http.ResponseWriter, status int, contentType string, body T) {
	data, err := json.Marshal(body)
	if err != nil {
		Unavailable("the reply cannot be written as JSON: %v", err).Send(w)
		return
	}
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("Content-Length", strconv.Itoa(len(data))) // so that a reply is whole once it is flushed
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	_, _ = w.Write(data) // with no newline after it, which chroma-go cannot read in a count
}
