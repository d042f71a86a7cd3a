package identity

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/internal/uuid"
)

// The token row tells readers that tiers have changed, and its hints tell them
// which. docs/contributing/format.md specifies them. Most backends cannot compare and swap,
// so writers only patch the row, and whoever finds that another writer came
// between changes the epoch, which makes every reader read all identities again.

const (
	hintsVersion = 1
	// maxLogged is the most identities that the log of finished changes names.
	maxLogged = 64
	// lastWord is how long a change that has failed may take to tell the readers.
	lastWord = time.Second
)

// A change is one writer's batch of identities.
type change struct {
	Version int      `json:"v"`
	Token   string   `json:"token"` // that the writer sets when it has finished
	Rows    []string `json:"rows,omitempty"`
}

// token is what the token row says. The zero token is a missing row.
type token struct {
	value, epoch string
	facts        string   // changes with them
	count        int64    // at most the number of identities that there have been
	begun        change   // the latest to begin
	log          []change // the latest to finish, oldest first
}

func (d *Directory) readToken(ctx context.Context) (token, error) {
	expected := d.expected.Load()
	rows, err := d.rows.Get(ctx, driver.Query{IDs: []string{TokenID}})
	switch {
	case len(rows) > 0:
		d.expected.Store(true)
		return decodeToken(rows[0]), nil
	case err == nil && expected:
		return token{}, missing("they are known to exist, but have been dropped, emptied or hidden")
	}
	return token{}, err
}

// decodeToken leaves out hints that it cannot read, which then explain nothing.
func decodeToken(row driver.Row) (t token) {
	text := func(key string) string {
		s, _ := row.Fields[key].(string)
		return s
	}
	t.value, t.facts = text(KeyToken), text(KeyFacts)
	t.count, _ = stamp.Integer(row.Fields[KeyCount])
	if json.Unmarshal([]byte(text(KeyBegun)), &t.begun) != nil || t.begun.Version != hintsVersion {
		return token{value: t.value, facts: t.facts, count: t.count}
	}
	t.epoch = text(KeyEpoch)
	if json.Unmarshal([]byte(text(KeyChanges)), &t.log) != nil {
		t.log = nil
	}
	return t
}

// unfinished reports whether a writer has begun and has not set its token.
func (t token) unfinished() bool { return t.begun.Token != "" && t.begun.Token != t.value }

// since returns the rows that may have changed since old was read. It reports
// false if the hints do not explain the difference.
func (t token) since(old token) (rows []string, explained bool) {
	if t.value == "" || t.epoch != old.epoch || t.facts != old.facts {
		return nil, false
	}
	if t.unfinished() {
		rows = slices.Clone(t.begun.Rows)
	}
	if t.value == old.value {
		return rows, true
	}
	seen := slices.IndexFunc(t.log, func(c change) bool { return c.Token == old.value })
	if t.epoch == "" || seen < 0 || t.log[len(t.log)-1].Token != t.value {
		return nil, false
	}
	for _, c := range t.log[seen+1:] {
		rows = append(rows, c.Rows...)
	}
	slices.Sort(rows)
	return slices.Compact(rows), true
}

// logWith returns the log once c has finished. Its first entry only marks a place.
func (t token) logWith(c change, fits func(string) bool) []change {
	log := t.log
	if len(log) == 0 || log[len(log)-1].Token != t.value {
		log = []change{{Version: hintsVersion, Token: t.value}}
	}
	log = append(log, c)
	first := len(log) - 1
	named := 0
	for ; first > 0 && named+max(len(log[first].Rows), 1) <= maxLogged; first-- {
		named += max(len(log[first].Rows), 1)
	}
	log[first].Rows = nil
	for first < len(log)-1 && !fits(asJSON(log[first:])) {
		first++
		log[first].Rows = nil
	}
	return log[first:]
}

func newToken() string { return "t" + uuid.New() }

func asJSON[T change | []change](v T) string {
	data, _ := json.Marshal(v) // strings and integers always marshal
	return string(data)
}

// fits reports whether the backend has room for a hint in the token row.
func (d *Directory) fits(hint string) bool {
	check := d.rows.Info.Check
	return check == nil || check(driver.Row{ID: TokenID, Fields: map[string]any{KeyChanges: hint}}) == nil
}

// announce runs write, which changes the identities in rows. It names them in the
// token row first, so that readers keep checking them if it is cut short. puts
// are those of rows that it stores whole, and so may add.
func (d *Directory) announce(ctx context.Context, rows, puts []string, write func() error) (err error) {
	if err := d.rows.Prepare(ctx, Schema); err != nil {
		return err
	}
	mine := change{hintsVersion, newToken(), rows}
	t, alone, err := d.begin(ctx, mine)
	if err != nil {
		return err
	}
	// Replicas may not merge patches in one order, so there the hints explain nothing.
	alone = alone && !d.lags()
	defer func() {
		if err != nil { // another writer may have replaced the note of this change
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastWord)
			defer cancel()
			_ = d.patchToken(ctx, map[string]any{KeyToken: newToken(), KeyEpoch: newToken()}) // err says that it failed
		}
	}()
	// The count was read first, so it has none of those that are absent now.
	added, err := d.absent(ctx, puts)
	if err != nil {
		return err
	}
	if err := write(); err != nil {
		return err
	}
	end := map[string]any{KeyToken: mine.Token, KeyChanges: asJSON(t.logWith(mine, d.fits))}
	if added > 0 {
		end[KeyCount] = t.count + added
	}
	if !alone {
		end[KeyEpoch] = newToken()
		return d.patchToken(ctx, end)
	}
	if err := d.patchToken(ctx, end); err != nil {
		return err
	}
	t, err = d.readToken(ctx)
	if err != nil || t.begun.Token == mine.Token && t.epoch != "" {
		return err
	}
	return d.patchToken(ctx, map[string]any{KeyEpoch: newToken()})
}

// begin names a change in the token row, and returns the row as it then is.
// alone reports that no other writer has been seen.
func (d *Directory) begin(ctx context.Context, mine change) (t token, alone bool, err error) {
	t, err = d.readToken(ctx)
	if err != nil {
		return t, false, err
	}
	if t.value == "" {
		row := TokenRow()
		row.Fields[KeyBegun] = asJSON(mine)
		return t, false, d.putToken(ctx, row)
	}
	start := map[string]any{KeyBegun: asJSON(mine)}
	if t.unfinished() || t.epoch == "" {
		// This replaces the only note of an unfinished change, so all must be read again.
		start[KeyEpoch] = newToken()
		return t, false, d.patchToken(ctx, start)
	}
	if err := d.patchToken(ctx, start); err != nil {
		return t, false, err
	}
	t, err = d.readToken(ctx)
	return t, t.begun.Token == mine.Token && t.epoch != "", err
}

func (d *Directory) putToken(ctx context.Context, row driver.Row) error {
	err := d.rows.Put(ctx, []driver.Row{row})
	if err == nil {
		d.Expect()
	}
	return err
}

func (d *Directory) patchToken(ctx context.Context, fields map[string]any) error {
	return d.rows.Patch(ctx, []driver.Row{{ID: TokenID, Fields: fields}})
}
