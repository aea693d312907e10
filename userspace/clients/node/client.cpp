#include "clients/node/client.h"

#include <filesystem>

namespace whylag::clients {
namespace {

constexpr int kMostOpenings = 5;
constexpr Duration kBetweenTellingsOfASleep = std::chrono::milliseconds{300};

bool is_awaited_by_client(const runtimes::Frames& awaiters) {
  return std::ranges::any_of(awaiters.frames, [](const runtimes::Frame& frame) {
    return frame.package.ends_with("/kafkajs/src/consumer/") && frame.function.starts_with("processEach");
  });
}

bool is_in_package(const runtimes::Frame& frame) {
  return frame.package.find("/node_modules/") != std::string::npos || frame.package.starts_with("node:");
}

}  // namespace

void NodeClient::hook(const Sign& sign) {
  if (!sign.is_of_new_program) return;
  reader_.reset();
  const bool is_node = runtimes::is_node(subject_.found.executable);
  openings_left_ = is_node ? kMostOpenings : 0;
}

void NodeClient::refresh(Instant now, Events& out) {
  if (!subject_.speaks_kafka && !subject_.shows_consumer && !subject_.found.may_consume) return;
  if (!reader_ && openings_left_ > 0) {
    opening_.run(now, [this] {
      --openings_left_;
      reader_ = runtimes::node::SleepReader::open(subject_.pid);
    });
  }
  if (reader_) reading_.run(now, [&] { read_sleeps(std::chrono::steady_clock::now(), out); });
}

void NodeClient::read_sleeps(Instant now, Events& out) {
  const auto tell = [&](TaskSeen seen) { out.push_back({.time = now, .pid = subject_.pid, .what = std::move(seen)}); };
  auto before = std::exchange(told_, {});
  for (const auto& [time, awaiters] : reader_->read(now, subject_.programs.options().slow_call)) {
    const bool is_handlers = is_awaited_by_client(awaiters);
    const auto own = std::ranges::find_if_not(awaiters.frames, is_in_package);
    const bool is_of_note = is_handlers || (!awaiters.is_cut_short && own != awaiters.frames.end());
    if (!is_of_note || time.begin > now) continue;
    auto known = before.extract({time.begin, time.end});
    Told& told = told_[{time.begin, time.end}] = known ? known.mapped() : Told{light_task(++tasks_)};
    if (now - told.at < kBetweenTellingsOfASleep) continue;
    told.at = now;
    tell({.task = told.task,
          .name = (own != awaiters.frames.end() ? *own : awaiters.frames.front()).function,
          .duty = is_handlers ? Duty::handling : Duty::unknown,
          .awaiting = Awaiting::timer,
          .stack = runtimes::join({}, awaiters),
          .still_for = now - time.begin,
          .is_worker = is_handlers});
  }
  // A wait is taken to have ended halfway between two readings.
  for (const auto& [time, told] : before)
    tell({.task = told.task, .has_ended = true, .since_last_reading = 2 * std::max(now - time.second, Duration{1})});
}

}  // namespace whylag::clients
