package chromadb

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
)

// A Sender makes one request to a path under /api/v2, and returns the reply's
// body. request is sent as JSON, unless it is nil. A refusal is a [*Refusal].
type Sender func(ctx context.Context, method, path string, request any) ([]byte, error)

// call makes one request. chroma-go returns a reply that was cut short as an
// empty one, so every reply is decoded, even where it says nothing.
func (c *collection) call(ctx context.Context, method, path string, request, reply any) error {
	data, err := c.db.Send(ctx, method, path, request)
	if err != nil {
		return typed(err)
	}
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.UseNumber()
	if err := dec.Decode(reply); err != nil {
		return fmt.Errorf("unreadable reply: %w", err)
	}
	return nil
}

// post makes one request about the collection's rows.
func (c *collection) post(ctx context.Context, d *description, op string, request, reply any) error {
	call := func() error { return c.call(ctx, http.MethodPost, c.base+"/"+d.ID+"/"+op, request, reply) }
	switch {
	case !c.db.Cloud:
		return call()
	case op == "get" || op == "query":
		return inTurn(ctx, c.reads, call)
	}
	return inTurn(ctx, c.writes, call)
}

// maxReply bounds the memory that a server can make one reply take.
const maxReply = 200 << 20

// HTTP returns the Sender for the server at base, which has no /api/v2. key may be empty.
func HTTP(client http.Client, base, key string) Sender {
	// Go would pass X-Chroma-Token on to any host that a redirect names.
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return func(ctx context.Context, method, path string, request any) (data []byte, err error) {
		if request != nil {
			data, err = json.Marshal(request)
			if err != nil {
				return nil, err
			}
		}
		r, err := http.NewRequestWithContext(ctx, method, base+"/api/v2/"+path, bytes.NewReader(data))
		if err != nil {
			return nil, err
		}
		r.Header.Set("Content-Type", "application/json")
		if key != "" { // Cloud reads the first, and most proxies the second
			r.Header.Set("X-Chroma-Token", key)
			r.Header.Set("Authorization", "Bearer "+key)
		}
		reply, err := client.Do(r)
		if err != nil {
			return nil, err
		}
		defer func() { _ = reply.Body.Close() }()
		data, err = io.ReadAll(http.MaxBytesReader(nil, reply.Body, maxReply))
		if err != nil {
			return nil, fmt.Errorf("unreadable reply: %w", err)
		}
		if reply.StatusCode >= http.StatusMultipleChoices {
			return nil, refused(reply.StatusCode, data, key)
		}
		return data, nil
	}
}

// refused reads an error's body, in which a server may repeat the key.
func refused(status int, body []byte, key string) *Refusal {
	var said struct{ Error, Message string }
	_ = json.Unmarshal(body, &said) // a proxy's is not JSON
	text := cmp.Or(said.Message, string(body))
	if key != "" {
		text = strings.ReplaceAll(text, key, "[secret]")
	}
	err := fmt.Errorf("the server answered %d %s: %.500s", status, http.StatusText(status), strings.TrimSpace(text))
	return &Refusal{Status: status, Kind: said.Error, Message: said.Message, Err: err}
}
