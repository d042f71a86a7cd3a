package identity

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/examples/newbackend"
	"github.com/memgate/memgate/internal/backend"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/trust"
)

type levels = map[string]trust.Level

// database is an identity collection in memory that counts its scans, and can fail its reads.
type database struct {
	newbackend.Database
	scans   int
	failure error
}

type collection struct {
	driver.Collection
	db *database
}

func (db *database) Open(ctx context.Context, name string) (driver.Collection, driver.Info, error) {
	c, info, err := db.Database.Open(ctx, name)
	return collection{c, db}, info, err
}

func (c collection) Scan(ctx context.Context, q driver.Query) (driver.Page, error) {
	c.db.scans++
	return c.Collection.Scan(ctx, q)
}

func (c collection) Get(ctx context.Context, q driver.Query) ([]driver.Row, error) {
	if c.db.failure != nil {
		return nil, c.db.failure
	}
	return c.Collection.Get(ctx, q)
}

// alwaysStale makes a directory check the token on every call.
const alwaysStale = -time.Hour

// open returns a directory as another process would have it.
func (db *database) open(t *testing.T, refresh time.Duration, keys stamp.Keyring) *Directory {
	t.Helper()
	rows, err := backend.Open(t.Context(), db, "identities")
	must.Succeed(t, err)
	believe := func(c Claim) trust.Level {
		if !c.Intact {
			return trust.Untrusted
		}
		return c.Tier
	}
	send := func(_ context.Context, _ []driver.Swap, write func() error) error { return write() }
	d := New(rows, keys, refresh, Policy{Tier: believe, OfTwo: trust.Level.Min, Facts: func([]stamp.Fact) error { return nil }}, send)
	t.Cleanup(d.Close)
	return d
}

func wantTiers(t *testing.T, d *Directory, want levels) {
	t.Helper()
	tiers, err := d.Tiers(t.Context())
	must.Succeed(t, err)
	if !maps.Equal(tiers.All(), want) {
		t.Errorf("the tiers are %v, want %v", tiers.All(), want)
	}
}

func keyring(letters ...string) stamp.Keyring {
	var keys [][]byte
	for _, letter := range letters {
		keys = append(keys, bytes.Repeat([]byte(letter), 32))
	}
	return stamp.NewKeyring(keys)
}

func TestATierHoldsAtOnceInTheDirectoryThatSetIt(t *testing.T) {
	d := new(database).open(t, time.Hour, nil)
	wantTiers(t, d, nil)
	must.Succeed(t, d.Set(t.Context(), levels{"eve": trust.Untrusted}))
	wantTiers(t, d, levels{"eve": trust.Untrusted})
}

func TestAReaderFollowsSmallChangesWithoutAScan(t *testing.T) {
	db := &database{}
	writer, reader := db.open(t, time.Hour, nil), db.open(t, alwaysStale, nil)
	must.Succeed(t, writer.Set(t.Context(), levels{"ann": trust.Owner, "eve": trust.Owner}))
	wantTiers(t, reader, levels{"ann": trust.Owner, "eve": trust.Owner})

	db.scans = 0
	must.Succeed(t, writer.Set(t.Context(), levels{"eve": trust.Untrusted}))
	must.Succeed(t, writer.Set(t.Context(), levels{"bob": trust.Self}))
	want := levels{"ann": trust.Owner, "bob": trust.Self, "eve": trust.Untrusted}
	wantTiers(t, reader, want)
	if db.scans != 0 {
		t.Errorf("two changes took %d scans", db.scans)
	}

	for i := range maxLogged + 1 { // more than the hints can name
		want[strconv.Itoa(i)] = trust.External
		must.Succeed(t, writer.Set(t.Context(), levels{strconv.Itoa(i): trust.External}))
	}
	wantTiers(t, reader, want)
}

func TestAFailedRefreshGivesNoOlderTiers(t *testing.T) {
	db := &database{}
	d := db.open(t, alwaysStale, nil)
	must.Succeed(t, d.Set(t.Context(), levels{"ann": trust.Owner}))
	wantTiers(t, d, levels{"ann": trust.Owner})
	db.failure = errors.New("the server is down")
	tiers, err := d.Tiers(t.Context())
	if tiers != nil || !errors.Is(err, db.failure) {
		t.Errorf("got %v and %v", tiers, err)
	}
}

func TestAddKeepsTheTiersThatExist(t *testing.T) {
	d := new(database).open(t, alwaysStale, nil)
	must.Succeed(t, d.Set(t.Context(), levels{"eve": trust.Untrusted}))
	added, err := d.Add(t.Context(), []Claim{
		{Author: "eve", Tier: trust.Owner}, {Author: "bob", Tier: trust.External}, {Author: "bob", Tier: trust.Owner},
	})
	must.Succeed(t, err)
	if added != 1 {
		t.Errorf("it added %d, want 1", added)
	}
	wantTiers(t, d, levels{"eve": trust.Untrusted, "bob": trust.External})
}

