package main

import (
	"context"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/redis/go-redis/v9"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/types/known/emptypb"
)

var (
	database = sync.OnceValue(func() *pgxpool.Pool {
		return must(pgxpool.New(context.Background(), "postgres://shop@"+arguments["postgres"]+"/postgres?pool_max_conns=40"))
	})
	cache = sync.OnceValue(func() *redis.Client {
		return redis.NewClient(&redis.Options{Addr: arguments["redis"], ReadTimeout: -1, PoolSize: 40})
	})
	pricing = sync.OnceValue(func() *grpc.ClientConn {
		return must(grpc.NewClient(arguments["grpc"], grpc.WithTransportCredentials(insecure.NewCredentials())))
	})
)

func readReply(response *http.Response, err error) {
	check(err)
	defer response.Body.Close()
	must(io.Copy(io.Discard, response.Body))
}

func query(duration time.Duration) {
	must(database().Exec(context.Background(), "SELECT pg_sleep($1)", duration.Seconds()))
}

func debit() {
	must(database().Exec(context.Background(), "UPDATE accounts SET balance = balance - 1 WHERE id = 1"))
}

func awaitKey(duration time.Duration) {
	if err := cache().Do(context.Background(), "BLPOP", "empty", duration.Seconds()).Err(); err != redis.Nil {
		check(err)
	}
}

func invoke(method, delay string) {
	call := metadata.AppendToOutgoingContext(context.Background(), "ms", delay, "authorization", arguments["secret"])
	check(pricing().Invoke(call, method, &emptypb.Empty{}, &emptypb.Empty{}))
}
