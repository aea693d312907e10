#include "clients/library_calls.h"

#include <array>

#include "runtimes/libraries.h"

namespace whylag::clients {
namespace {

struct LibraryWait {
  std::string_view part_of_package;
  std::string_view end_of_function;
};

constexpr auto kRemoteCalls = std::to_array<LibraryWait>({
    {"jdk.internal.net.http", "HttpClientImpl.send"},
    {"springframework.http.client", "JdkClientHttpRequest.executeInternal"},
    {"io.grpc.stub", "ClientCalls.blockingUnaryCall"},
    {"okhttp3.internal.http2", "Http2Stream.takeHeaders"},
    {"io.lettuce.core", "AsyncCommand.await"},
    {"com.datastax.oss.driver", "CqlRequestSyncProcessor.process"},
    {"org.elasticsearch.client", "RestClient.performRequest"},
    {"org.opensearch.client", "RestClient.performRequest"},
    {"net/http", "(*persistConn).roundTrip"},
    {"net/http", "ClientConn).roundTrip"},
    {"net/http", "ClientConn).RoundTrip"},
    {"x/net/http2", "(*ClientConn).roundTrip"},
    {"grpc/internal/transport", "Stream).waitOnHeader"},
    {"grpc/internal/transport", "(*recvBufferReader).readClient"},
    {"grpc/internal/transport", "(*recvBufferReader).readMessageHeaderClient"},
    {"/grpc/", "._blocking"},
    {"/grpc/aio/", ".__await__"},
    {"/aiohttp/", "ClientResponse.start"},
    {"/httpcore/", "._receive_event"},
    {"/psycopg/", "wait_async"},
    {"/redis/asyncio/", ".read_response"},
    {"/asyncpg/", "_do_execute"},
    {"/asyncpg/", "Connection.execute"},
});

constexpr auto kLockWaits = std::to_array<LibraryWait>({
    {"com.zaxxer.hikari", "ConcurrentBag.borrow"},
    {"org.apache.commons.pool2", "GenericObjectPool.borrowObject"},
    {"org.apache.tomcat.jdbc.pool", "ConnectionPool.borrowConnection"},
    {"org.apache.http.pool", "AbstractConnPool.getPoolEntryBlocking"},
    {"database/sql", "(*DB).conn"},
    {"x/sync/semaphore", "(*Weighted).Acquire"},
    {"go-redis", "(*ConnPool).waitTurn"},
    {"/psycopg_pool/", "Client.wait"},
    {"/libc.so", "pthread_mutex_lock"},
    {"/asyncpg/", "Pool._acquire"},
});

// Python's runtime does not say what a thread waits for.
constexpr auto kFutureWaits = std::to_array<LibraryWait>({
    {"/concurrent/futures/", "result"},
    {"/concurrent/futures/", "wait"},
    {"/concurrent/futures/", "as_completed"},
    {"/multiprocessing/", "wait"},
});

constexpr auto kClientLibraries = std::to_array<std::pair<std::string_view, Protocol>>({
    {"grpc", Protocol::grpc},
    {"org.postgresql", Protocol::postgres},
    {"/psycopg", Protocol::postgres},
    {"/asyncpg/", Protocol::postgres},
    {"/libpq", Protocol::postgres},
    {"jackc/pg", Protocol::postgres},
    {"github.com/lib/pq", Protocol::postgres},
    {"com.mysql", Protocol::mysql},
    {"org.mariadb", Protocol::mysql},
    {"/pymysql/", Protocol::mysql},
    {"/MySQLdb/", Protocol::mysql},
    {"go-sql-driver/mysql", Protocol::mysql},
    {"redis.clients", Protocol::redis},
    {"io.lettuce", Protocol::redis},
    {"/redis/", Protocol::redis},
    {"com.mongodb", Protocol::mongodb},
    {"/pymongo/", Protocol::mongodb},
    {"mongo-driver", Protocol::mongodb},
    {"net.http", Protocol::http},
    {"org.apache.hc", Protocol::http},
    {"org.apache.http", Protocol::http},
    {"okhttp3", Protocol::http},
    {"/urllib3/", Protocol::http},
    {"/httpcore/", Protocol::http},
    {"/aiohttp/", Protocol::http},
    {"net/http", Protocol::http},
});

bool is_java(const runtimes::Task& task) { return task.frames.frames.back().file.ends_with(".java"); }

bool waits_in(const runtimes::Frames& stack, std::span<const LibraryWait> waits) {
  const auto is_such_a_wait = [waits](const runtimes::Frame& frame) {
    return std::ranges::any_of(waits, [&](const LibraryWait& wait) {
      return frame.function.ends_with(wait.end_of_function) &&
             frame.package.find(wait.part_of_package) != std::string::npos;
    });
  };
  return std::any_of(stack.frames.begin(), std::ranges::find_if_not(stack.frames, runtimes::is_library),
                     is_such_a_wait);
}

}  // namespace

// gRPC may run on top of the others.
Protocol protocol_in_library(const runtimes::Task& task) {
  const auto& frames = task.frames.frames;
  const auto own = std::ranges::find_if_not(frames, runtimes::is_library);
  for (const auto& [part_of_package, protocol] : kClientLibraries) {
    const auto is_its = [part = part_of_package](const runtimes::Frame& frame) {
      return frame.package.find(part) != std::string::npos;
    };
    if (std::any_of(frames.begin(), own, is_its)) return protocol;
  }
  return Protocol::unknown;
}

Awaiting awaiting_in_library(const runtimes::Task& task) {
  if (task.awaiting == Awaiting::nothing || task.awaiting == Awaiting::peer) return task.awaiting;
  if (task.awaiting != Awaiting::lock && waits_in(task.frames, kRemoteCalls)) return Awaiting::peer;
  // The same functions also open a connection when there is room for one.
  if (waits_in(task.frames, kLockWaits) && (task.awaiting != Awaiting::unknown || !is_java(task)))
    return Awaiting::lock;
  return task.awaiting == Awaiting::unknown && waits_in(task.frames, kFutureWaits) ? Awaiting::task : task.awaiting;
}

}  // namespace whylag::clients
