#include "clients/python/duties.h"

#include "clients/python/consumer.h"
#include "runtimes/libraries.h"

namespace whylag::clients::python {
namespace {

using runtimes::Frame;
using runtimes::python::Generator;
using runtimes::python::Tasks;

constexpr Duration kBetweenSearches = std::chrono::seconds{5};
constexpr std::size_t kMostFunctions = 2048;
constexpr std::size_t kMostPollers = 1024;
constexpr std::size_t kMostLoops = 8;
constexpr std::size_t kMostNestedBlocks = 8;

bool is_clients_poll(const Frame& frame) {
  const std::string name = plain_name_of(frame);
  if (frame.package.ends_with("/kafka/consumer/"))
    return frame.file == "group.py" && (name == "poll" || name == "__next__");
  if (frame.package.ends_with("/aiokafka/consumer/"))
    return frame.file == "consumer.py" && (name == "getone" || name == "getmany" || name == "__anext__");
  return frame.package.ends_with("/confluent_kafka/aio/") && frame.file.ends_with("Consumer.py") &&
         (name == "poll" || name == "consume");
}

bool is_under(const Frame& frame, std::initializer_list<std::string_view> folders) {
  return std::ranges::any_of(folders,
                             [&](std::string_view each) { return frame.package.find(each) != std::string::npos; });
}

bool is_standard(const Frame& frame) { return runtimes::is_library(frame) && !is_under(frame, {"-packages/"}); }

// The application's, or a framework's.
bool may_take_records(const Frame& frame) {
  return !is_standard(frame) &&
         !is_under(frame, {"-packages/kafka/", "-packages/aiokafka/", "-packages/confluent_kafka/"});
}

}  // namespace

Duty Duties::of(Tasks& tasks, bool waits_for_librdkafka) {
  objects_ = &tasks.objects();
  const Tasks::Reading& reading = tasks.last_reading();
  const Stack stack{reading.stack};
  const auto poll = std::ranges::find_if(stack, is_clients_poll, &Called::frame);
  if (waits_for_librdkafka || poll != stack.end()) {
    has_client_ = true;
    has_client_in_python_ |= !waits_for_librdkafka && !is_under(poll->frame, {"/confluent_kafka/"});
    remember_loops(reading.task, waits_for_librdkafka ? stack : Stack{poll, stack.end()});
    // A deserializer or a listener that the client has called.
    const bool is_called_back =
        !waits_for_librdkafka && !std::ranges::all_of(stack.begin(), poll, runtimes::is_library, &Called::frame);
    return is_called_back ? Duty::handling : Duty::polling;
  }
  if (stack.empty() || !has_client(std::chrono::steady_clock::now())) return Duty::unknown;

  // It is on its way into or out of a poll in C, or awaits one that another task makes for it.
  const auto own = std::ranges::find_if(stack, may_take_records, &Called::frame);
  const bool may_be_polling =
      !reading.wait || !reading.wait->is_blocked() || (own == stack.begin() && reading.wait->futex() != 0);
  if (own != stack.end() && may_be_polling && is_at_poll(*own)) return Duty::polling;

  for (auto each = own; each != stack.end(); ++each) {
    if (!may_take_records(each->frame)) continue;
    if (is_in_remembered_loop(reading.task, *each) || polls_again({each, stack.end()}) || iterates_over_consumer(*each))
      return Duty::handling;
  }
  return Duty::unknown;
}

bool Duties::has_client(Instant now) {
  if (has_client_ || now < next_search_) return has_client_;
  next_search_ = now + kBetweenSearches;
  has_client_in_python_ = objects_->module_named("kafka") != 0 || objects_->module_named("aiokafka") != 0;
  return has_client_ = has_client_in_python_ || objects_->module_named("confluent_kafka") != 0;
}

std::uint64_t Duties::place_of(const Called& called) const {
  return objects_->layout().place_in(called.activation.code(), called.activation.words[WL_PYTHON_INSTRUCTION]);
}

const Duties::Function& Duties::function_of(const Called& called) {
  const std::pair key{called.activation.code(), called.activation.words[WL_PYTHON_NAME]};
  if (const auto known = functions_.find(key); known != functions_.end()) return known->second;
  if (functions_.size() >= kMostFunctions) functions_.clear();
  Function& function = functions_[key];
  const auto code = runtimes::python::bytecode_of(*objects_, key.first);
  if (!code) return function;
  function.loops.loops = code->loops;
  if (!code->loops.empty()) function.sites = indirect_sites(called, *code);
  for (const Bytecode::Reference& each : code->references) {
    // An application's own consume() may only be named, as a thread's target.
    const bool is_called = each.is_called || each.name != "consume";
    if (is_poll(*code, each)) function.sites.push_back({each.place, each.line, is_called, true});
  }
  return function;
}

// Where a loop calls a function of its module, or a method of its class, that polls. One that has a loop of its own
// may only have been named, as a thread's target.
std::vector<Duties::Site> Duties::indirect_sites(const Called& called, const Bytecode& code) {
  std::vector<Site> sites;
  for (const Callee& callee : callees_in_loops(*objects_, called, code)) {
    const auto gives_records = [&](const Bytecode::Reference& inner) {
      return is_poll(callee.code, inner) && (callee.reference.is_called || !callee.code.loop_around(inner.place));
    };
    if (std::ranges::any_of(callee.code.references, gives_records))
      sites.push_back({callee.reference.place, callee.reference.line});
  }
  return sites;
}

bool Duties::is_at_poll(const Called& called) {
  return std::ranges::any_of(function_of(called).sites, [&](const Site& site) {
    return site.is_direct && site.line == called.frame.line && site.place <= place_of(called);
  });
}

// Of the first of these. A poll that is in no loop, like one that waits for an assignment at the start, does not make
// a handler of what follows it.
bool Duties::polls_again(Stack stack) {
  const std::uint64_t place = place_of(stack.front());
  const Function function = function_of(stack.front());
  const auto is_in_loop = [this](const Called& caller) { return may_take_records(caller.frame) && loop_of(caller); };
  return std::ranges::any_of(function.sites, [&](const Site& site) {
    if (const auto loop = function.loops.loop_around(site.place)) return loop->holds(place);
    return site.is_called && site.place < place && std::ranges::any_of(stack.subspan(1), is_in_loop);
  });
}

// A `for` keeps its iterator among the lowest operands, above those of the blocks around it. Only types are read.
bool Duties::iterates_over_consumer(const Called& called) {
  if (!loop_of(called)) return false;
  const auto operands = runtimes::python::lowest_operands_of(*objects_, called.activation, kMostNestedBlocks);
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const auto types = objects_->types_of(operands[i]);
    if (types.empty()) break;
    if (is_consumer(*objects_, operands[i])) return true;
    const std::string& type = types.front();
    if (type.ends_with("generator") && yields_records(operands[i])) return true;
    // From 3.14 a `with` keeps its __exit__ unbound, and then its object.
    if (objects_->layout().minor >= 14 && is_exit(operands[i])) {
      ++i;
    } else if (!type.ends_with("iterator") && !type.ends_with("generator") && !type.ends_with("method")) {
      break;
    }
  }
  return false;
}

