package qdrant_test

import (
	"errors"
	"testing"

	pb "github.com/qdrant/go-client/qdrant"
	"google.golang.org/protobuf/proto"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/backend"
	"github.com/memgate/memgate/internal/harness"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/internal/testserver"
	"github.com/memgate/memgate/qdrant"
)

// rawCollection returns a new collection with an index on the stamp's time.
func rawCollection(t *testing.T, client *pb.Client) *backend.Collection {
	h := harness.Qdrant(client, qdrant.Options{}, nil)
	c, err := backend.Open(t.Context(), h.Driver, testserver.Scratch(t, h))
	must.Succeed(t, err)
	must.Succeed(t, c.Prepare(t.Context(), driver.Schema{Dimension: len(near), Fields: []driver.Field{{Name: stamp.KeyTime, Kind: driver.Int, Index: true}}}))
	return c
}

func swapPoint(t *testing.T, c *backend.Collection, was, fields map[string]any) error {
	_, err := c.Swap(t.Context(), []driver.Swap{{
		Row: driver.Row{ID: "1", Fields: fields, Vector: near}, Delete: fields == nil,
		Was: was, CompareKeys: []string{stamp.KeyDigest, stamp.KeyTime},
	}})
	return err
}

// The test sends the writes again, as a server before 1.19 does from its log.
func TestAnInsertThatLostDoesNotOutliveTheWinner(t *testing.T) {
	var log []proto.Message
	client := dial(t, after(func(m proto.Message) { log = append(log, m) }, nothing))
	c := rawCollection(t, client)
	winner := map[string]any{stamp.KeyDigest: "winner"}
	must.Succeed(t, swapPoint(t, c, nil, winner))
	log = nil
	if err := swapPoint(t, c, nil, map[string]any{stamp.KeyDigest: "loser"}); !errors.Is(err, driver.ErrChanged) {
		t.Fatalf("the second insert gave %v", err)
	}
	must.Succeed(t, swapPoint(t, c, winner, nil))

	for _, m := range log {
		var err error
		switch m := m.(type) {
		case *pb.UpsertPoints:
			_, err = client.Upsert(t.Context(), m)
		case *pb.UpdateBatchPoints:
			_, err = client.UpdateBatch(t.Context(), m)
		}
		must.Succeed(t, err)
	}
	if rows, err := c.Get(t.Context(), driver.Query{IDs: []string{"1"}}); err != nil || len(rows) > 0 {
		t.Errorf("after the replay, got %v, %v", rows, err)
	}
}

func TestAPointWithOddValuesCanBeReplacedAndDeleted(t *testing.T) {
	c := rawCollection(t, dial(t))
	for _, v := range []any{nil, "", "text", true, 1.0, 1.5, 1e300, int64(1<<60 + 1), []any{}, []any{nil}, map[string]any{}} {
		odd, plain := map[string]any{stamp.KeyDigest: v, stamp.KeyTime: v}, map[string]any{stamp.KeyDigest: "plain"}
		err := errors.Join(swapPoint(t, c, nil, odd), swapPoint(t, c, odd, plain), swapPoint(t, c, plain, odd), swapPoint(t, c, odd, nil))
		if err != nil {
			t.Fatalf("with %#v: %v", v, err)
		}
	}
}
