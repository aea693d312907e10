#include "http/listener.h"

#include <gmock/gmock.h>
#include <netinet/in.h>

#include <future>
#include <thread>

#include "http/span_sender.h"
#include "whylag/descriptor.h"

namespace whylag::test {
namespace {

using namespace std::chrono_literals;
using testing::StartsWith;

std::unique_ptr<http::Listener> echoing_the_path() {
  return http::Listener::open({"127.0.0.1", 0},
                              [](const http::Request& request) {
                                return http::Response{200, request.path};
                              })
      .value();
}

Descriptor connection_to(const http::Listener& listener) {
  Descriptor connection{socket(AF_INET, SOCK_STREAM, 0)};
  const sockaddr_in address{AF_INET, htons(listener.address().port), {htonl(INADDR_LOOPBACK)}, {}};
  EXPECT_EQ(connect(connection.get(), reinterpret_cast<const sockaddr*>(&address), sizeof(address)), 0);
  return connection;
}

std::string answer_of(const http::Listener& listener, const std::string& request) {
  const Descriptor connection = connection_to(listener);
  send(connection.get(), request.data(), request.size(), MSG_NOSIGNAL);
  std::string answer(4096, '\0');
  answer.resize(std::max<ssize_t>(recv(connection.get(), answer.data(), answer.size(), MSG_WAITALL), 0));
  return answer;
}

TEST(Listener, RefusesWhatIsTooLargeOrWouldChangeAnything) {
  const auto listener = echoing_the_path();
  EXPECT_THAT(answer_of(*listener, "GET / HTTP/1.1\r\nCookie: " + std::string(40'000, 'a')),
              StartsWith("HTTP/1.1 431"));
  EXPECT_THAT(answer_of(*listener, "POST / HTTP/1.1\r\nContent-Length: 999999999999\r\n\r\n"),
              StartsWith("HTTP/1.1 405"));
  EXPECT_THAT(answer_of(*listener, "GET /whole HTTP/1.1\r\nRange: bytes=0-1,0-1\r\n\r\n"),
              testing::EndsWith("\r\n/whole"));
}

TEST(Listener, SilentConnectionsAreCutOffAndCountedAndKeepNoOneOut) {
  const auto listener = echoing_the_path();
  std::array<Descriptor, 100> silent;
  for (Descriptor& each : silent) each = connection_to(*listener);
  EXPECT_THAT(answer_of(*listener, "GET / HTTP/1.1\r\n\r\n"), StartsWith("HTTP/1.1 200"));
  EXPECT_GE(listener->failed_requests(), 85);
}

TEST(Listener, ABusyPortIsNamed) {
  const auto listener = echoing_the_path();
  EXPECT_THAT(http::Listener::open(listener->address(), {}).error().message, testing::HasSubstr("already in use"));
}

TEST(Hosts, OnlyAddressesAndLocalhostAreKnownNotToBeRebound) {
  for (const char* host : {"localhost:9738", "127.0.0.1", "[::1]:9738"})
    EXPECT_TRUE(http::is_address_or_local(host)) << host;
  for (const char* host : {"", "localhost.example", "127.0.0.1.example:9738"})
    EXPECT_FALSE(http::is_address_or_local(host)) << host;
}

TEST(SpanSender, WhileTheEndpointIsDeadTheSlowestWaitAndNoneFails) {
  const http::Address closed = echoing_the_path()->address();
  std::promise<void> failed;
  std::promise<void> may_go_on;
  http::SpanSender sender{{http::parse_endpoint("http://" + http::show(closed)).value()}, [&](const std::string&) {
                            failed.set_value();
                            may_go_on.get_future().wait();
                          }};
  sender.add(1s, "{}");
  failed.get_future().wait();
  for (int i = 0; i < 1000; ++i) sender.add(1ms * i, "{}");
  EXPECT_EQ(sender.counts().at("dropped"), 1000 - 256);
  may_go_on.set_value();
  while (sender.counts().at("retried") == 0) std::this_thread::sleep_for(1ms);
  EXPECT_EQ(sender.flush({}), 256);
  EXPECT_EQ(sender.counts().at("failed"), 0);
}

auto settings_in(std::map<std::string, std::string> variables) {
  return http::otlp_settings(std::nullopt, [&](const std::string& name) { return variables[name]; });
}

TEST(OtlpSettings, TheVariablesAreReadAsTheSpecificationSays) {
  const std::pair<std::string, std::string> for_all{"OTEL_EXPORTER_OTLP_ENDPOINT", "https://collector/base/"};
  EXPECT_FALSE(settings_in({}).value());
  EXPECT_FALSE(settings_in({for_all, {"OTEL_SDK_DISABLED", "TRUE"}}).value());
  EXPECT_EQ(settings_in({for_all}).value().value().endpoint.path, "/base/v1/traces");
  EXPECT_EQ(settings_in({for_all, {"OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "http://jaeger:4318"}})
                .value()
                .value()
                .endpoint.path,
            "/");
  EXPECT_EQ(settings_in({for_all, {"OTEL_EXPORTER_OTLP_TIMEOUT", "250"}}).value().value().timeout, 250ms);
  for (const auto& [ending, value] : {std::pair{"PROTOCOL", "grpc"},
                                      {"TIMEOUT", "5s"},
                                      {"HEADERS", "key"},
                                      {"HEADERS", "a=b%0d%0aHost: c"},
                                      {"CERTIFICATE", "/absent"}}) {
    const std::string name = std::string{"OTEL_EXPORTER_OTLP_"} + ending;
    EXPECT_THAT(settings_in({for_all, {name, value}}).error().message, StartsWith(name));
  }
}

}  // namespace
}  // namespace whylag::test
