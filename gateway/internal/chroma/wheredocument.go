package chroma

import (
	"maps"
	"slices"
	"strings"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/gateway/internal/reply"
	"github.com/memgate/memgate/internal/native"
	"github.com/memgate/memgate/internal/pattern"
)

// These bound the work that a where_document does on each record.
const (
	maxTextTests    = 32
	maxPatternBytes = 1024
	maxSteps        = 2000 // of all its regular expressions, in which a{999} has a thousand
)

func parseWhereDocument(clause map[string]any) (filter.Expr, error) {
	return new(textParser).clause(clause)
}

type textParser struct {
	tests, steps int // read so far
}

func (p *textParser) clause(clause map[string]any) (filter.Expr, error) {
	if len(clause) != 1 {
		return filter.Expr{}, reply.Invalid("each clause of a filter must be an object with one key: join several with $and")
	}
	operator := slices.Collect(maps.Keys(clause))[0]
	if operator == "$and" || operator == "$or" {
		clauses, _ := clause[operator].([]any)
		return p.junction(operator, clauses)
	}
	text, _ := clause[operator].(string)
	return p.test(operator, text)
}

func (p *textParser) junction(operator string, clauses []any) (filter.Expr, error) {
	if len(clauses) == 0 {
		return filter.Expr{}, reply.Invalid("%s takes a list of clauses", operator)
	}
	var parts []filter.Expr
	for _, clause := range clauses {
		object, _ := clause.(map[string]any)
		part, err := p.clause(object)
		if err != nil {
			return filter.Expr{}, err
		}
		parts = append(parts, part)
	}
	if operator == "$or" {
		return filter.Or(parts...), nil
	}
	return filter.And(parts...), nil
}

func (p *textParser) test(operator, text string) (e filter.Expr, err error) {
	p.tests++
	if p.tests > maxTextTests || text == "" || len(text) > maxPatternBytes {
		return e, reply.Invalid("where_document takes up to %d tests, each with a text of 1 to %d bytes", maxTextTests, maxPatternBytes)
	}
	switch operator {
	case "$contains", "$not_contains":
		e = memgate.TextContains(text)
	case "$regex", "$not_regex":
		e, err = p.regex(text)
	default:
		return e, reply.Invalid("where_document has no operator %.64q: use $contains, $not_contains, $regex, $not_regex, $and or $or", operator)
	}
	if strings.HasPrefix(operator, "$not_") {
		e = filter.Not(e)
	}
	return e, err
}

func (p *textParser) regex(text string) (filter.Expr, error) {
	compiled, err := pattern.Compile(text)
	if err != nil {
		return filter.Expr{}, reply.Invalid("where_document: %v", err)
	}
	p.steps += compiled.Steps()
	if p.steps > maxSteps {
		return filter.Expr{}, reply.Invalid("where_document: the regular expressions are too large: repeat less with {n}")
	}
	if compiled.Matches("") {
		return filter.And(filter.Contains(native.FactPattern, text), hasDocument), nil
	}
	return filter.Contains(native.FactPattern, text), nil
}

var hasDocument = filter.Or(filter.Contains(native.FactPattern, "(?s)."),
	filter.In(writtenKey, "document", "document origin", "document trust", "document origin trust"))
