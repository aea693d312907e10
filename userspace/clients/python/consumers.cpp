#include "clients/python/consumers.h"

#include "runtimes/libraries.h"

namespace whylag::clients::python {
namespace {

using namespace std::chrono_literals;
using runtimes::Address;
using runtimes::python::Objects;

constexpr std::size_t kMostConsumersRead = 64;
constexpr std::size_t kMostSearchedTasks = 1024;
constexpr std::size_t kMostFramesSearched = 8;
constexpr std::size_t kMostReferences = 64;
constexpr std::size_t kMostNamesSearched = 256;
constexpr Duration kSearchAgainAfter = 2s;
constexpr Duration kBetweenChecks = 800ms;

}  // namespace

void Consumers::consider(Objects& objects, Address object) {
  constexpr std::uint64_t kCellsContent = 16;
  if (objects.is_a(object, "cell")) object = objects.memory().at(object + kCellsContent);
  if (known_.size() >= kMostConsumersRead || known_.contains(object) || !is_consumer(objects, object)) return;
  if (auto reader = ConsumerReader::open(objects, object)) known_.emplace(object, Known{std::move(*reader)});
}

void Consumers::search(runtimes::python::Tasks& tasks, Instant now) {
  const auto& reading = tasks.last_reading();
  if (next_searches_.size() >= kMostSearchedTasks) next_searches_.clear();
  Instant& next = next_searches_[reading.task];
  if (now < next || reading.stack.empty()) return;
  Objects& objects = tasks.objects();
  const auto consider_values = [&](const std::vector<Objects::Item>& items) {
    for (const auto& [name, value] : first_of(items, kMostNamesSearched)) consider(objects, value);
  };
  std::set<Address> modules;
  std::size_t searched = 0;
  for (auto called = reading.stack.rbegin(); called != reading.stack.rend(); ++called) {
    const bool is_standard =
        runtimes::is_library(called->frame) && called->frame.package.find("-packages/") == std::string::npos;
    if (is_standard || ++searched > kMostFramesSearched) continue;
    const auto references = runtimes::python::references_in(objects, called->activation, kMostReferences);
    for (const Address each : references) consider(objects, each);
    if (!known_.empty()) continue;
    // The first is a method's `self`.
    if (!references.empty() && references.front() != 0) consider_values(objects.attributes_of(references.front()));
    const Address globals = runtimes::python::globals_of(objects, called->activation);
    if (modules.insert(globals).second) consider_values(objects.items_of(globals));
  }
  next = now + (known_.empty() ? kSearchAgainAfter : kLongestSilence);
}

void Consumers::refresh(Objects& objects, Subject& subject, Instant now, Events& out) {
  if (known_.empty() || now < next_reading_) return;
  if (subject.speaks_kafka) next_reading_ = now + kBetweenChecks;
  const auto tell = [&](Known& known) {
    auto state = known.reader.read(objects);
    const Instant read_at = std::chrono::steady_clock::now();
    const bool is_due = read_at - known.checked_at >= kBetweenChecks;
    const bool is_closed = (!state || state->membership != known.told.value_or(ClientState{}).membership || is_due) &&
                           known.reader.is_closed(objects);
    if (is_closed && known.told)
      state = {known.told->client, known.told->group, known.told->client_id, ClientState::Membership::left};
    if (!state || (is_closed && !known.told)) return is_closed;
    subject.shows_consumer = true;
    if (!std::exchange(subject.found.may_consume, true)) subject.tell(now, out);
    if (is_due) known.checked_at = read_at;
    known.told = state;
    out.push_back({.time = read_at, .pid = subject.pid, .what = std::move(*state)});
    return is_closed;
  };
  readings_.run(now, [&] {
    for (auto each = known_.begin(); each != known_.end();)
      each = tell(each->second) ? known_.erase(each) : std::next(each);
  });
  if (known_.empty()) next_searches_.clear();
}

}  // namespace whylag::clients::python
