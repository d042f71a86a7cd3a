package postgres

import (
	"crypto/sha256"
	"encoding/json"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/memgate/memgate/driver"
)

// All the collections in a shared table have one primary key. A row whose id another of
// them has taken is stored under an alias, and has its own id in this key of its JSON.
const aliasOf = driver.Prefix + "alias_of"

// alias returns a UUID of version 8.
func (t *table) alias(id string) string {
	sum := sha256.Sum256([]byte(t.collection + "\x00" + id))
	sum[6], sum[8] = sum[6]&0x0f|0x80, sum[8]&0x3f|0x80
	return pgtype.UUID{Bytes: [16]byte(sum[:16]), Valid: true}.String()
}

// ownID returns the id of the row that is stored under key. The JSON can come from a stranger, so it is checked.
func (t *table) ownID(key string, metadata *string) string {
	var members map[string]json.RawMessage
	var id string
	if metadata != nil && json.Unmarshal([]byte(*metadata), &members) == nil && json.Unmarshal(members[aliasOf], &id) == nil && t.alias(id) == key {
		return id
	}
	return key
}

// moveTo returns s as it is stored under key.
func (s stored) moveTo(key string) (stored, error) {
	s.key = key
	if key == s.id {
		return s, nil
	}
	object, _ := members(s.json())
	object[aliasOf] = s.id
	return s, s.setMetadata(object)
}
