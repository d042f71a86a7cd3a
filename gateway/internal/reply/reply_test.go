package reply

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/memgate/memgate"
)

func TestAClientNeverSeesTheBackendsWords(t *testing.T) {
	secret := errors.New("password hunter2 was refused")
	for _, c := range []struct {
		err    error
		status int
		name   string
		logged bool
	}{
		{secret, http.StatusServiceUnavailable, "InternalError", true},
		{fmt.Errorf("%w: %w", memgate.ErrUnavailable, secret), http.StatusServiceUnavailable, "InternalError", true},
		{fmt.Errorf("%w: %w", secret, context.DeadlineExceeded), http.StatusServiceUnavailable, "InternalError", false},
		{Invalid("see the log").Because(secret), http.StatusBadRequest, "InvalidArgumentError", true},
		{fmt.Errorf("%w: %w", secret, TooMany("slow down")), http.StatusTooManyRequests, "RateLimitError", false},
		{memgate.ErrInvalid, http.StatusBadRequest, "InvalidArgumentError", false},
		{memgate.ErrProtected, http.StatusForbidden, "AuthorizationError", false},
	} {
		redacted := Redact(c.err)
		w := httptest.NewRecorder()
		redacted.Send(w)
		body := w.Body.String()
		if w.Code != c.status || !strings.HasPrefix(body, `{"error":"`+c.name+`"`) || strings.Contains(body, "hunter2") {
			t.Errorf("%v was sent as %d %s", c.err, w.Code, body)
		}
		if errors.Is(redacted.Cause, secret) != c.logged {
			t.Errorf("%v has the cause %v", c.err, redacted.Cause)
		}
	}
}

func TestASizeCountsWhatJSONEscapes(t *testing.T) {
	text := strings.Repeat("<\x01a", 1000)
	w := httptest.NewRecorder()
	OK(w, []string{text, text})
	if size := Size(memgate.Hit{Text: text, Metadata: map[string]any{"list": []any{text}}}); size < w.Body.Len() || size > w.Body.Len()+2*RecordBytes {
		t.Errorf("the size is %d, and the reply has %d bytes", size, w.Body.Len())
	}
}
