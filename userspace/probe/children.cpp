#include "probe/children.h"

#include "probe/translation.h"

namespace whylag::probe {
namespace {

// A burst of events is paid for by the calm of this long before it.
constexpr Duration kChildrensCredit = std::chrono::seconds{10};

}  // namespace

bool Children::add_consumer(Pid pid, std::uint32_t kernel_pid, Instant now, const Programs& programs) {
  if (!consumers_.try_emplace(pid, Consumer{kernel_pid, now - kChildrensCredit}).second) return false;
  children_.erase(pid);
  programs.adopt_children_of(kernel_pid, pid);
  return true;
}

void Children::on_event(Bytes raw) {
  const auto header = read_event<wl_header>(raw);
  const Pid pid{header.pid};
  if (header.type == WL_EVENT_CHILD_ADOPTED) {
    const auto event = read_event<wl_child>(raw);
    children_[Pid{event.pid}] = {event.kernel_pid, pid};
  } else if (header.type == WL_EVENT_PROCESS_EXIT || header.type == WL_EVENT_SERVES_KAFKA ||
             header.type == WL_EVENT_LEFT_SCOPE) {
    children_.erase(pid);
    consumers_.erase(pid);
  } else if (header.type == WL_EVENT_PROCESS_WATCHED) {
    children_.erase(pid);
  } else if (const auto child = children_.find(pid); child != children_.end()) {
    if (const auto consumer = consumers_.find(child->second.consumer); consumer != consumers_.end())
      ++consumer->second.unpaid_events;
  }
}

std::vector<Pid> Children::release_costly(Instant now, const Programs& programs) {
  for (auto& [pid, consumer] : consumers_) {
    const auto events = static_cast<std::int64_t>(std::exchange(consumer.unpaid_events, 0));
    consumer.paid_until =
        std::max(consumer.paid_until, now - kChildrensCredit) + programs.options().budget.record_interval() * events;
    if (consumer.paid_until > now && !std::exchange(consumer.is_too_costly, true))
      programs.adopt_no_children_of(consumer.kernel_pid);
  }
  std::vector<Pid> released;
  std::erase_if(children_, [&](const auto& entry) {
    const auto consumer = consumers_.find(entry.second.consumer);
    if (consumer != consumers_.end() && !consumer->second.is_too_costly) return false;
    programs.adopt_no_children_of(entry.second.kernel_pid);
    programs.unwatch(entry.second.kernel_pid);
    released.push_back(entry.first);
    return true;
  });
  return released;
}

}  // namespace whylag::probe
