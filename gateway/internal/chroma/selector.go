package chroma

import (
	"errors"
	"slices"
	"strings"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/gateway/internal/reply"
	"github.com/memgate/memgate/internal/value"
)

// A selector is the part of a request that says which records.
type selector struct {
	IDs           []string     `json:"ids"`
	Where         value.Object `json:"where"`
	WhereDocument value.Object `json:"where_document"`
}

// selection returns the filter that s stands for.
func (c *call) selection(col Collection, s selector) (where filter.Expr, err error) {
	if err := c.limits.CheckBatch("ids", len(s.IDs)); err != nil {
		return where, err
	}
	var parts []filter.Expr
	if s.IDs != nil {
		parts = append(parts, memgate.ByID(s.IDs...))
	}
	if len(s.Where) > 0 {
		where, err = parseWhere(s.Where, col.View.Layout())
		parts = append(parts, where)
	}
	if len(s.WhereDocument) > 0 && err == nil {
		where, err = parseWhereDocument(s.WhereDocument)
		parts = append(parts, where)
	}
	if err != nil || len(parts) == 0 {
		return where, err
	}
	where = filter.And(parts...)
	if err := where.Err(); err != nil {
		return where, reply.Invalid("where: %v", err)
	}
	return where, nil
}

func parseWhere(where map[string]any, layout memgate.Layout) (filter.Expr, error) {
	parser := filter.Parser{
		Chroma:    true,
		TrustKeys: []string{layout.Trust},
		Reserved: func(key string) bool {
			return key == "" || key == writtenKey || isTextKey(layout, key) || strings.HasPrefix(key, "#")
		},
	}
	e, err := parser.Parse(where)
	if err == nil && testsLevel(e) { // under a layout that leaves the key to the user
		err = filter.ErrTrustKey
	}
	switch {
	case errors.Is(err, filter.ErrTrustKey):
		return e, reply.Invalid("where: %v: use a key with the --min-trust that you need", err)
	case err != nil:
		return e, reply.Invalid("where: %v", err)
	}
	return e, nil
}

// testsLevel reports whether e compares the key in which clients see the trust with a level.
func testsLevel(e filter.Expr) bool {
	either := func(parts ...bool) bool { return slices.Contains(parts, true) }
	tests, _ := filter.Translate(e, filter.Translator[bool]{And: either, Or: either, Leaf: func(l filter.Leaf) (bool, filter.Extent) {
		return strings.EqualFold(l.Key, trustKey) && slices.ContainsFunc(l.Values, isLevel), filter.Some
	}})
	return tests
}
