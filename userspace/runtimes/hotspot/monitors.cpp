#include "runtimes/hotspot/monitors.h"

namespace whylag::runtimes::hotspot {
namespace {

// The owner took the lock before it had a monitor, and has not yet noticed.
constexpr std::uint64_t kAnonymousOwner = 1;
constexpr std::uint64_t kMostLockedObjects = 8;
constexpr std::size_t kMostRememberedOwners = 256;

}  // namespace

TaskId Monitors::owner_of(Address monitor) {
  const std::uint64_t owner = jvm_.memory.at(monitor + jvm_.data.monitor.owner);
  if (owner == 0) return {};
  const auto is_owner = [&](const JavaThread& thread) {
    return owns(thread, monitor, owner) && threads_.is_alive(thread);
  };
  const auto search = [&](const std::vector<JavaThread>& all) {
    const auto found = std::ranges::find_if(all, is_owner);
    return found == all.end() ? std::nullopt : std::optional{*found};
  };
  const auto last = last_owners_.find(monitor);
  auto thread = last != last_owners_.end() && is_owner(last->second) ? last->second : search(threads_.last_listed());
  if (!thread && jvm_.data.thread.owner_id && virtual_threads_.was_listed(light_task(owner))) return light_task(owner);
  if (!thread) thread = search(threads_.list());
  if (!thread) return {};
  if (last_owners_.size() >= kMostRememberedOwners) last_owners_.clear();
  last_owners_.insert_or_assign(monitor, *thread);
  const auto carried = heap_.read([&] { return threads_.task_of(threads_.carried_by(*thread)); });
  return carried && *carried != TaskId{} ? *carried : task_of(thread->id);
}

// The owner is named by its JavaThread or a place in its stack, and from JDK 24 by its Thread's ID.
bool Monitors::owns(const JavaThread& thread, Address monitor, std::uint64_t owner) const {
  const Memory& memory = jvm_.memory;
  const auto is_in_stack = [&](Address place) { return thread.stack.begin <= place && place < thread.stack.end; };
  if (owner == kAnonymousOwner) {
    const auto locker = jvm_.data.monitor.stack_locker;
    return has_locked(thread, memory.at(memory.at(monitor + jvm_.data.monitor.object))) ||
           (locker && is_in_stack(memory.at(monitor + *locker)));
  }
  if (const auto id = jvm_.data.thread.owner_id) return memory.at(thread.address + *id) == owner;
  return owner == thread.address || is_in_stack(owner);
}

bool Monitors::has_locked(const JavaThread& thread, Address object) const {
  const auto& at = jvm_.data.thread;
  if (!at.locked_top || object == 0) return false;
  const std::uint64_t size = jvm_.memory.at<std::uint32_t>(thread.address + *at.locked_top) - *at.locked_base;
  if (size == 0 || size > kMostLockedObjects * kWordBytes) return false;
  const auto locked = jvm_.memory.bytes_at(thread.address + *at.locked_base, size);
  for (std::size_t each = 0; each < locked.size(); each += kWordBytes) {
    if (value_in<Address>(locked, each) == object) return true;
  }
  return false;
}

}  // namespace whylag::runtimes::hotspot
