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
  EXPECT_THAT(answer_of(*listener, "GET /" + std::string(20'000, 'a')), StartsWith("HTTP/1.1 431"));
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

TEST(SpanSender, WhileTheEndpointIsBusyOnlyABoundedNumberWait) {
  std::promise<void> asked;
  std::promise<void> may_answer;
  std::once_flag once;
  const auto listener = echoing_the_path();
  // The listener refuses a POST, and the sender is held while it tells of that.
  http::SpanSender sender{http::parse_endpoint("http://" + http::show(listener->address())).value(),
                          [&](const std::string&) {
                            std::call_once(once, [&] {
                              asked.set_value();
                              may_answer.get_future().wait();
                            });
                          }};
  sender.add(1s, "{}");
  asked.get_future().wait();
  for (int i = 0; i < 1000; ++i) sender.add(1ms * i, "{}");
  EXPECT_EQ(sender.counts().at("dropped"), 1000 - 256);
  may_answer.set_value();
  while (sender.counts().at("failed") < 257) std::this_thread::sleep_for(1ms);
  EXPECT_EQ(sender.counts().at("sent"), 0);
}

}  // namespace
}  // namespace whylag::test
