#pragma once

#include <condition_variable>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <thread>

#include "whylag/basics.h"
#include "whylag/result.h"

namespace httplib {
class Client;
}

namespace whylag::http {

struct Endpoint {
  std::string origin;
  std::string path;
};

// http://host:4318, to which /v1/traces is added unless it ends so.
Result<Endpoint> parse_endpoint(std::string_view url);

// Posts spans to an OTLP/HTTP endpoint from a thread of its own. While that is dead or slow, the slowest spans wait in
// a bounded queue.
class SpanSender {
 public:
  // `on_change` is told why sending has begun to fail, and nothing when it works again.
  SpanSender(const Endpoint& endpoint, std::function<void(const std::string&)> on_change);
  SpanSender(const SpanSender&) = delete;
  SpanSender& operator=(const SpanSender&) = delete;
  ~SpanSender();

  void add(Duration time, std::string resource_spans);
  void count_dropped(std::uint64_t count);
  // `sent`, `failed` and `dropped`.
  [[nodiscard]] std::map<std::string_view, std::uint64_t> counts() const;

 private:
  void send_until(const std::stop_token& stop);
  // Returns why it failed, or nothing.
  std::string post(std::string body);

  std::string path_;
  std::unique_ptr<httplib::Client> client_;
  std::function<void(const std::string&)> on_change_;
  mutable std::mutex mutex_;
  std::condition_variable_any has_work_;
  std::multimap<Duration, std::string, std::greater<>> queue_;
  std::map<std::string_view, std::uint64_t> counts_{{"sent", 0}, {"failed", 0}, {"dropped", 0}};
  std::jthread thread_;
};

}  // namespace whylag::http
