package chroma

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/memgate/memgate/gateway/internal/reply"
)

// These bound the work that a where_document does on each record.
const (
	maxTextTests    = 32
	maxPatternBytes = 1024
)

// A textTest reports whether a record's text passes a where_document, or a part of one.
type textTest func(text string) bool

func parseWhereDocument(clause map[string]any) (textTest, error) {
	return new(textParser).clause(clause)
}

type textParser struct {
	tests int // read so far
}

func (p *textParser) clause(clause map[string]any) (textTest, error) {
	if len(clause) != 1 {
		return nil, reply.Invalid("each clause of a filter must be an object with one key: join several with $and")
	}
	operator := slices.Collect(maps.Keys(clause))[0]
	if operator == "$and" || operator == "$or" {
		clauses, _ := clause[operator].([]any)
		return p.junction(operator, clauses)
	}
	pattern, _ := clause[operator].(string)
	return p.test(operator, pattern)
}

func (p *textParser) junction(operator string, clauses []any) (textTest, error) {
	if len(clauses) == 0 {
		return nil, reply.Invalid("%s takes a list of clauses", operator)
	}
	var parts []textTest
	for _, clause := range clauses {
		object, _ := clause.(map[string]any)
		part, err := p.clause(object)
		if err != nil {
			return nil, err
		}
		parts = append(parts, part)
	}
	if operator == "$or" {
		return func(text string) bool {
			return slices.ContainsFunc(parts, func(part textTest) bool { return part(text) })
		}, nil
	}
	return func(text string) bool {
		return !slices.ContainsFunc(parts, func(part textTest) bool { return !part(text) })
	}, nil
}

func (p *textParser) test(operator, pattern string) (textTest, error) {
	p.tests++
	if p.tests > maxTextTests || pattern == "" || len(pattern) > maxPatternBytes {
		return nil, reply.Invalid("where_document takes up to %d tests, each with a text of 1 to %d bytes", maxTextTests, maxPatternBytes)
	}
	want := !strings.HasPrefix(operator, "$not_")
	switch operator {
	case "$contains", "$not_contains":
		return func(text string) bool { return strings.Contains(text, pattern) == want }, nil
	case "$regex", "$not_regex":
		re, err := regexp.Compile(pattern)
		if err != nil {
			return nil, reply.Invalid("where_document: %v", err)
		}
		return func(text string) bool { return re.MatchString(text) == want }, nil
	}
	return nil, reply.Invalid("where_document has no operator %.64q: use $contains, $not_contains, $regex, $not_regex, $and or $or", operator)
}
