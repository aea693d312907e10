#include "http/span_sender.h"

#include <random>

namespace whylag::http {
namespace {

constexpr std::size_t kMostQueued = 256;
constexpr std::size_t kMostInRequest = 64;
constexpr Duration kFirstBackoff = std::chrono::milliseconds{500};
constexpr Duration kLongestBackoff = std::chrono::seconds{10};

// So that the daemons of a cluster do not come back all at once.
Duration jittered(Duration time) {
  std::random_device device;
  return Duration{std::uniform_int_distribution{time.count() / 2, time.count()}(device)};
}

}  // namespace

SpanSender::SpanSender(OtlpSettings settings, std::function<void(const std::string&)> on_change)
    : client_(std::move(settings)),
      on_change_(std::move(on_change)),
      thread_([this](const std::stop_token& stop) { send_until(stop); }) {}

SpanSender::~SpanSender() {
  thread_.request_stop();
  client_.cancel();
}

void SpanSender::add(Duration time, std::string resource_spans) {
  const std::scoped_lock lock{mutex_};
  queue_.emplace(time, std::move(resource_spans));
  trim_queue();
  changed_.notify_all();
}

void SpanSender::trim_queue() {
  for (; queue_.size() > kMostQueued; ++counts_["dropped"]) queue_.erase(std::prev(queue_.end()));
}

void SpanSender::count_dropped(std::uint64_t count) {
  const std::scoped_lock lock{mutex_};
  counts_["dropped"] += count;
}

std::size_t SpanSender::flush(Duration timeout) {
  std::unique_lock lock{mutex_};
  changed_.wait_for(lock, timeout, [this] { return queue_.size() + in_flight_ == 0; });
  return queue_.size() + in_flight_;
}

std::map<std::string_view, std::uint64_t> SpanSender::counts() const {
  const std::scoped_lock lock{mutex_};
  return counts_;
}

// The receiver does not say which spans it rejected, so each stands for one work.
void SpanSender::settle(Queue& batch, const Delivery& delivery) {
  if (delivery.fate == Delivery::Fate::retry) {
    counts_["retried"] += batch.size();
    queue_.merge(batch);
    trim_queue();
  } else {
    const std::uint64_t failed =
        delivery.fate == Delivery::Fate::refused ? batch.size() : std::min(batch.size(), delivery.rejected_spans);
    counts_["failed"] += failed;
    counts_["sent"] += batch.size() - failed;
  }
  in_flight_ = 0;
  changed_.notify_all();
}

void SpanSender::send_until(const std::stop_token& stop) {
  bool was_failing = false;
  Duration backoff{};
  for (std::unique_lock lock{mutex_};
       changed_.wait(lock, stop, [this] { return !queue_.empty(); }) && !stop.stop_requested();) {
    Queue batch;
    std::string body = R"({"resourceSpans":[)";
    while (!queue_.empty() && batch.size() < kMostInRequest)
      body += batch.insert(queue_.extract(queue_.begin()))->second + ",";
    body.back() = ']';
    in_flight_ = batch.size();
    lock.unlock();
    const Delivery delivery = client_.post(body + "}");
    if (std::exchange(was_failing, !delivery.failure.empty()) == delivery.failure.empty() && !stop.stop_requested())
      on_change_(delivery.failure);
    lock.lock();
    settle(batch, delivery);
    const bool is_retried = delivery.fate == Delivery::Fate::retry;
    backoff = is_retried ? std::clamp(2 * backoff, kFirstBackoff, kLongestBackoff) : Duration{};
    if (is_retried)
      changed_.wait_for(lock, stop, std::max(jittered(backoff), delivery.retry_after.value_or(Duration{})),
                        [] { return false; });
  }
}

}  // namespace whylag::http
