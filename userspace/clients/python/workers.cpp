#include "clients/python/workers.h"

#include <ranges>

#include "runtimes/libraries.h"

namespace whylag::clients::python {
namespace {

constexpr std::size_t kMostKnownOfEach = 1024;
constexpr std::size_t kMostFramesWithRecord = 64;

bool starts_tasks(const std::string& name) {
  return name == "create_task" || name == "ensure_future" || name == "gather" || name == "start_soon" ||
         name == "submit" || name == "map";
}

bool awaits_queue(const runtimes::Frame& frame) {
  return runtimes::is_library(frame) && frame.file.starts_with("queue") && plain_name_of(frame) == "get";
}

bool is_executors(const Called& called) { return called.frame.package.ends_with("/concurrent/futures/"); }

}  // namespace

void Workers::learn(const Bytecode& code, bool only_in_loops) {
  const auto counts = [&](const Bytecode::Reference& each) { return !only_in_loops || code.loop_around(each.place); };
  auto references = code.references | std::views::filter(counts);
  const bool has_start = std::ranges::any_of(references, starts_tasks, &Bytecode::Reference::name);
  for (const Bytecode::Reference& each : references) {
    if (has_start && started_.size() < kMostKnownOfEach) started_.insert(each.name);
    if (each.is_attribute && (each.name == "put" || each.name == "put_nowait") && queues_.size() < kMostKnownOfEach)
      queues_.insert(each.owner);
  }
}

void Workers::learn_from_taker(runtimes::python::Tasks& tasks) {
  for (const Called& called : tasks.last_reading().stack) {
    if (runtimes::is_library(called.frame) || studied_.size() >= kMostKnownOfEach ||
        !studied_.insert(called.activation.code()).second)
      continue;
    const auto code = runtimes::python::bytecode_of(tasks.objects(), called.activation.code());
    if (!code) continue;
    learn(*code, true);
    for (const Callee& callee : callees_in_loops(tasks.objects(), called, *code)) learn(callee.code, false);
    constexpr std::size_t kMostVariables = 32;
    for (const runtimes::Address variable :
         runtimes::python::references_in(tasks.objects(), called.activation, kMostVariables)) {
      const auto closure =
          runtimes::python::bytecode_of(tasks.objects(), runtimes::python::code_of_function(tasks.objects(), variable));
      if (closure) learn(*closure, false);
    }
    queue_loops_.clear();
  }
}

// A worker is often given its queue under another name, so the word is enough.
bool Workers::loops_over_a_fed_queue(runtimes::python::Objects& objects, runtimes::Address code) {
  if (const auto known = queue_loops_.find(code); known != queue_loops_.end()) return known->second;
  if (queue_loops_.size() >= kMostKnownOfEach) queue_loops_.clear();
  const Bytecode read = runtimes::python::bytecode_of(objects, code).value_or(Bytecode{});
  return queue_loops_[code] = std::ranges::any_of(read.references, [&](const Bytecode::Reference& each) {
           const bool is_fed =
               (!each.owner.empty() && queues_.contains(each.owner)) || each.owner == "queue" || each.owner == "q";
           return each.name == "get" && is_fed && read.loop_around(each.place);
         });
}

// Only the types of a function's first variables are read.
bool Workers::holds_record(runtimes::python::Tasks& tasks) {
  constexpr std::size_t kVariablesSearched = 8;
  constexpr int kSearchesOfAFunction = 8;
  runtimes::python::Objects& objects = tasks.objects();
  if (searched_in_vain_.size() >= kMostKnownOfEach) searched_in_vain_.clear();
  return std::ranges::any_of(first_of(tasks.last_reading().stack, kMostFramesWithRecord), [&](const Called& called) {
    if (called.frame.package.ends_with("/faust/agents/")) return true;
    int& in_vain = searched_in_vain_[called.activation.code()];
    if (in_vain >= kSearchesOfAFunction) return false;
    const bool has_one = std::ranges::any_of(
        runtimes::python::references_in(objects, called.activation, kVariablesSearched), [&](runtimes::Address each) {
          return objects.is_a(each, "ConsumerRecord") || objects.is_a(each, "cimpl.Message");
        });
    in_vain = has_one ? std::numeric_limits<int>::min() : in_vain + 1;
    return has_one;
  });
}

Employment Workers::employment_of(runtimes::python::Tasks& tasks, Awaiting awaiting) {
  if (const Employment by_code = employment_by_code(tasks); by_code != Employment::none) return by_code;
  // One that waits for work may still have its last record.
  const bool is_in_work = awaiting == Awaiting::peer || awaiting == Awaiting::timer || awaiting == Awaiting::lock;
  return is_in_work && holds_record(tasks) ? Employment::busy : Employment::none;
}

Employment Workers::employment_by_code(runtimes::python::Tasks& tasks) {
  const std::vector<Called>& stack = tasks.last_reading().stack;
  const bool is_thread = thread_of(tasks.last_reading().task) != Tid{};
  const auto outermost = std::ranges::find_if_not(stack.rbegin(), stack.rend(), runtimes::is_library, &Called::frame);
  if (outermost == stack.rend()) return Employment::none;
  const bool was_started = started_.contains(plain_name_of(outermost->frame)) &&
                           (!is_thread || std::any_of(stack.rbegin(), outermost, is_executors));
  if (!was_started && (queues_.empty() || !loops_over_a_fed_queue(tasks.objects(), outermost->activation.code())))
    return Employment::none;
  are_known_ |= !is_thread;
  // A queue that is written in C has no frame.
  const bool may_await_queue =
      !was_started && is_thread && stack.size() == static_cast<std::size_t>(outermost - stack.rbegin()) + 1;
  return may_await_queue || std::ranges::any_of(stack, awaits_queue, &Called::frame) ? Employment::idle
                                                                                     : Employment::busy;
}

}  // namespace whylag::clients::python
