package weaviatedb

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/memgate/memgate/internal/value"
)

var valueNames = map[string]string{
	"text": "valueText", "uuid": "valueText", "date": "valueDate", "int": "valueInt", "number": "valueNumber", "boolean": "valueBoolean",
}

// GraphQL returns the text of q.
func (q Query) GraphQL() string {
	arguments := []string{"limit:" + strconv.Itoa(q.Limit)}
	additional := "id"
	if q.Where != nil {
		arguments = append(arguments, "where:"+q.Where.graphQL())
	}
	if q.Tenant != "" {
		arguments = append(arguments, "tenant:"+literal(q.Tenant))
	}
	if q.After != nil {
		arguments = append(arguments, "after:"+literal(*q.After))
	}
	if q.SortBy != "" {
		order := "asc"
		if q.Descending {
			order = "desc"
		}
		arguments = append(arguments, "sort:[{path:["+literal(q.SortBy)+"],order:"+order+"}]")
	}
	if q.Near != nil {
		near := "vector:" + literal(q.Near)
		if q.VectorName != "" {
			near += ",targetVectors:" + literal([]string{q.VectorName})
		}
		arguments = append(arguments, "nearVector:{"+near+"}")
		additional = "id distance"
	}
	switch {
	case q.WithVector && q.VectorName != "":
		additional += " vectors{" + q.VectorName + "}"
	case q.WithVector:
		additional += " vector"
	}
	return fmt.Sprintf("{Get{%s(%s){%s _additional{%s}}}}", q.Class, strings.Join(arguments, ","), selection(q.Columns), additional)
}

func selection(columns []Column) string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c.Name + c.parts
		if len(c.Nested) > 0 {
			names[i] += "{" + selection(c.Nested) + "}"
		}
	}
	return strings.Join(names, " ")
}

func (w *Where) graphQL() string {
	if w.Operands == nil {
		return `{path:["` + w.Property + `"],operator:` + w.Operator + "," + valueNames[w.kind] + ":" + literal(value.Typed(w.Value)) + "}"
	}
	operands := make([]string, len(w.Operands))
	for i, operand := range w.Operands {
		operands[i] = operand.graphQL()
	}
	return "{operator:" + w.Operator + ",operands:[" + strings.Join(operands, ",") + "]}"
}

// literal writes a value, or a list, in GraphQL. JSON's escapes are all
// GraphQL's too, which Go's %q, as the client uses it, are not.
func literal[T any](v T) string {
	data, _ := json.Marshal(v) // strings, bools and finite numbers always marshal
	return string(data)
}
