// Package frames reads an MCP client's messages from a stream, one a line. The MCP
// SDK ends the session at a frame that is too long or malformed, so this package
// answers those itself.
package frames

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	maxFrameBytes    = sdk.DefaultMaxLineLength
	maxEnvelopeBytes = 4 << 10
)

// A stream stands between the SDK and a client, and passes on the sound frames.
type stream struct {
	in     *bufio.Reader
	unread []byte // of the frame that the SDK is reading

	writing sync.Mutex // the SDK writes each frame in one call
	out     io.Writer
}

// NewTransport returns a transport over a client's input and output.
func NewTransport(in io.Reader, out io.Writer) sdk.Transport {
	f := &stream{in: bufio.NewReaderSize(in, 64<<10), out: out}
	return &sdk.IOTransport{Reader: f, Writer: f, MaxLineLength: -1} // the stream enforces the limit
}

func (f *stream) Close() error { return nil }

func (f *stream) Write(p []byte) (int, error) {
	f.writing.Lock()
	defer f.writing.Unlock()
	return f.out.Write(p)
}

func (f *stream) Read(p []byte) (n int, err error) {
	for len(f.unread) == 0 {
		f.unread, err = f.next()
		if err != nil {
			return 0, err
		}
	}
	n = copy(p, f.unread)
	f.unread = f.unread[n:]
	return n, nil
}

// next reads a line, and returns nothing if it is blank or was refused.
func (f *stream) next() ([]byte, error) {
	var frame []byte
	var head envelope
	size := 0
	for more := true; more; {
		part, err := f.in.ReadSlice('\n')
		more = errors.Is(err, bufio.ErrBufferFull)
		size += len(part)
		if err != nil && !more && (size == 0 || !errors.Is(err, io.EOF)) {
			return nil, err
		}
		head.scan(part)
		if size > maxFrameBytes {
			frame = nil
		} else {
			frame = append(frame, part...)
		}
	}
	frame = bytes.TrimSpace(frame)
	switch {
	case size > maxFrameBytes:
		return nil, f.refuse(head, jsonrpc.CodeInvalidRequest, "the message is past the limit of 16 MiB: send a long text in parts of up to 1 MiB")
	case len(frame) == 0:
		return nil, nil
	case !json.Valid(frame):
		return nil, f.refuse(head, jsonrpc.CodeParseError, "the line is not JSON: send each message as one line")
	case frame[0] != '[': // a batch is the SDK's to judge, by the protocol's version
		if _, err := jsonrpc.DecodeMessage(frame); err != nil {
			return nil, f.refuse(head, jsonrpc.CodeInvalidRequest, "the line is not a JSON-RPC 2.0 message")
		}
	}
	return append(frame, '\n'), nil
}

func (f *stream) refuse(head envelope, code int64, message string) error {
	id, notification := head.id()
	if notification {
		return nil // JSON-RPC forbids an answer
	}
	return json.NewEncoder(f).Encode(map[string]any{"jsonrpc": "2.0", "id": id, "error": &jsonrpc.Error{Code: code, Message: message}})
}

// An envelope is the top level of a frame, with its objects and arrays emptied.
// Some clients put the id after the parameters, so the frame's start is not enough.
type envelope struct {
	kept            []byte
	depth           int
	quoted, escaped bool
}

func (e *envelope) scan(part []byte) {
	for _, c := range part {
		before := e.depth
		switch {
		case e.escaped:
			e.escaped = false
		case e.quoted:
			e.quoted = c != '"'
			e.escaped = c == '\\'
		case c == '"':
			e.quoted = true
		case c == '{' || c == '[':
			e.depth++
		case c == '}' || c == ']':
			e.depth--
		}
		if min(before, e.depth) <= 1 && len(e.kept) < maxEnvelopeBytes {
			e.kept = append(e.kept, c)
		}
	}
}

// id returns the frame's id, or nil if it has none that can be read.
func (e *envelope) id() (id any, notification bool) {
	var top struct {
		ID     any
		Method string
	}
	dec := json.NewDecoder(bytes.NewReader(e.kept))
	dec.UseNumber()
	whole := dec.Decode(&top) == nil
	switch top.ID.(type) {
	case string, json.Number:
		return top.ID, false
	}
	return nil, whole && top.ID == nil && top.Method != ""
}
