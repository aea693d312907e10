#include "clients/python/workers.h"

#include <ranges>

#include "runtimes/libraries.h"

namespace whylag::clients::python {
namespace {

constexpr std::size_t kMostKnownOfEach = 1024;

bool starts_tasks(const std::string& name) {
  return name == "create_task" || name == "ensure_future" || name == "gather" || name == "start_soon";
}

bool awaits_queue(const runtimes::Frame& frame) {
  return frame.package.ends_with("/asyncio/") && frame.file == "queues.py" && plain_name_of(frame) == "get";
}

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

Employment Workers::employment_of(runtimes::python::Tasks& tasks) {
  const std::vector<Called>& stack = tasks.last_reading().stack;
  if (stack.empty()) return Employment::none;
  const Called& outermost = stack.back();
  const bool is_worker = !runtimes::is_library(outermost.frame) &&
                         (started_.contains(plain_name_of(outermost.frame)) ||
                          (!queues_.empty() && loops_over_a_fed_queue(tasks.objects(), outermost.activation.code())));
  are_known_ |= is_worker;
  if (!is_worker) return Employment::none;
  return awaits_queue(stack.front().frame) ? Employment::idle : Employment::busy;
}

}  // namespace whylag::clients::python
