package testserver

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/memgate/memgate/internal/connect"
)

// Node is a server run as a process, on loopback and with telemetry off.
type Node struct {
	// URL is its store URL.
	URL string
	// GRPC is a Weaviate node's gRPC address.
	GRPC           string
	args, env      []string
	dir, readyPage string // there may be no such page
	crash          os.Signal
	notRoot        bool
	cmd            *exec.Cmd
	exited         chan struct{}
}

// grpcOffset is how far a Weaviate process's gRPC port lies above its HTTP port.
const grpcOffset = 5

// Binary returns the path of a backend's server, or "".
func Binary(backend string) string { return os.Getenv(Variable(backend, "BIN")) }

// Cluster starts n nodes of a backend, with their files under dir. Each
// of env is a NAME=VALUE that adds to the nodes' environment, or overrides it.
func Cluster(ctx context.Context, backend, dir string, n int, env ...string) (nodes []*Node, err error) {
	const portsEach = 6
	ports, err := freePorts(n * portsEach)
	if err != nil {
		return nil, err
	}
	for i := range n {
		p, first := ports[i*portsEach:], ports
		node := &Node{URL: At(backend, "127.0.0.1:"+p[0]), dir: filepath.Join(dir, backend+strconv.Itoa(i)), env: Kinds[backend].Env, crash: os.Kill}
		node.readyPage = "http://127.0.0.1:" + p[0] + Kinds[backend].ReadyPath
		switch backend {
		case "chroma":
			node.args = []string{"run", "--path", "data", "--host", "127.0.0.1", "--port", p[0]}
		case "postgres":
			if err := node.initPostgres(ctx, p[0]); err != nil {
				return nil, err
			}
		case "qdrant":
			node.readyPage = "http://127.0.0.1:" + p[1] + Kinds[backend].ReadyPath
			node.env = append([]string{"QDRANT__SERVICE__HOST=127.0.0.1", "QDRANT__SERVICE__GRPC_PORT=" + p[0], "QDRANT__SERVICE__HTTP_PORT=" + p[1],
				"QDRANT__CLUSTER__P2P__PORT=" + p[2], "QDRANT__CLUSTER__ENABLED=" + strconv.FormatBool(n > 1)}, node.env...)
			if n > 1 {
				node.args = []string{"--uri", "http://127.0.0.1:" + p[2]}
			}
			if i > 0 {
				node.args = append(node.args, "--bootstrap", "http://127.0.0.1:"+first[2])
			}
		case "weaviate":
			var voters []string
			for j := range n {
				voters = append(voters, fmt.Sprintf("node%d:%s", j, ports[j*portsEach+3]))
			}
			node.GRPC = "127.0.0.1:" + p[grpcOffset]
			node.args = []string{"--scheme", "http", "--host", "127.0.0.1", "--port", p[0]}
			node.env = append(node.env[:len(node.env):len(node.env)], "PERSISTENCE_DATA_PATH=data", fmt.Sprint("CLUSTER_HOSTNAME=node", i),
				"CLUSTER_IN_LOCALHOST=true", "CLUSTER_ADVERTISE_ADDR=127.0.0.1", "CLUSTER_BIND_ADDR=127.0.0.1",
				"CLUSTER_GOSSIP_BIND_PORT="+p[1], "CLUSTER_DATA_BIND_PORT="+p[2], "RAFT_PORT="+p[3], "RAFT_INTERNAL_RPC_PORT="+p[4], "GRPC_PORT="+p[grpcOffset],
				"RAFT_JOIN="+strings.Join(voters, ","), fmt.Sprint("RAFT_BOOTSTRAP_EXPECT=", n))
			if n > 1 {
				node.env = append(node.env, "CLUSTER_JOIN=127.0.0.1:"+first[1])
			}
		}
		node.args = append([]string{Binary(backend)}, node.args...)
		node.env = slices.Concat(node.env, env)
		nodes = append(nodes, node)
	}
	for _, node := range nodes {
		if err == nil {
			err = node.Launch()
		}
		if err == nil && backend == "qdrant" { // its nodes join one at a time, and Weaviate's elect together
			err = node.await(ctx)
		} else if n > 1 {
			time.Sleep(2 * time.Second)
		}
	}
	for i := 0; err == nil && i < n; i++ {
		err = nodes[i].await(ctx)
	}
	if err != nil {
		for _, node := range nodes {
			node.Kill()
		}
		return nil, err
	}
	return nodes, nil
}

// freePorts returns n ports in a row: Weaviate works out some of its peers' ports from others.
func freePorts(n int) ([]string, error) {
	for range 200 {
		// Below the range that the kernel hands to outgoing connections.
		base := 10_000 + int(time.Now().UnixNano()%20_000)
		var ports []string
		for port := base; port < base+n; port++ {
			l, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:"+strconv.Itoa(port))
			if err != nil {
				break
			}
			if l.Close() == nil {
				ports = append(ports, strconv.Itoa(port))
			}
		}
		if len(ports) == n {
			return ports, nil
		}
	}
	return nil, fmt.Errorf("found no %d free ports", n)
}

// Launch starts the node, with env added for this run, and does not wait for it.
func (n *Node) Launch(env ...string) error {
	if err := os.MkdirAll(n.dir, 0o700); err != nil {
		return err
	}
	log, err := os.Create(filepath.Join(n.dir, "log"))
	if err != nil {
		return err
	}
	cmd := exec.Command(n.args[0], n.args[1:]...) //nolint:gosec,noctx // the developer's own server, ended by Kill
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = n.dir, slices.Concat(os.Environ(), n.env, env), log, log
	if n.notRoot {
		cmd.SysProcAttr = unprivileged()
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	exited := make(chan struct{})
	n.cmd, n.exited = cmd, exited
	go func() {
		_ = cmd.Wait()
		close(exited)
	}()
	return log.Close()
}

func (n *Node) await(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Minute)
	defer cancel()
	for {
		if n.listens(ctx) {
			return AwaitClient(ctx, n.URL)
		}
		select {
		case <-time.After(100 * time.Millisecond):
			continue
		case <-n.exited:
		case <-ctx.Done():
		}
		log, _ := os.ReadFile(filepath.Join(n.dir, "log"))
		return fmt.Errorf("%s did not become ready:\n%s", n.URL, log[max(len(log)-2000, 0):])
	}
}

func (n *Node) listens(ctx context.Context) bool {
	if n.readyPage == "" {
		target, _ := connect.Parse(n.URL) // At made it
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", target.Address())
		return err == nil && conn.Close() == nil
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, n.readyPage, nil)
	if err != nil {
		return false
	}
	request.Close = true
	reply, err := http.DefaultTransport.RoundTrip(request)
	return err == nil && reply.Body.Close() == nil && reply.StatusCode == http.StatusOK
}

// Kill ends the process as a crash would.
func (n *Node) Kill() {
	if n.cmd != nil {
		_ = n.cmd.Process.Signal(n.crash)
		<-n.exited
	}
}

// Restart starts a killed node again, with its files and ports.
func (n *Node) Restart(ctx context.Context) error {
	if err := n.Launch(); err != nil {
		return err
	}
	return n.await(ctx)
}
