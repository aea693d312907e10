#include "clients/go/duties.h"

namespace whylag::clients::go {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t kMostRemembered = 4096;
constexpr std::size_t kMostCallsAbovePoll = 4;

constexpr std::array kPolls{"github.com/twmb/franz-go/pkg/kgo.(*Client).PollFetches"sv,
                            "github.com/twmb/franz-go/pkg/kgo.(*Client).PollRecords"sv,
                            "github.com/twmb/franz-go/pkg/kgo.(*GroupTransactSession).PollFetches"sv,
                            "github.com/twmb/franz-go/pkg/kgo.(*GroupTransactSession).PollRecords"sv,
                            "github.com/segmentio/kafka-go.(*Reader).FetchMessage"sv,
                            "github.com/confluentinc/confluent-kafka-go/kafka.(*Consumer).Poll"sv,
                            "github.com/confluentinc/confluent-kafka-go/kafka.(*Consumer).ReadMessage"sv,
                            "github.com/confluentinc/confluent-kafka-go/v2/kafka.(*Consumer).Poll"sv,
                            "github.com/confluentinc/confluent-kafka-go/v2/kafka.(*Consumer).ReadMessage"sv};
// It also commits, and meanwhile holds a record.
constexpr std::string_view kFetchAndCommit = "github.com/segmentio/kafka-go.(*Reader).ReadMessage";
// What is left of confluent-kafka-go's Poll where that is inlined. Its producers call it too.
constexpr std::string_view kEventPoll = "/kafka.(*handle).eventPoll";

bool awaits_records(std::string_view name) {
  return std::ranges::any_of(kPolls, std::bind_front(runtimes::go::is_named, name));
}

bool takes_records(std::string_view name) {
  return awaits_records(name) || runtimes::go::is_named(name, kFetchAndCommit);
}

bool is_own(const runtimes::go::Site& site) { return site.calls.back().frame.is_library == false; }

template <typename Key, typename Value, typename WorkOut>
Value remembered(std::map<Key, Value>& known, const Key& key, const WorkOut& work_out) {
  if (const auto found = known.find(key); found != known.end()) return found->second;
  const Value value = work_out();
  if (known.size() >= kMostRemembered) known.clear();
  return known[key] = value;
}

}  // namespace

Duties::Duties(runtimes::go::Process& process)
    : memory_(&process.types().memory()),
      code_(&process.code()),
      polls_(code_->find([](std::string_view name) { return takes_records(name) || name.ends_with(kEventPoll); })) {}

bool Duties::is_poll(Address call, Address target) {
  if (!polls_.contains(target)) return false;
  const auto callee = code_->site_at(target);
  const auto caller = code_->site_at(call);
  return callee && caller &&
         (takes_records(callee->function()) || std::ranges::any_of(caller->calls, takes_records, &Site::Call::name));
}

bool Duties::wraps_poll(Address function) {
  return remembered(wrappers_, function, [&] {
    if (std::ranges::none_of(code_->likely_callees(function), [&](Address each) { return polls_.contains(each); }))
      return false;
    const auto instructions = code_->instructions_of(function);
    return std::ranges::any_of(instructions.calls(),
                               [&](const auto& call) { return is_poll(call.first, call.second); });
  });
}

// The application's own function that polls counts as a poll, but only in a loop: else it may have been the whole job.
Duties::Order Duties::work_out_order(const Site& site) {
  const auto may_poll = [&](Address callee) { return polls_.contains(callee) || (is_own(site) && wraps_poll(callee)); };
  if (std::ranges::none_of(code_->likely_callees(site.entry), may_poll)) return Order::apart;
  const auto instructions = code_->instructions_of(site.entry);
  const Address here = instructions.start_of(site.address);
  const std::set<Address> ahead = instructions.after(here);
  Order order = Order::apart;
  for (const auto& [call, target] : instructions.calls()) {
    const bool is_direct = is_poll(call, target);
    if (!(is_direct || (is_own(site) && wraps_poll(target))) || (call == here && !is_direct)) continue;
    if (call != here && !instructions.after(call).contains(here)) continue;
    if (ahead.contains(call)) return Order::between_polls;
    if (is_direct) order = Order::after_poll;
  }
  return order;
}

