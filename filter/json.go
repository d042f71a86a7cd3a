package filter

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/memgate/memgate/internal/value"
)

// ErrTrustKey is the error of a filter that tests the trust key. That key
// holds the stored label, which stays the same when the author is revoked.
// Select by trust with MinTrust.
var ErrTrustKey = errors.New("a filter cannot test trust, since a revoked author's record keeps its label")

// stampPrefix is driver.Prefix. No metadata has such a key, so a negative test of one would match every record.
const stampPrefix = "memgate_"

// A Parser reads JSON filters, such as {"tenant": "acme", "year": {"$gte": 2025}}.
// The zero Parser is ready to use.
//
// A key's value is a scalar to equal, a list to be in, or an object of $eq, $ne,
// $in, $nin, $lt, $lte, $gt, $gte, $contains and $not_contains. All of an object's
// entries must match, and $and and $or take lists of objects. The tests look
// inside lists and objects, as under [Deep]. A key that starts with memgate_ is refused.
type Parser struct {
	// TrustKeys are refused with [ErrTrustKey], in any letter case. The default is
	// trust. Give the layout's key if the layout renames it.
	TrustKeys []string
	// Reserved reports whether another key must be refused. It may be nil.
	Reserved func(key string) bool
	// Chroma holds filters to Chroma's grammar and meaning. Each object has one
	// entry, a list is never empty and needs an operator, and no test is deep.
	Chroma bool
}

// Parse returns the filter that object stands for. Its lists must be []any and its
// objects map[string]any, as encoding/json decodes them. With an error, the Expr
// matches nothing and every memgate call refuses it.
func (p Parser) Parse(object map[string]any) (Expr, error) {
	e := p.clause(object, 1)
	if !p.Chroma {
		e = Deep(e)
	}
	return e, e.Err()
}

var errOneEntry = errors.New("each clause of a filter must be an object with one key: join several with $and")

// clause reads an object of keys, $and and $or.
func (p Parser) clause(object map[string]any, depth int) Expr {
	if depth > maxNodes {
		return invalid(errTooLarge)
	}
	return p.allOf(object, func(key string, operand any) Expr {
		if key == "$and" || key == "$or" {
			return p.junction(key, operand, depth)
		}
		if err := p.checkKey(key); err != nil {
			return invalid(err)
		}
		return p.condition(key, operand)
	})
}

// allOf returns the filter that matches where each of an object's entries does.
func (p Parser) allOf(object map[string]any, entry func(key string, operand any) Expr) Expr {
	if p.Chroma && len(object) != 1 {
		return invalid(errOneEntry)
	}
	var parts []Expr
	for _, key := range slices.Sorted(maps.Keys(object)) {
		parts = append(parts, entry(key, object[key]))
	}
	if len(parts) == 1 {
		return parts[0]
	}
	return And(parts...)
}

func (p Parser) junction(operator string, operand any, depth int) Expr {
	clauses, isList := operand.([]any)
	if !isList || p.Chroma && len(clauses) == 0 {
		return invalid(fmt.Errorf("%s takes a list of clauses", operator))
	}
	var parts []Expr
	for _, clause := range clauses {
		object, isObject := clause.(map[string]any)
		if !isObject {
			return invalid(fmt.Errorf("%s takes a list of clauses, and each is an object", operator))
		}
		part := p.clause(object, depth+1)
		if part.Err() != nil {
			return part
		}
		parts = append(parts, part)
	}
	if operator == "$or" {
		return Or(parts...)
	}
	return And(parts...)
}

func (p Parser) checkKey(key string) error {
	trustKeys := p.TrustKeys
	if len(trustKeys) == 0 {
		trustKeys = []string{"trust"}
	}
	switch {
	case slices.ContainsFunc(trustKeys, func(trustKey string) bool { return strings.EqualFold(key, trustKey) }):
		return fmt.Errorf("the key %.64q: %w", key, ErrTrustKey)
	case strings.HasPrefix(strings.ToLower(key), stampPrefix):
		return fmt.Errorf("a filter cannot test the key %.64q, which is part of the stamp and not metadata", key)
	case strings.HasPrefix(key, "$"), p.Reserved != nil && p.Reserved(key):
		return fmt.Errorf("a filter cannot test the key %.64q", key)
	}
	return nil
}

// condition reads what a clause says of one key.
func (p Parser) condition(key string, operand any) Expr {
	if tests, isObject := operand.(map[string]any); isObject && len(tests) > 0 {
		return p.allOf(tests, func(operator string, operand any) Expr { return p.test(key, operator, operand) })
	}
	if _, isList := operand.([]any); isList && !p.Chroma {
		return p.test(key, "$in", operand)
	}
	return p.test(key, "$eq", operand)
}

func (p Parser) test(key, operator string, operand any) Expr {
	leaf, known := operators[operator]
	values, fits := p.operands(operator, operand)
	if !known || !fits {
		return invalid(fmt.Errorf("filter on %.64q: use $eq, $ne, $contains or $not_contains with a value, "+
			"$in or $nin with a list, or $gt, $gte, $lt or $lte with a number", key))
	}
	leaf.Key = key
	leaf.Values = values
	return leaf.Expr()
}

var operators = map[string]Leaf{
	"$eq": {Op: OpIn}, "$ne": {Op: OpIn, Not: true},
	"$in": {Op: OpIn}, "$nin": {Op: OpIn, Not: true},
	"$lt": {Op: OpLt}, "$lte": {Op: OpLe},
	"$gt": {Op: OpGt}, "$gte": {Op: OpGe},
	"$contains": {Op: OpContains}, "$not_contains": {Op: OpContains, Not: true},
}

// operands returns a leaf's values, and whether operand is of the kind that operator takes.
func (p Parser) operands(operator string, operand any) (values []any, fits bool) {
	switch operator {
	case "$in", "$nin":
		list, isList := operand.([]any)
		return list, isList && (len(list) > 0 || !p.Chroma)
	case "$lt", "$lte", "$gt", "$gte":
		return []any{operand}, exactly(scalar(operand)) != nil
	}
	return []any{operand}, value.IsScalar(scalar(operand))
}
