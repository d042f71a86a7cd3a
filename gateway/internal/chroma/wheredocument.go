package chroma

import (
	"maps"
	"regexp/syntax"
	"slices"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/gateway/internal/reply"
	"github.com/memgate/memgate/internal/native"
)

// These bound the work that a where_document does on each record.
const (
	maxTextTests    = 32
	maxPatternBytes = 1024
	maxInstructions = 2000 // of all its regular expressions, in which a{999} has a thousand
)

func parseWhereDocument(clause map[string]any) (filter.Expr, error) {
	return new(textParser).clause(clause)
}

type textParser struct {
	tests, instructions int // read so far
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
	pattern, _ := clause[operator].(string)
	return p.test(operator, pattern)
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

func (p *textParser) test(operator, pattern string) (filter.Expr, error) {
	p.tests++
	if p.tests > maxTextTests || pattern == "" || len(pattern) > maxPatternBytes {
		return filter.Expr{}, reply.Invalid("where_document takes up to %d tests, each with a text of 1 to %d bytes", maxTextTests, maxPatternBytes)
	}
	switch operator {
	case "$contains":
		return memgate.TextContains(pattern), nil
	case "$not_contains":
		return filter.Not(memgate.TextContains(pattern)), nil
	case "$regex":
		return filter.Contains(native.FactPattern, pattern), p.checkPattern(pattern)
	case "$not_regex":
		return filter.Not(filter.Contains(native.FactPattern, pattern)), p.checkPattern(pattern)
	}
	return filter.Expr{}, reply.Invalid("where_document has no operator %.64q: use $contains, $not_contains, $regex, $not_regex, $and or $or", operator)
}

func (p *textParser) checkPattern(pattern string) error {
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return reply.Invalid("where_document: %v", err)
	}
	program, err := syntax.Compile(parsed.Simplify())
	if err != nil {
		return reply.Invalid("where_document: %v", err)
	}
	p.instructions += len(program.Inst)
	if p.instructions > maxInstructions {
		return reply.Invalid("where_document: the regular expressions are too large: repeat less with {n}")
	}
	return nil
}
