package sqlite

import (
	"context"
	"database/sql"
	"encoding/binary"
	"maps"
	"math"
	"reflect"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/value"
)

// encodeFields splits fields into the text column and the JSON column.
func encodeFields(fields map[string]any) (text sql.NullString, rest string, err error) {
	others := value.Object{}
	maps.Copy(others, fields)
	text.String, text.Valid = fields[textField].(string)
	if text.Valid {
		delete(others, textField)
	}
	data, err := others.MarshalJSON()
	return text, string(data), err
}

func encodeVector(v []float32) []byte {
	if len(v) == 0 {
		return nil
	}
	b := make([]byte, 0, 4*len(v))
	for _, x := range v {
		b = binary.LittleEndian.AppendUint32(b, math.Float32bits(x))
	}
	return b
}

func decodeVector(b []byte) []float32 {
	if len(b) == 0 {
		return nil
	}
	v := make([]float32, len(b)/4)
	for i := range v {
		v[i] = math.Float32frombits(binary.LittleEndian.Uint32(b[4*i:]))
	}
	return v
}

// unreadable stands for a fields column that is not a JSON object. It reads as
// a broken stamp, where no fields would read as a legacy record.
const unreadable = driver.Prefix + "unreadable"

// encoded is a row's fields as its columns hold them.
type encoded struct {
	text sql.NullString
	rest sql.RawBytes
}

func (e *encoded) decode() map[string]any {
	var fields value.Object
	err := fields.UnmarshalJSON(e.rest)
	if err != nil {
		fields = value.Object{unreadable: string(e.rest)}
	} else if fields == nil {
		fields = value.Object{}
	}
	if e.text.Valid {
		fields[textField] = e.text.String
	}
	return fields
}

// is reports whether the row has exactly these fields. On both sides, nil is no row.
func (e *encoded) is(fields map[string]any) bool {
	if e == nil {
		return fields == nil
	}
	return reflect.DeepEqual(e.decode(), fields)
}

// eachRow calls f for the rows that the SQL in clause selects.
func eachRow(ctx context.Context, tx *sql.Tx, vectors bool, clause string, args []any, f func(n int64, row driver.Row)) error {
	return eachEncoded(ctx, tx, vectors, clause, args, func(n int64, id string, e encoded, vector []byte) {
		f(n, driver.Row{ID: id, Fields: e.decode(), Vector: decodeVector(vector)})
	})
}

// eachEncoded is eachRow without the decoding. The bytes are f's only until it returns.
func eachEncoded(ctx context.Context, tx *sql.Tx, vectors bool, clause string, args []any,
	f func(n int64, id string, e encoded, vector []byte),
) error {
	columns := `SELECT n, id, text, fields, NULL FROM memgate_rows `
	if vectors {
		columns = `SELECT n, id, text, fields, vector FROM memgate_rows `
	}
	rows, err := tx.QueryContext(ctx, columns+clause, args...)
	if err != nil {
		return err
	}
	defer func() { _ = rows.Close() }()
	for rows.Next() {
		var (
			n      int64
			id     string
			e      encoded
			vector sql.RawBytes
		)
		if err := rows.Scan(&n, &id, &e.text, &e.rest, &vector); err != nil {
			return err
		}
		f(n, id, e, vector)
	}
	return rows.Err()
}

// filtered returns the fields that a query's filter is about.
func filtered(row driver.Row, under string) map[string]any {
	if under == "" {
		return row.Fields
	}
	nested, _ := row.Fields[under].(map[string]any)
	return nested
}
