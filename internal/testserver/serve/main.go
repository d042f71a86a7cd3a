// Command serve starts the servers, runs a command with their URLs in its
// environment, and stops them.
//
// A backend that has a MEMGATE_<BACKEND>_URL is left alone. Otherwise it gets a container
// of MEMGATE_<BACKEND>_IMAGE, or else a process of MEMGATE_<BACKEND>_BIN, or else nothing.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"github.com/memgate/memgate/internal/testserver"
)

var official = flag.Bool("official", false, "use the official image of each backend that has no MEMGATE_<BACKEND>_IMAGE")

func main() {
	flag.Parse()
	if err := run(flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "serve:", err)
		os.Exit(1)
	}
}

func run(command []string) error {
	if len(command) == 0 {
		return fmt.Errorf("usage: %s [-official] COMMAND", os.Args[0])
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	dir, err := os.MkdirTemp("", "memgate-servers")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()

	s := &servers{dir: dir}
	defer s.stop()
	for _, backend := range testserver.Servers {
		if err := s.start(ctx, backend); err != nil {
			return err
		}
	}
	cmd := exec.CommandContext(ctx, command[0], command[1:]...) //nolint:gosec // running it is the point
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.Env = os.Stdin, os.Stdout, os.Stderr, append(os.Environ(), s.env...)
	return cmd.Run()
}

// servers is those that have been started.
type servers struct {
	dir   string   // for the files of those that are processes
	env   []string // tells the command where they are
	stops []func()
}

func (s *servers) set(backend, what, value string) {
	s.env = append(s.env, testserver.Variable(backend, what)+"="+value)
}

func (s *servers) start(ctx context.Context, backend string) error {
	image := os.Getenv(testserver.Variable(backend, "IMAGE"))
	if image == "" && *official {
		image = testserver.Kinds[backend].Image
	}
	switch {
	case testserver.Available(backend):
		return nil
	case image != "":
		return s.startContainer(ctx, backend, image)
	case testserver.Binary(backend) == "":
		return nil
	}
	nodes, err := testserver.Cluster(ctx, backend, s.dir, 1)
	if err != nil {
		return err
	}
	s.stops = append(s.stops, nodes[0].Kill)
	s.set(backend, "URL", nodes[0].URL)
	return nil
}

func (s *servers) stop() {
	for _, stop := range s.stops {
		stop()
	}
}
