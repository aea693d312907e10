#include "clients/library_calls.h"

#include <array>

#include "runtimes/libraries.h"

namespace whylag::clients {
namespace {

struct RemoteCall {
  std::string_view part_of_package;
  std::string_view end_of_function;
};

// Each waits for a reply. Those that wait for a free connection are not among them: that is a lock.
constexpr auto kRemoteCalls = std::to_array<RemoteCall>({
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
});

}  // namespace

bool is_in_remote_call(const runtimes::Frames& stack) {
  const auto is_remote_call = [](const runtimes::Frame& frame) {
    return std::ranges::any_of(kRemoteCalls, [&](const RemoteCall& call) {
      return frame.function.ends_with(call.end_of_function) &&
             frame.package.find(call.part_of_package) != std::string::npos;
    });
  };
  return std::any_of(stack.frames.begin(), std::ranges::find_if_not(stack.frames, runtimes::is_library),
                     is_remote_call);
}

}  // namespace whylag::clients
