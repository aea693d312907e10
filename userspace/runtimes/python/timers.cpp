#include "runtimes/python/timers.h"

namespace whylag::runtimes::python {
namespace {

constexpr std::uint64_t kMostTimersSearched = 512;
constexpr std::uint64_t kMostSlotsOfTimer = 16;
constexpr std::uint64_t kListsElements = 24;
constexpr std::uint64_t kFloatsValue = 16;
// A class's slots are in the order of their names: a timer's first is `_args`, and its last `_when`.
constexpr std::uint64_t kTimersArguments = 16;

}  // namespace

std::uint64_t deadline_of(Objects& objects, Address loop, Address future) {
  const Memory& memory = objects.memory();
  const Address timers = objects.attribute_of(loop, "_scheduled");
  if (!objects.is_a(timers, "list")) return 0;
  const std::uint64_t count = std::min(memory.at(timers + kObjectsLength), kMostTimersSearched);
  for (const Address timer : objects.words_at(memory.at(timers + kListsElements), count)) {
    const auto arguments = objects.elements_of_tuple(memory.at(timer + kTimersArguments));
    if (arguments.empty() || arguments.front() != future || !objects.is_a(timer, "TimerHandle")) continue;
    const std::uint64_t size = objects.size_of_instance(memory.at(timer + kObjectsType));
    const Address when = size <= kMostSlotsOfTimer * kWordBytes ? memory.at(timer + size - kWordBytes) : 0;
    return objects.is_a(when, "float") ? memory.at(when + kFloatsValue) : 0;
  }
  return 0;
}

}  // namespace whylag::runtimes::python
