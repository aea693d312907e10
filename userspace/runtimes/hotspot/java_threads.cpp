#include "runtimes/hotspot/java_threads.h"

namespace whylag::runtimes::hotspot {
namespace {

constexpr std::uint32_t kMostJavaThreads = 1 << 15;
// A thread of native code may become a Java thread, but few do.
constexpr Duration kBetweenSearchesForAThread = std::chrono::seconds{5};

}  // namespace

std::vector<Address> JavaThreads::addresses() const {
  const wl_hotspot_guide& guide = jvm_.layout.guide;
  const Memory& memory = jvm_.memory;
  const Address head = memory.at(guide.threads);
  std::vector<Address> all;
  if (guide.next_thread_at != 0) {
    for (Address each = head; each != 0 && all.size() < kMostJavaThreads; each = memory.at(each + guide.next_thread_at))
      all.push_back(each);
    return all;
  }
  const std::uint32_t count = std::min(memory.at<std::uint32_t>(head + guide.list_length_at), kMostJavaThreads);
  const auto array = memory.bytes_at(memory.at(head + guide.list_array_at), count * kWordBytes);
  for (std::size_t at = 0; at < array.size(); at += kWordBytes) all.push_back(value_in<Address>(array, at));
  return all;
}

std::uint32_t JavaThreads::own_id_of(Address thread) const {
  return jvm_.memory.at<std::uint32_t>(jvm_.memory.at(thread + jvm_.data.thread.os_thread) + jvm_.data.thread.os_id);
}

const std::vector<JavaThread>& JavaThreads::list() {
  const wl_hotspot_guide& guide = jvm_.layout.guide;
  const auto& at = jvm_.data.thread;
  listed_.clear();
  for (const Address address : addresses()) {
    const auto fields = jvm_.memory.bytes_at(address, at.size_of);
    const auto own_id = jvm_.memory.at<std::uint32_t>(value_in<Address>(fields, at.os_thread) + at.os_id);
    const auto base = value_in<Address>(fields, guide.stack_base_at);
    const Tid id = own_id == 0 || base == 0 ? Tid{} : ids_.seen_from_outside(own_id);
    if (id != Tid{})
      listed_.push_back({address,
                         value_in<Address>(fields, 0),
                         own_id,
                         id,
                         {base - value_in<Address>(fields, guide.stack_size_at), base}});
  }
  std::ranges::sort(listed_, {}, &JavaThread::id);
  const auto twice = std::ranges::unique(listed_, {}, &JavaThread::id);
  listed_.erase(twice.begin(), twice.end());
  return listed_;
}

bool JavaThreads::is_alive(const JavaThread& thread) const {
  return jvm_.memory.at(thread.address) == thread.virtual_table && own_id_of(thread.address) == thread.own_id;
}

std::optional<JavaThread> JavaThreads::find(Tid id) {
  if (id == Tid{}) return std::nullopt;
  const auto listed = [&] {
    const auto found = std::ranges::lower_bound(listed_, id, {}, &JavaThread::id);
    return found != listed_.end() && found->id == id && is_alive(*found) ? std::optional{*found} : std::nullopt;
  };
  if (const auto thread = listed()) return thread;
  const Instant now = std::chrono::steady_clock::now();
  std::erase_if(sought_in_vain_, [now](const auto& each) { return now - each.second > kBetweenSearchesForAThread; });
  if (sought_in_vain_.contains(id)) return std::nullopt;
  list();
  const auto thread = listed();
  if (!thread && sought_in_vain_.size() < kMostJavaThreads) sought_in_vain_.emplace(id, now);
  return thread;
}

Object JavaThreads::object_of(const JavaThread& thread) {
  const Address word = jvm_.memory.at(thread.address + jvm_.data.thread.object);
  return jvm_.data.thread.is_object_in_handle ? heap_.in_handle(word) : heap_.at(word);
}

Object JavaThreads::object_of(TaskId task) {
  const auto thread = find(thread_of(task));
  return thread ? object_of(*thread) : Object{};
}

Object JavaThreads::carried_by(const JavaThread& thread) {
  const auto mounted = jvm_.data.thread.mounted_object;
  return mounted ? heap_.in_handle(jvm_.memory.at(thread.address + *mounted)).as("java/lang/VirtualThread") : Object{};
}

TaskId JavaThreads::task_of(const Object& thread) {
  const Object plain = thread.as("java/lang/Thread");
  if (thread.as("java/lang/VirtualThread")) return light_task(plain.number("tid").value_or(0));
  // Thread.eetop is the address of its JavaThread.
  const Address address = plain.number("eetop").value_or(0);
  const std::uint32_t own_id = address == 0 ? 0 : own_id_of(address);
  return own_id != 0 && object_of(JavaThread{address}) == thread ? whylag::task_of(ids_.seen_from_outside(own_id))
                                                                 : TaskId{};
}

}  // namespace whylag::runtimes::hotspot
