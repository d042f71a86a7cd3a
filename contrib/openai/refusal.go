package openai

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
)

// A refusal is the endpoint's answer with its reason, which the client leaves out of its own error.
type refusal struct {
	status int
	reason string
	cause  error
}

func newRefusal(response *http.Response, cause error) *refusal {
	body, _ := io.ReadAll(response.Body) // the client has buffered it
	var said struct{ Error struct{ Message string } }
	_ = json.Unmarshal(body, &said) // other endpoints have other forms, which are passed on whole
	reason := cmp.Or(said.Error.Message, string(body))
	if r := response.Request; r != nil {
		for _, key := range []string{strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "), r.Header.Get("Api-Key")} {
			if key != "" {
				reason = strings.ReplaceAll(reason, key, "[secret]")
			}
		}
	}
	return &refusal{response.StatusCode, strings.Join(strings.Fields(reason), " "), cause}
}

func (r *refusal) Error() string {
	return fmt.Sprintf("the endpoint answered %d %s: %.500s", r.status, http.StatusText(r.status), r.reason)
}

func (r *refusal) Unwrap() error { return r.cause }

// blamesInput reports whether fewer or other texts might be taken.
func (r *refusal) blamesInput() bool {
	if r.status == http.StatusInternalServerError { // which is llama.cpp's answer to a long text
		return strings.Contains(r.reason, "too large to process")
	}
	return r.status == http.StatusBadRequest || r.status == http.StatusRequestEntityTooLarge || r.status == http.StatusUnprocessableEntity
}
