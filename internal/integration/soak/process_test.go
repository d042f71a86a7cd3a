package soak

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"

	"github.com/memgate/memgate/internal/connect"
)

// roleVariable holds the role of a child process, as JSON.
const roleVariable = "MEMGATE_SOAK_ROLE"

// A role is one process's part in a plan.
type role struct {
	plan
	Writes  bool
	N, Life int
}

func (r role) name() string {
	if r.Writes {
		return fmt.Sprintf("writer%d.%d", r.N, r.Life)
	}
	return fmt.Sprint("reader", r.N)
}

func (r role) random() *rand.Rand {
	var key [32]byte
	copy(key[:], fmt.Sprint(r.name(), "/", r.Seed))
	return rand.New(rand.NewChaCha8(key))
}

// A child is a running role. It reports progress in single bytes on its standard
// output, and stops when its standard input ends, so it cannot outlive the test.
type child struct {
	name     string
	cmd      *exec.Cmd
	input    io.Closer
	progress io.Reader
	stderr   bytes.Buffer
}

func start(ctx context.Context, r role) (*child, error) {
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	encoded, err := json.Marshal(r)
	if err != nil {
		return nil, err
	}
	c := &child{name: r.name(), cmd: exec.CommandContext(ctx, program)}
	// A data race must end the child, or the kill would hide it.
	c.cmd.Env = append(os.Environ(), roleVariable+"="+string(encoded), "GORACE=halt_on_error=1 atexit_sleep_ms=0")
	c.cmd.Stderr = &c.stderr
	c.input, err = c.cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	c.progress, err = c.cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	return c, c.cmd.Start()
}

// await returns once the child has reported n more times.
func (c *child) await(n int) error {
	if _, err := io.CopyN(io.Discard, c.progress, int64(n)); err != nil {
		return c.failed(errors.Join(err, c.cmd.Wait()))
	}
	return nil
}

// kill sends SIGKILL, and returns once the child is dead.
func (c *child) kill() error {
	err := c.cmd.Process.Kill()
	ended := c.cmd.Wait()
	if err != nil || c.cmd.ProcessState.Exited() {
		return c.failed(errors.Join(err, ended))
	}
	return nil
}

// stop lets the child finish.
func (c *child) stop() error {
	if err := errors.Join(c.input.Close(), c.cmd.Wait()); err != nil {
		return c.failed(err)
	}
	return nil
}

func (c *child) failed(err error) error { return fmt.Errorf("%s: %w\n%s", c.name, err, &c.stderr) }

// play is the main function of a child.
func play(encoded string) error {
	var r role
	if err := json.Unmarshal([]byte(encoded), &r); err != nil {
		return err
	}
	target, err := connect.Parse(r.URL)
	if err != nil {
		return err
	}
	conn, err := connect.Dial(target, "")
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin) // an error ends the input too
		stop()
	}()
	if r.Writes {
		err = write(ctx, r, conn.Driver)
	} else {
		err = read(ctx, r, conn.Driver)
	}
	return errors.Join(err, conn.Close())
}

func reportProgress() error {
	_, err := os.Stdout.WriteString(".")
	return err
}
