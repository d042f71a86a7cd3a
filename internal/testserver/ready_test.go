package testserver

import (
	"context"
	"net"
	"testing"
	"time"

	pb "github.com/qdrant/go-client/qdrant"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

func TestAServerIsReadyOnlyOnceItAnswersItsClient(t *testing.T) {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	refusals := make(chan error, 3)
	for range cap(refusals) {
		refusals <- status.Error(codes.Unavailable, "starting")
	}
	server := grpc.NewServer(grpc.UnknownServiceHandler(func(_ any, stream grpc.ServerStream) error {
		select {
		case err := <-refusals:
			return err
		default:
		}
		if method, _ := grpc.MethodFromServerStream(stream); method != "/qdrant.Qdrant/HealthCheck" {
			return status.Error(codes.NotFound, "no such collection")
		}
		return stream.SendMsg(&pb.HealthCheckReply{Version: "1.18.3"})
	}))
	go func() { _ = server.Serve(listener) }()
	defer server.Stop()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	if err := AwaitClient(ctx, "qdrant://"+listener.Addr().String()); err != nil || len(refusals) > 0 {
		t.Errorf("got %v, with %d refusals to come", err, len(refusals))
	}
}
