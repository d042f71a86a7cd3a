package sqlite

import (
	"regexp"
	"slices"
	"strings"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/filter"
)

// plainRun matches the characters that JSON keeps as they are, and that need no escape in SQL.
var plainRun = regexp.MustCompile(`[A-Za-z0-9_:. -]+`)

// hints returns a condition that spares a scan the decoding of most rows that a filter cannot match. A row whose
// field has one given text has part of that text in its JSON, and one with a stamp's flag set does not have only a 0 there.
func hints(where filter.Expr) string {
	join := func(word string) func(...string) string {
		return func(parts ...string) string { return "(" + strings.Join(parts, word) + ")" }
	}
	test, extent := filter.Translate(where, filter.Translator[string]{And: join(" AND "), Or: join(" OR "), Leaf: hint})
	if extent != filter.Some || len(test) > maxHints {
		return ""
	}
	return " AND " + test
}

// maxHints is the longest condition that is worth its cost, and is far within SQLite's limit on an expression's depth.
const maxHints = 2000

func hint(l filter.Leaf) (string, filter.Extent) {
	if l.Not || l.Op != filter.OpIn || len(l.Values) != 1 || l.Key == textField {
		return "", filter.All
	}
	if l.Values[0] == int64(1) && strings.HasPrefix(l.Key, driver.Prefix) && plainRun.FindString(l.Key) == l.Key {
		return "(" + has(`"`+l.Key+`":1`) + " OR NOT " + has(`"`+l.Key+`":0`) + ")", filter.Some
	}
	text, _ := l.Values[0].(string)
	runs := plainRun.FindAllString(text, -1)
	if len(runs) == 0 {
		return "", filter.All
	}
	return has(slices.MaxFunc(runs, func(a, b string) int { return len(a) - len(b) })), filter.Some
}

// has takes no text with an apostrophe.
func has(text string) string { return "instr(CAST(fields AS BLOB), CAST('" + text + "' AS BLOB))" }
