#include "clients/java/consumer.h"

namespace whylag::clients::java {
namespace {

constexpr int kTriesToRead = 3;
// Far less than nanoseconds can hold.
constexpr auto kFurthestTime = std::chrono::years{10};

}  // namespace

std::optional<Instant> SteadyTime::of(std::optional<WallTime> time) {
  if (std::exchange(last_, time) == time) return converted_;
  const auto now = std::chrono::floor<std::chrono::milliseconds>(std::chrono::system_clock::now());
  const bool is_near = time && std::chrono::abs(*time - now) < kFurthestTime;
  return converted_ = is_near ? std::optional{std::chrono::steady_clock::now() + (*time - now)} : std::nullopt;
}

const Parts& Consumer::parts() {
  return parts_found_after_ == roots_->heap.collections() ? parts_ : find_parts_again();
}

const Parts& Consumer::find_parts_again() {
  const bool has_thread = ways.thread && roots_->threads.is_alive(*ways.thread);
  parts_ = has_thread ? parts_from_thread(roots_->threads.object_of(*ways.thread)) : Parts{};
  if (!parts_.metrics && !ways.beans.consumer.empty()) parts_ = parts_from_beans(roots_->beans(), ways.beans);
  if (!parts_.fetcher && fetcher_ != 0) add_fetcher(parts_, roots_->heap.last_seen_at(fetcher_));
  topics_ = {};
  parts_found_after_ = roots_->heap.collections();
  return parts_;
}

void Consumer::follow(Ways found) {
  ways = std::move(found);
  parts_found_after_.reset();
}

void Consumer::keep_fetcher(runtimes::Address address) {
  fetcher_ = address;
  parts_found_after_.reset();
}

Consumer::Reading Consumer::read_parts() {
  // The MBean that led to its subscriptions has gone with its partition.
  if (!parts().metrics || (!parts_.subscriptions && !ways.beans.partition.empty())) return {};
  if (!parts_.fetcher) add_fetcher(parts_, fetcher_of_fetch_in_flight(parts_));
  const auto settings = settings_ ? settings_ : fetch_settings_of(parts_);
  return {read_books(parts_, settings, topics_), settings, parts_.fetcher.address(),
          roots_->threads.task_of(thread_inside(parts_))};
}

std::optional<ClientState> Consumer::read() {
  for (int tries = 0; tries < kTriesToRead; ++tries) {
    auto reading = roots_->heap.read([this] { return read_parts(); });
    if (!reading || !reading->books) continue;
    settings_ = reading->settings;
    fetcher_ = reading->fetcher;
    if (reading->inside != TaskId{}) seen_poller = reading->inside;
    ClientState state = std::move(reading->books->state);
    state.client = handle_;
    state.poller = seen_poller != TaskId{} ? seen_poller : likely_poller;
    state.last_poll = last_poll_.of(reading->books->last_poll);
    state.throttled_until = throttled_until_.of(reading->books->throttled_until);
    return state;
  }
  return std::nullopt;
}

}  // namespace whylag::clients::java
