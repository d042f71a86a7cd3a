package chromadb

import (
	"errors"
	"net/http"
	"strings"

	"github.com/memgate/memgate/internal/backend"
)

// Refusal is a reply whose status is not a success.
type Refusal struct {
	Status        int
	Kind, Message string // Chroma's own, if the reply is Chroma's
	Err           error  // as the client reports it
}

func (r *Refusal) Error() string { return r.Err.Error() }
func (r *Refusal) Unwrap() error { return r.Err }

// refusal returns the zero Refusal if err is not one.
func refusal(err error) Refusal {
	if r, ok := errors.AsType[*Refusal](err); ok {
		return *r
	}
	return Refusal{}
}

// Status returns the HTTP status of a [Refusal], and 0 for any other error.
func Status(err error) int { return refusal(err).Status }

func typed(err error) error {
	switch Status(err) {
	case http.StatusBadRequest, http.StatusUnprocessableEntity:
		return backend.Invalid("%w", err)
	case http.StatusUnauthorized, http.StatusForbidden:
		return backend.Denied(err)
	}
	return err
}

// notFound tells Chroma's own answer from a proxy's 404, which must not read as
// an empty collection.
func notFound(err error) bool { return refusal(err).Kind == "NotFoundError" }

func noCollection(err error) bool {
	return notFound(err) && strings.HasPrefix(refusal(err).Message, "Collection")
}

// noVector is the answer when a row is in Chroma's metadata and not in its
// graph. A write or a delete changes one and then the other.
func noVector(err error) bool {
	message := refusal(err).Message
	return strings.Contains(message, "Error finding id") || strings.Contains(message, "Error getting embedding")
}

// noGraph is the answer to a read of vectors during a collection's first write, which sets the dimension before it makes the graph.
func noGraph(err error) bool {
	return strings.Contains(refusal(err).Message, "Nothing found on disk")
}
