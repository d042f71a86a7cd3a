package ingest

import (
	"context"
	"fmt"
	"io"
	"os"
)

// WithSeekable calls f with a regular file that holds what is left of in, from
// its current offset. A pipe is first copied to a private temporary file.
func WithSeekable(ctx context.Context, in io.Reader, f func(*os.File) error) error {
	if file, ok := in.(*os.File); ok {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			return f(file)
		}
	}
	const advice = "copying the input to a temporary file: %w; nothing was written: name a regular file, or set TMPDIR to a directory with room"
	spool, err := os.CreateTemp("", "memgate-add-")
	if err != nil {
		return fmt.Errorf(advice, err)
	}
	// Without a name, it goes even if the process is killed. Windows keeps an open file's name.
	if os.Remove(spool.Name()) != nil {
		defer func() { _ = os.Remove(spool.Name()) }()
	}
	defer spool.Close()

	// A read of a pipe or a terminal does not end with the context.
	copied := make(chan error, 1)
	go func() {
		_, err := io.Copy(spool, struct{ io.Reader }{in})
		copied <- err
	}()
	select {
	case <-ctx.Done():
		return fmt.Errorf("%w; nothing was written", context.Cause(ctx))
	case err = <-copied:
	}
	if err == nil {
		_, err = spool.Seek(0, io.SeekStart)
	}
	if err != nil {
		return fmt.Errorf(advice, err)
	}
	return f(spool)
}
