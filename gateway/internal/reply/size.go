package reply

import "github.com/memgate/memgate"

// About how many bytes these take in a reply.
const (
	NumberBytes = 12  // each number of a vector
	RecordBytes = 256 // each record, besides its content
)

// Size returns about how many bytes h takes in a reply.
func Size(h memgate.Hit) int {
	return len(h.ID) + ContentSize(h.Text, h.Metadata) + escapes(h.Text) + escapes(h.Metadata) + NumberBytes*len(h.Vector) + RecordBytes
}

// ContentSize returns about how many bytes a record's text and metadata take in JSON.
func ContentSize(text string, metadata map[string]any) int { return len(text) + valueSize(metadata) }

func valueSize(v any) int {
	size := 8
	switch v := v.(type) {
	case string:
		return len(v) + 3
	case []any:
		for _, item := range v {
			size += valueSize(item)
		}
	case map[string]any:
		for key, item := range v {
			size += len(key) + 3 + valueSize(item)
		}
	}
	return size
}

// escapes returns the bytes that JSON adds where it writes one as six.
func escapes(v any) (size int) {
	switch v := v.(type) {
	case string:
		for _, c := range []byte(v) {
			if c < ' ' && c != '\n' && c != '\r' && c != '\t' || c == '<' || c == '>' || c == '&' {
				size += 5
			}
		}
	case []any:
		for _, item := range v {
			size += escapes(item)
		}
	case map[string]any:
		for key, item := range v {
			size += escapes(key) + escapes(item)
		}
	}
	return size
}