bool Duties::is_exit(Address function) {
  constexpr std::uint64_t kName = 32;
  constexpr std::uint64_t kDescriptorsName = 24;
  const bool is_in_c = objects_->is_a(function, "method_descriptor");
  if (!is_in_c && !objects_->is_a(function, "function")) return false;
  return objects_->text_of(objects_->memory().at(function + (is_in_c ? kDescriptorsName : kName))).ends_with("exit__");
}

bool Duties::yields_records(Address generator) {
  const Generator read = runtimes::python::generator_at(*objects_, generator);
  if (read.state != Generator::State::suspended) return false;
  const Called called{read.activation};
  const auto first = runtimes::python::lowest_operands_of(*objects_, called.activation, 1).front();
  return polls_again({&called, 1}) || (read.awaited != 0 && is_consumer(*objects_, first));
}

// Beyond the standard library's frames is an event loop or a pool, which also runs other work.
void Duties::remember_loops(TaskId task, Stack stack) {
  if (loops_.size() >= kMostPollers && !loops_.contains(task)) loops_.clear();
  for (const Called& each : stack) {
    if (is_standard(each.frame)) break;
    const auto loop = may_take_records(each.frame) && !is_in_remembered_loop(task, each) ? loop_of(each) : std::nullopt;
    if (loop && loops_[task].size() < kMostLoops) loops_[task].push_back({each.activation.code(), *loop});
  }
}

bool Duties::is_in_remembered_loop(TaskId task, const Called& called) const {
  const auto known = loops_.find(task);
  return known != loops_.end() && std::ranges::any_of(known->second, [&](const PollLoop& each) {
           return each.code == called.activation.code() && each.loop.holds(place_of(called));
         });
}

}  // namespace whylag::clients::python
