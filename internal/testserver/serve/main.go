// Command serve starts each server that has a MEMGATE_<BACKEND>_BIN and no
// MEMGATE_<BACKEND>_URL, runs a command with the URLs set, and stops them.
package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"

	"github.com/memgate/memgate/internal/testserver"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "serve:", err)
		os.Exit(1)
	}
}

func run(command []string) error {
	if len(command) == 0 {
		return fmt.Errorf("usage: %s COMMAND", os.Args[0])
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	dir, err := os.MkdirTemp("", "memgate-servers")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()

	cmd := exec.CommandContext(ctx, command[0], command[1:]...) //nolint:gosec // running it is the point
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.Env = os.Stdin, os.Stdout, os.Stderr, os.Environ()
	for _, backend := range testserver.Servers {
		variable := "MEMGATE_" + strings.ToUpper(backend) + "_URL"
		if testserver.Binary(backend) == "" || os.Getenv(variable) != "" {
			continue
		}
		nodes, err := testserver.Cluster(ctx, backend, dir, 1)
		if err != nil {
			return err
		}
		defer nodes[0].Kill()
		cmd.Env = append(cmd.Env, variable+"="+nodes[0].URL)
	}
	return cmd.Run()
}
