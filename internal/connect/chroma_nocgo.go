//go:build !cgo

package connect

import "errors"

func dialChroma(Target, string) (*Conn, error) {
	return nil, errors.New("this build has no Chroma, because its client needs cgo: build again with CGO_ENABLED=1 and a C compiler")
}
