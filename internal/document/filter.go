package document

import (
	"errors"
	"fmt"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/value"
)

// Filter reads a framework's filter: nil, a [filter.Expr], or a map that a
// [filter.Parser] accepts, whose lists and maps may be of any Go type.
func (k Keys) Filter(given any) (filter.Expr, error) {
	switch given := given.(type) {
	case nil:
		return filter.Expr{}, nil
	case filter.Expr:
		return given, nil
	}
	e, err := k.parseMap(given)
	if errors.Is(err, filter.ErrTrustKey) {
		err = fmt.Errorf("%w: set MinTrust in the options", err)
	}
	if err != nil {
		return filter.Or(), fmt.Errorf("%w: the filter: %w", memgate.ErrInvalid, err)
	}
	return e, nil
}

func (k Keys) parseMap(given any) (filter.Expr, error) {
	normal, err := value.Metadata(map[string]any{"filter": given})
	if err != nil {
		return filter.Expr{}, err
	}
	object, isMap := normal["filter"].(map[string]any)
	if !isMap {
		return filter.Expr{}, fmt.Errorf("%T is not a map", given)
	}
	return filter.Parser{TrustKeys: []string{k.Trust}}.Parse(object)
}
