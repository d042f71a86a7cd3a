package mcp

import (
	"encoding/json"
	"strings"
)

const (
	// replyBytes is the room for a reply's texts and metadata. Hosts refuse about
	// 25,000 tokens, and a reply has its results twice.
	replyBytes = 30_000
	// leastShare keeps the results of a high limit worth reading.
	leastShare = 200
)

// shortened cuts the long results of a reply that is past replyBytes.
func shortened(reply found, err error) (found, error) {
	total := 0
	metadataBytes := make([]int, len(reply.Results))
	for i, r := range reply.Results {
		data, _ := json.Marshal(r.Metadata) // it was stored as JSON
		metadataBytes[i] = len(data)
		total += len(r.Text) + len(data)
	}
	if total <= replyBytes {
		return reply, err
	}
	share := max(replyBytes/len(reply.Results), leastShare)
	for i := range reply.Results {
		r := &reply.Results[i]
		if len(r.Text)+metadataBytes[i] <= share {
			continue
		}
		r.Cut = true
		room := share
		if metadataBytes[i] > share/2 {
			r.Metadata = nil
		} else {
			room -= metadataBytes[i]
		}
		r.Text = strings.ToValidUTF8(r.Text[:min(len(r.Text), room)], "")
	}
	return reply, err
}
