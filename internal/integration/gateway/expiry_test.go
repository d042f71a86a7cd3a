package gateway

import (
	"testing"
	"time"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/internal/keyfile"
	"github.com/memgate/memgate/internal/must"
)

func TestWhatAKeyWithAMaxAgeWritesExpires(t *testing.T) {
	brief := bot
	brief.Name, brief.Hash, brief.MaxAge = "brief", keyfile.Hash("brief"), keyfile.Duration(time.Hour)
	r := newRig(t, "sqlite", brief)
	c := r.start()
	c.does("add", `{"ids":["updated","upserted"],"embeddings":[[1],[1]],"documents":["a","a"]}`)
	c = c.as("brief")
	c.does("upsert", `{"ids":["new","upserted"],"embeddings":[[1],[1]],"documents":["a","a"]}`)
	c.does("update", `{"ids":["updated"],"metadatas":[{"seen":true}]}`)
	for id, expires := range map[string]bool{"new": true, "upserted": true, "updated": false} {
		hits, err := r.operator.Get(t.Context(), memgate.Selection{}, id)
		must.Succeed(t, err)
		if len(hits) != 1 || hits[0].Expires.IsZero() == expires || time.Until(hits[0].Expires) > time.Hour {
			t.Errorf("%s is %+v", id, hits)
		}
	}
}
