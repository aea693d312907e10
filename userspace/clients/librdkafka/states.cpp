#include "clients/librdkafka/states.h"

#include <filesystem>

namespace whylag::clients::librdkafka {
namespace {

constexpr std::size_t kMostConsumers = 1024;
constexpr Duration kNeglectedAfter = std::chrono::seconds{1};

// A time namespace shifts the monotonic clock.
bool shares_our_clock(Pid pid) {
  std::error_code ignored;
  return std::filesystem::read_symlink(runtimes::proc_path(pid, "ns/time"), ignored) ==
         std::filesystem::read_symlink("/proc/self/ns/time", ignored);
}

}  // namespace

void States::follow(ClientHandle client) {
  if (consumers_.size() >= kMostConsumers || !consumers_.try_emplace(client).second) return;
  shares_clock_ = shares_our_clock(subject_.pid);
}

void States::note_poll(ClientHandle client, Tid thread) {
  const auto found = consumers_.find(client);
  if (found == consumers_.end()) return;
  std::optional<Tid>& poller = found->second.poller;
  poller = poller.value_or(thread) == thread ? thread : Tid{};
}

void States::refresh(Instant now, Events& out) {
  if (consumers_.empty()) return;
  pace_.run(now, [&] {
    for (auto each = consumers_.begin(); each != consumers_.end();)
      each = tell(each->first, each->second, out) ? std::next(each) : consumers_.erase(each);
    explain(now, out);
  });
}

bool States::is_poller(Tid thread) const {
  return std::ranges::any_of(consumers_, [thread](const auto& each) { return each.second.poller == thread; });
}

bool States::has_neglected_consumer() const {
  return std::ranges::any_of(consumers_, [](const auto& each) {
    const auto& told = each.second.told;
    return told && told->last_poll && each.second.told_at - *told->last_poll > kNeglectedAfter;
  });
}

Reading<ClientState> States::read(ClientHandle client, Consumer& consumer) {
  if (!consumer.reader) {
    auto opened = ConsumerReader::open(memory_, client);
    if (!opened) return tl::unexpected{opened.error()};
    consumer.reader = std::move(*opened);
  }
  auto state = consumer.reader->read();
  if (!state) return state;
  if (!shares_clock_ || state->last_poll > std::chrono::steady_clock::now()) state->last_poll.reset();
  // A goroutine calls C from whichever thread it is on.
  if (subject_.found.runtime != Runtime::go) state->poller = task_of(consumer.poller.value_or(Tid{}));
  return state;
}

bool States::tell(ClientHandle client, Consumer& consumer, Events& out) {
  const auto state = read(client, consumer);
  const Instant now = std::chrono::steady_clock::now();
  consumer.failures = state ? 0 : std::min(consumer.failures + 1, kMostFailedReadings);
  if (!state && state.error() == Unread::closed) {
    if (consumer.told) out.push_back({.time = now, .pid = subject_.pid, .what = having_left(*consumer.told)});
    return false;
  }
  if (!state || (*state == consumer.told && now - consumer.told_at < kBetweenRetellings)) return true;
  subject_.note_consumer(now, out);
  consumer.told = *state;
  consumer.told_at = now;
  out.push_back({.time = now, .pid = subject_.pid, .what = *state});
  return true;
}

void States::explain(Instant now, Events& out) {
  const bool is_unread =
      std::ranges::any_of(consumers_, [](const auto& each) { return each.second.failures == kMostFailedReadings; });
  if (std::exchange(has_explained_, is_unread) == is_unread) return;
  subject_.found.why_state_is_unread =
      is_unread ? "its librdkafka is not laid out as versions 1.9 to 2.16 are" : Obstacle{};
  subject_.tell(now, out);
}

}  // namespace whylag::clients::librdkafka