func TestReadersSeeThatAnIdentityWasRemoved(t *testing.T) {
	db := &database{}
	writer, reader := db.open(t, time.Hour, nil), db.open(t, alwaysStale, nil)
	must.Succeed(t, writer.Set(t.Context(), levels{"ann": trust.Owner, "eve": trust.Owner}))
	wantTiers(t, reader, levels{"ann": trust.Owner, "eve": trust.Owner})
	_, restoreErr := writer.Restore(t.Context(), []driver.Swap{{Row: driver.Row{ID: RowID("eve")}, Delete: true}})
	must.Succeed(t, restoreErr)
	wantTiers(t, reader, levels{"ann": trust.Owner})
}

func TestResealMovesIdentitiesToTheFirstKey(t *testing.T) {
	db := &database{}
	must.Succeed(t, db.open(t, time.Hour, keyring("o")).Set(t.Context(), levels{"ann": trust.Owner, "bob": trust.Owner}))
	changed, broken, err := db.open(t, time.Hour, keyring("n", "o")).Reseal(t.Context(), func(c Claim) bool { return c.Author == "ann" })
	must.Succeed(t, err)
	if changed != 1 || len(broken) > 0 {
		t.Errorf("it changed %d and broke %q", changed, broken)
	}
	wantTiers(t, db.open(t, time.Hour, keyring("n")), levels{"ann": trust.Owner, "bob": trust.Untrusted})
}

func TestAnEditedRowIsNotIntact(t *testing.T) {
	keys := keyring("k")
	for name, edit := range map[string]func(*driver.Row){
		"tier":    func(r *driver.Row) { r.Fields[KeyTier] = "system" },
		"author":  func(r *driver.Row) { r.ID, r.Fields[KeyAuthor] = RowID("eve"), "eve" },
		"id":      func(r *driver.Row) { r.ID = RowID("eve") },
		"version": func(r *driver.Row) { r.Fields[stamp.KeyVersion] = int64(2) },
		"digest":  func(r *driver.Row) { delete(r.Fields, stamp.KeyDigest) },
	} {
		row := Row("ann", trust.Owner, keys.Current())
		if !decode(row, keys).Intact {
			t.Fatal("a row is not intact as it was made")
		}
		edit(&row)
		if decode(row, keys).Intact {
			t.Errorf("a row with another %s is intact", name)
		}
	}
}

func TestTheHintsExplainAChangeOnlyIfTheyAreWhole(t *testing.T) {
	log := []change{{Token: "1"}, {Token: "2", Rows: []string{"b"}}, {Token: "3", Rows: []string{"a", "b"}}}
	old := token{value: "1", epoch: "e"}
	for name, c := range map[string]struct {
		now       token
		rows      []string
		explained bool
	}{
		"no change":            {old, nil, true},
		"two changes":          {token{value: "3", epoch: "e", log: log}, []string{"a", "b"}, true},
		"an unfinished change": {token{value: "1", epoch: "e", begun: change{Token: "2", Rows: []string{"b"}}}, []string{"b"}, true},
		"a new epoch":          {token{value: "3", epoch: "f", log: log}, nil, false},
		"a log that is late":   {token{value: "3", epoch: "e", log: log[1:]}, nil, false},
		"a log that is behind": {token{value: "4", epoch: "e", log: log}, nil, false},
		"a missing row":        {token{}, nil, false},
	} {
		rows, explained := c.now.since(old)
		if !slices.Equal(rows, c.rows) || explained != c.explained {
			t.Errorf("%s: got %q and %v, want %q and %v", name, rows, explained, c.rows, c.explained)
		}
	}
}

func TestChangingTiersLeavesEarlierCopiesAlone(t *testing.T) {
	before := NewTiers(levels{"ann": trust.Owner, "eve": trust.Owner})
	after := before.with(levels{"eve": trust.Untrusted, "bob": trust.Owner})
	if before.Of("eve") != trust.Owner || before.Of("bob") != trust.Unclassified || after.Of("eve") != trust.Untrusted {
		t.Errorf("before the change the tiers are %v, and after it %v", before.All(), after.All())
	}
	isOwner := func(l trust.Level) bool { return l == trust.Owner }
	owners := slices.Sorted(after.Authors(isOwner))
	if !slices.Equal(owners, []string{"ann", "bob"}) || after.Count(isOwner) != 2 {
		t.Errorf("the owners are %q, and their count is %d", owners, after.Count(isOwner))
	}
}
