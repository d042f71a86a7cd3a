package sqlite_test

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/backend"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/sqlite"
)

// wantFirst stores texts by id, and checks which one each query puts first. No id means no hit.
func wantFirst(t *testing.T, texts, queries map[string]string) {
	t.Helper()
	s := open(t, ":memory:")
	for id, text := range texts {
		put(t, s, memgate.Record{ID: id, Text: text})
	}
	for query, want := range queries {
		if got := found(t, s, memgate.Query{Text: query}); append(got, "")[0] != want {
			t.Errorf("%q found %q, want %q first", query, got, want)
		}
	}
}

func TestAWordIsFoundInsideTextWithoutSpaces(t *testing.T) {
	wantFirst(t, map[string]string{
		"invoice": "发票每个月底寄到公司。", "queue": "消息都放在Kafka里面。", "cat": "我的猫很可爱", "reversed": "票发",
		"server": "明日サーバーを再起動します。", "meeting": "회의는 월요일에 열립니다", "home": "집은 멀어요",
		"rice": "ฉันชอบกินข้าวผัด", "news": "วันนี้มีข่าวดี",
	}, map[string]string{
		"发票": "invoice", "发票什么时候寄？": "invoice", "kafka": "queue", "猫": "cat", "猫呢": "cat", "飞机": "",
		"サーバー": "server", "再起動": "server", "회의": "meeting", "회의가": "meeting", "집에": "home",
		"ข้าว": "rice", "ข่าว": "news",
	})
}

func TestVowelMarksTellWordsApart(t *testing.T) {
	wantFirst(t, map[string]string{"work": "आज दफ़्तर में बहुत काम है", "less": "चीनी कम", "tooth": "பல்", "milk": "பால் வேண்டும்"},
		map[string]string{"काम": "work", "कम": "less", "कीम": "", "பால்": "milk"})
}

func TestComposedAndDecomposedTextAreAlike(t *testing.T) {
	wantFirst(t, map[string]string{"soup": "pho\u031b\u0309", "city": "Hu\u1ebf", "gas": "\u30ab\u3099\u30b9", "one": "\ud55c"},
		map[string]string{"ph\u1edf": "soup", "Hue\u0302\u0301": "city", "HUE": "city", "\u30ac\u30b9": "gas", "\u30ab\u30b9": "", "\u1112\u1161\u11ab": "one"})
}

func TestAnExactIdentifierComesFirst(t *testing.T) {
	long := strings.Repeat(" and then some more", 50)
	wantFirst(t, map[string]string{
		"release": "We shipped 3.7.2." + long, "shuffled": "3.2.7 7.2 3.7", "longer": "3.7.2.1", "tag": "v5.0.9" + long, "digits": "9.0.5",
		"service": "auth-proxy" + long, "words": "proxy auth, auth proxy", "successor": "auth-proxy-v2",
		"path": "deploy/mail-relay/main.go" + long, "relay": "relay mail",
		"cpp": "Written in C++." + long, "sharp": "Written in C#." + long, "c": "C C C",
	}, map[string]string{
		"3.7.2": "release", "5.0.9": "tag", "auth-proxy": "service", "who runs auth-proxy?": "service",
		"mail-relay": "path", "c++": "cpp", "C#": "sharp", "C": "c",
	})
}

func TestScoresSuitAnOrdinaryThreshold(t *testing.T) {
	s := open(t, ":memory:")
	for _, text := range []string{"Parcels ship on Monday.", "The office shuts at six.", "Parcels are heavy."} {
		put(t, s, memgate.Record{Text: text})
		for query, least := range map[string]float64{"parcels ship on Monday": 0.5, "parcel": 0.5, "when do the parcels usually ship?": 0.2} {
			hits, err := s.Search(t.Context(), memgate.Query{Text: query})
			if err != nil || len(hits) == 0 || float64(hits[0].Score) < least || hits[0].Score >= 1 {
				t.Errorf("%q found %+v, %v; want a score from %v to 1", query, hits, err, least)
			}
		}
	}
}

func collection(tb testing.TB, path, name string) *backend.Collection {
	tb.Helper()
	c, err := backend.Open(tb.Context(), sqlite.New(path), name)
	must.Succeed(tb, err)
	tb.Cleanup(func() { must.Succeed(tb, c.Close()) })
	return c
}

func row(id, author, text string) driver.Row {
	return driver.Row{ID: id, Fields: map[string]any{"text": text, "author": author}}
}

func rank(tb testing.TB, c *backend.Collection, q driver.Query, corpus filter.Expr) []driver.Row {
	tb.Helper()
	page, err := c.Rank(tb.Context(), q, corpus)
	must.Succeed(tb, err)
	return page.Rows
}

func TestRowsOutsideTheCorpusChangeNoScore(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	sentence := func() (s string) {
		for range rng.IntN(5) {
			s += []string{"red ", "green ", "blue ", "red-green ", "红色 "}[rng.IntN(5)]
		}
		return s
	}
	path := filepath.Join(t.TempDir(), "memory.db")
	clean, flooded, other := collection(t, ":memory:", "a"), collection(t, path, "a"), collection(t, path, "b")
	authors := []string{"ann", "bob"}
	for i := range 1000 {
		authors = append(authors, fmt.Sprint(i))
	}
	corpus := filter.And(filter.In("author", authors...), filter.Missing("unused"))
	compared := 0
	for range 40 {
		id := fmt.Sprint(rng.IntN(20))
		ours := []driver.Row{row(id, authors[rng.IntN(2)], sentence())}
		must.Succeed(t, clean.Put(t.Context(), ours))
		must.Succeed(t, flooded.Put(t.Context(), append(ours, row(fmt.Sprint("x", rng.IntN(20)), "eve", sentence()))))
		must.Succeed(t, flooded.Delete(t.Context(), []string{fmt.Sprint("x", rng.IntN(20))}))
		must.Succeed(t, other.Put(t.Context(), []driver.Row{row(id, "ann", sentence())}))

		q := driver.Query{Text: sentence(), Limit: 20}
		want := rank(t, clean, q, filter.Expr{})
		q.Filter, q.Limit = filter.Eq("author", "ann"), 3
		anns := rank(t, clean, driver.Query{Text: q.Text, Limit: 20, Filter: q.Filter}, q.Filter)
		want = slices.DeleteFunc(want, func(r driver.Row) bool {
			return !slices.ContainsFunc(anns, func(a driver.Row) bool { return a.ID == r.ID })
		})
		want = want[:min(len(want), q.Limit)]
		if got := rank(t, flooded, q, corpus); !reflect.DeepEqual(got, want) {
			t.Fatalf("%q ranked %v, want %v", q.Text, got, want)
		}
		compared += len(want)
	}
	if compared < 40 {
		t.Errorf("only %d hits were compared", compared)
	}
}

func TestRankGivesOnlyIDsAndBreaksTiesByThem(t *testing.T) {
	c := collection(t, ":memory:", "a")
	for _, id := range strings.Fields("g c h f a e d b i") {
		r := row(id, "ann", "same")
		r.Vector = []float32{1, 0}
		must.Succeed(t, c.Put(t.Context(), []driver.Row{r}))
	}
	for _, q := range []driver.Query{{Text: "same", Limit: 2}, {Vector: []float32{1, 0}, Limit: 2}} {
		got := rank(t, c, q, filter.Expr{})
		if len(got) != 2 || got[0].Measure <= 0 ||
			!reflect.DeepEqual(got, []driver.Row{{ID: "a", Measure: got[0].Measure}, {ID: "b", Measure: got[0].Measure}}) {
			t.Errorf("%+v ranked %v", q, got)
		}
	}
}