Duties::Order Duties::order_of(const Site& site) {
  return remembered(orders_, site.address, [&] { return work_out_order(site); });
}

// A closure is made just before the call that it is given to, with at most the runtime's allocating in between. One
// that captures nothing is a word that holds its function's address.
bool Duties::is_given_poll(const Site& site) {
  return remembered(given_polls_, site.address, [&] {
    const auto instructions = code_->instructions_of(site.entry);
    const Address here = instructions.start_of(site.address);
    Address from = 0;
    for (const auto& [call, target] : instructions.calls()) {
      const auto callee = call < here ? code_->site_at(target) : nullptr;
      const bool allocates = callee && (callee->function().starts_with("runtime.newobject") ||
                                        callee->function().starts_with("runtime.mallocgc") ||
                                        callee->function().starts_with("runtime.gcWriteBarrier"));
      if (call < here && !allocates) from = call;
    }
    return std::ranges::any_of(instructions.data(from, here),
                               [&](Address each) { return wraps_poll(each) || wraps_poll(memory_->at(each)); });
  });
}

bool Duties::loops_over_a_closure(const Site& site) {
  return remembered(closure_loops_, site.address, [&] {
    const auto instructions = code_->instructions_of(site.entry);
    const std::set<Address> ahead = instructions.after(site.address);
    const Address here = instructions.start_of(site.address);
    return std::ranges::any_of(instructions.calls(), [&](const auto& call) {
      return call.second == 0 && ahead.contains(call.first) && instructions.after(call.first).contains(here);
    });
  });
}

bool Duties::share_a_loop(const Site& site, Address other) {
  return remembered(loops_, std::pair{site.address, other}, [&] {
    const auto instructions = code_->instructions_of(site.entry);
    return instructions.after(site.address).contains(instructions.start_of(other)) &&
           instructions.after(other).contains(instructions.start_of(site.address));
  });
}

void Duties::learn(const runtimes::go::Goroutine& goroutine, std::size_t poll) {
  for (const auto& caller : first_of(std::span{goroutine.activations}.subspan(poll), kMostCallsAbovePoll + 1)) {
    if (takes_records(caller.site->function()) || !share_a_loop(*caller.site, caller.site->address)) continue;
    if (seen_polling_.size() >= kMostRemembered) seen_polling_.clear();
    seen_polling_[goroutine.id] = caller.site;
    return;
  }
}

// A poll that is not in a loop may have been the only one, unless a loop further out comes back to it.
bool Duties::is_between_polls(const runtimes::go::Goroutine& goroutine) {
  const auto seen = seen_polling_.find(goroutine.id);
  bool has_polled = false;
  const Site* callee = nullptr;
  for (const auto& [site, top] : goroutine.activations) {
    const Order order = order_of(*site);
    if (order == Order::between_polls || (has_polled && share_a_loop(*site, site->address))) return true;
    if (seen != seen_polling_.end() && seen->second->entry == site->entry && share_a_loop(*site, seen->second->address))
      return true;
    if (callee != nullptr && is_own(*site) && is_given_poll(*site) && loops_over_a_closure(*callee)) return true;
    has_polled |= order == Order::after_poll;
    callee = site.get();
  }
  return false;
}

Duty Duties::duty_of(const runtimes::go::Goroutine& goroutine) {
  if (polls_.empty()) return Duty::unknown;
  bool is_called_back = false;
  for (std::size_t depth = 0; depth < goroutine.activations.size(); ++depth) {
    for (const Site::Call& call : goroutine.activations[depth].site->calls) {
      is_called_back |= call.frame.is_library == false;
      if (!awaits_records(call.name)) continue;
      learn(goroutine, depth);
      return is_called_back ? Duty::unknown : Duty::polling;
    }
  }
  return is_between_polls(goroutine) ? Duty::handling : Duty::unknown;
}

}  // namespace whylag::clients::go
