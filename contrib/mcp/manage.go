package mcp

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/agentmem"
	"github.com/memgate/memgate/internal/intent"
	"github.com/memgate/memgate/internal/value"
)

type (
	idInput struct {
		ID string `json:"id"`
	}
	listInput struct {
		Kind agentmem.Kind `json:"kind,omitempty" jsonschema:"long_term, short_term, knowledge or summary; by default all four"`
		inboxInput
	}
	updateInput struct {
		ID       string       `json:"id"`
		Text     string       `json:"text,omitempty" jsonschema:"the whole new text"`
		Metadata value.Object `json:"metadata,omitempty" jsonschema:"the keys to set; null removes one"`
	}
)

// getOne returns the record with this id, if from can read it.
func getOne(ctx context.Context, from memgate.TrustAwareStore, id string) ([]memgate.Hit, error) {
	hits, err := from.Get(ctx, memgate.Selection{}, id)
	if err == nil && len(hits) == 0 {
		err = fmt.Errorf("the memory %.64q is missing, or below this server's lowest tier", id)
	}
	return hits, err
}

func getMemory(ctx context.Context, c *memgate.Conversation, in idInput) (found, error) {
	return results(getOne(ctx, c, in.ID))
}

func listMemories(ctx context.Context, c *memgate.Conversation, in listInput) (found, error) {
	kinds := []agentmem.Kind{agentmem.LongTerm, agentmem.ShortTerm, agentmem.Knowledge, agentmem.Summary}
	if slices.Contains(kinds, in.Kind) {
		kinds = []agentmem.Kind{in.Kind}
	} else if in.Kind != "" {
		return found{}, fmt.Errorf("kind %.64q is not one of %v", in.Kind, kinds)
	}
	return latest(in.inboxInput, func(sel memgate.Selection, limit int) ([]memgate.Hit, error) {
		sel.Where = agentmem.OfKind(kinds...)
		return agentmem.New(c).Latest(ctx, sel, limit)
	})
}

func (s *server) updateMemory(ctx context.Context, c *memgate.Conversation, in updateInput) (written, error) {
	for key := range in.Metadata {
		if strings.EqualFold(key, agentmem.KindKey) || strings.EqualFold(key, agentmem.RecipientKey) {
			return written{}, fmt.Errorf("the metadata key %q is the server's own", key)
		}
	}
	if in.Text == "" {
		if len(in.Metadata) == 0 {
			return written{}, errors.New("give a text, or metadata")
		}
		return written{in.ID}, c.Update(ctx, in.ID, in.Metadata)
	}
	if strings.TrimSpace(in.Text) == "" {
		return written{}, errBlank
	}
	old, err := getOne(intent.Peeking(ctx), s.view, in.ID)
	if err != nil {
		return written{}, err
	}
	r := old[0].Record()
	r.Text = in.Text
	for key, v := range in.Metadata {
		if v == nil {
			delete(r.Metadata, key)
		} else {
			r.Metadata[key] = v
		}
	}
	_, err = c.Put(ctx, r)
	return written{in.ID}, err
}

func (s *server) forgetMemory(ctx context.Context, c *memgate.Conversation, in idInput) (written, error) {
	if _, err := getOne(intent.Peeking(ctx), s.view, in.ID); err != nil {
		return written{}, err
	}
	return written(in), c.Delete(ctx, in.ID)
}
