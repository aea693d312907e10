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
constexpr Duration kBetweenReadingsBesideWire = 800ms;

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

std::vector<ClientState> Consumers::read(Objects& objects) {
  std::vector<ClientState> states;
  for (auto each = known_.begin(); each != known_.end();) {
    auto& [reader, last] = each->second;
    if (reader.is_closed(objects)) {
      if (last) states.push_back(having_left(*last));
      each = known_.erase(each);
      next_searches_.clear();
      continue;
    }
    if (auto state = reader.read(objects)) last = states.emplace_back(std::move(*state));
    ++each;
  }
  return states;
}

void Consumers::refresh(Objects& objects, Subject& subject, Instant now, Events& out) {
  if (known_.empty() || now < next_reading_) return;
  if (subject.speaks_kafka) next_reading_ = now + kBetweenReadingsBesideWire;
  readings_.run(now, [&] {
    subject.note_consumer(now, out);
    for (ClientState& state : read(objects))
      out.push_back({.time = std::chrono::steady_clock::now(), .pid = subject.pid, .what = std::move(state)});
  });
}

}  // namespace whylag::clients::python
