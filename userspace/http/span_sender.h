#pragma once

#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <thread>

#include "http/otlp_client.h"

namespace whylag::http {

// Posts spans from a thread of its own. While the endpoint is dead, slow or busy, the slowest wait in a bounded queue.
class SpanSender {
 public:
  // `on_change` is told why sending has begun to fail, and nothing when it works again.
  SpanSender(OtlpSettings settings, std::function<void(const std::string&)> on_change);
  SpanSender(const SpanSender&) = delete;
  SpanSender& operator=(const SpanSender&) = delete;
  ~SpanSender();

  void add(Duration time, std::string resource_spans);
  void count_dropped(std::uint64_t count);
  // Waits that long at most. Returns how many are still not sent.
  std::size_t flush(Duration timeout);
  // `sent`, `retried`, `failed` and `dropped`.
  [[nodiscard]] std::map<std::string_view, std::uint64_t> counts() const;

 private:
  using Queue = std::multimap<Duration, std::string, std::greater<>>;

  void send_until(const std::stop_token& stop);
  void settle(Queue& batch, const Delivery& delivery);
  void trim_queue();

  OtlpClient client_;
  std::function<void(const std::string&)> on_change_;
  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  Queue queue_;
  std::size_t in_flight_ = 0;
  std::map<std::string_view, std::uint64_t> counts_{{"sent", 0}, {"retried", 0}, {"failed", 0}, {"dropped", 0}};
  std::jthread thread_;
};

}  // namespace whylag::http
