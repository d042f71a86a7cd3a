package chroma

import (
	"github.com/memgate/memgate/gateway/internal/budget"
	"github.com/memgate/memgate/gateway/internal/request"
)

// readBody returns the request, once the gateway has the memory to serve it.
func readBody[T any](c *call) (T, error) {
	body, err := request.Read[T](c.r, c.limits)
	if err != nil {
		return body, err
	}
	switch change := any(body).(type) {
	case writeRequest:
		err = budget.ForChange(c.r.Context(), len(change.IDs))
	case deleteRequest:
		err = budget.ForChange(c.r.Context(), len(change.IDs))
	}
	return body, err
}
