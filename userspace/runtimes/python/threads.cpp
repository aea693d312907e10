#include "runtimes/python/threads.h"

namespace whylag::runtimes::python {
namespace {

constexpr std::size_t kMostThreads = 8192;

constexpr std::uint64_t kGilsHolder = 8;
constexpr std::uint64_t kGilsLocked = 16;
// Two pairs of a condition variable and a mutex.
constexpr std::uint64_t kGilsFutexes = 32;
constexpr std::uint64_t kGilsEnd = 208;

// A pthread_t points to itself: in glibc twice, and in musl once. The interpreter's own copy of the kernel's ID is
// missing before 3.11, and may be the parent's after a fork.
std::uint32_t id_of_posix_thread(const Memory& memory, Address thread) {
  constexpr std::uint64_t kIdInGlibc = 720;
  constexpr std::uint64_t kIdInMusl = 48;
  if (thread == 0 || memory.at(thread) != thread) return 0;
  return memory.at<std::uint32_t>(thread + (memory.at(thread + 2 * kWordBytes) == thread ? kIdInGlibc : kIdInMusl));
}

}  // namespace

// Newest first. The state of a thread that has yet to start may bear its parent's ID, so the older one counts.
const std::map<Tid, Address>& Threads::list() {
  const wl_python_guide& guide = objects_.layout().guide;
  states_.clear();
  Address state = objects_.memory().at(guide.threads);
  for (std::size_t count = 0; state != 0 && count < kMostThreads; ++count) {
    if (const Tid thread = thread_with(state); thread != Tid{}) states_[thread] = state;
    state = objects_.memory().at(state + guide.next_thread_at);
  }
  return states_;
}

Address Threads::state_of(Tid thread) {
  auto known = states_.find(thread);
  if (known == states_.end() || !is_listed(known->second) || thread_with(known->second) != thread) {
    list();
    known = states_.find(thread);
  }
  return known == states_.end() ? 0 : known->second;
}

Tid Threads::thread_with(Address state) {
  const Memory& memory = objects_.memory();
  const std::uint32_t id = id_of_posix_thread(memory, memory.at(state + objects_.layout().guide.thread_id_at));
  return id == 0 ? Tid{} : ids_.seen_from_outside(id);
}

bool Threads::is_listed(Address state) const {
  const wl_python_guide& guide = objects_.layout().guide;
  const Address before = objects_.memory().at(state);
  return objects_.memory().at(before == 0 ? guide.threads : before + guide.next_thread_at) == state;
}

std::string Threads::name_of(Address state) {
  const Address posix_thread = objects_.memory().at(state + objects_.layout().guide.thread_id_at);
  if (active_ == 0) active_ = objects_.attribute_of(objects_.module_named("threading"), "_active");
  const auto active = objects_.items_of(active_);
  const auto is_this = [&](const Objects::Item& item) { return objects_.number_of(item.key) == posix_thread; };
  if (thread_objects_.size() >= kMostThreads) thread_objects_.clear();
  Address& object = thread_objects_[posix_thread];
  auto found = std::ranges::find(active, object, &Objects::Item::value);
  if (found == active.end() || !is_this(*found)) found = std::ranges::find_if(active, is_this);
  if (found == active.end()) return {};
  object = found->value;
  const Address name = objects_.attribute_of(object, "_name");
  return objects_.is_a(name, "str") ? objects_.text_of(name) : std::string{};
}

bool Threads::is_gil(Address futex) const {
  return futex >= objects_.layout().gil + kGilsFutexes && futex < objects_.layout().gil + kGilsEnd;
}

Tid Threads::holder_of_gil(Address waiter) {
  const auto gil = objects_.memory().bytes_at(objects_.layout().gil, kGilsFutexes);
  const auto holder = value_in<Address>(gil, kGilsHolder);
  return value_in<std::int32_t>(gil, kGilsLocked) == 1 && holder != waiter && is_listed(holder) ? thread_with(holder)
                                                                                                : Tid{};
}

}  // namespace whylag::runtimes::python
