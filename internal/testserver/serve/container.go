package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"os"
	"strings"
	"time"

	dockercontainer "github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/network"
	"github.com/testcontainers/testcontainers-go"
	"github.com/testcontainers/testcontainers-go/wait"

	"github.com/memgate/memgate/internal/testserver"
)

const weaviateGRPCPort = "50051/tcp"

// startContainer runs a backend's image through testcontainers.
func (s *servers) startContainer(ctx context.Context, backend, image string) error {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Minute)
	defer cancel()
	// The servers have no authentication, so their ports are bound to loopback. Inside
	// a container, testcontainers would look for them at the bridge's address.
	if err := os.Setenv("TESTCONTAINERS_HOST_OVERRIDE", "127.0.0.1"); err != nil {
		return err
	}
	kind := testserver.Kinds[backend]
	env := map[string]string{}
	for _, pair := range kind.Env {
		key, v, _ := strings.Cut(pair, "=")
		env[key] = v
	}
	ports := []string{kind.Port, kind.ReadyPort}
	if backend == "weaviate" {
		ports = append(ports, weaviateGRPCPort)
	}
	var ready wait.Strategy = wait.ForHTTP(kind.ReadyPath).WithPort(kind.ReadyPort).WithStartupTimeout(3 * time.Minute)
	if kind.ReadyPath == "" {
		ready = wait.ForMappedPort(kind.ReadyPort)
	}
	c, err := testcontainers.Run(ctx, image,
		testcontainers.WithEnv(env),
		testcontainers.WithExposedPorts(ports...),
		testcontainers.WithHostConfigModifier(func(host *dockercontainer.HostConfig) {
			host.Tmpfs = map[string]string{"/scratch": "", "/var/lib/weaviate": ""} // so that no test waits for the disk
			host.PortBindings = network.PortMap{}
			for _, port := range ports {
				host.PortBindings[network.MustParsePort(port)] = []network.PortBinding{{HostIP: netip.MustParseAddr("127.0.0.1")}}
			}
		}),
		testcontainers.WithWaitStrategyAndDeadline(3*time.Minute, ready),
	)
	s.stops = append(s.stops, func() { _ = testcontainers.TerminateContainer(c, testcontainers.StopTimeout(0)) })
	if err != nil {
		return fmt.Errorf("the image %s did not start: %w", image, err)
	}
	if backend == "weaviate" {
		address, err := c.PortEndpoint(ctx, weaviateGRPCPort, "")
		if err != nil {
			return err
		}
		s.set(backend, "GRPC", address)
	}
	address, err := c.PortEndpoint(ctx, kind.Port, "")
	if err != nil {
		return err
	}
	url := testserver.At(backend, address)
	s.set(backend, "URL", url)
	s.set(backend, "ABOUT", "the image "+image+", in a container")
	return awaitContainer(ctx, c, url)
}

// awaitContainer waits until the server answers its client. If it ends first, the error has its log.
func awaitContainer(ctx context.Context, c testcontainers.Container, url string) error {
	for {
		attempt, cancel := context.WithTimeout(ctx, 5*time.Second)
		silence := testserver.AwaitClient(attempt, url)
		cancel()
		if silence == nil {
			return nil
		}
		state, err := c.State(ctx)
		if err != nil {
			return errors.Join(silence, err)
		}
		if !state.Running {
			return fmt.Errorf("the container for %s has ended:\n%s", url, logOf(ctx, c))
		}
	}
}

func logOf(ctx context.Context, c testcontainers.Container) string {
	stream, err := c.Logs(ctx)
	if err != nil {
		return err.Error()
	}
	defer stream.Close()
	log, _ := io.ReadAll(stream) // a part is better than none
	return string(log[max(len(log)-2000, 0):])
}
