#include "clients/java/duties.h"

#include "runtimes/hotspot/callees.h"

namespace whylag::clients::java {
namespace {

using runtimes::Frame;
using Names = std::initializer_list<std::string_view>;

constexpr std::size_t kMostMethodsKnown = 4096;
constexpr std::size_t kMostPollers = 1024;

bool is_any_of(const Frame& frame, Names functions) {
  return std::ranges::find(functions, frame.function) != functions.end();
}

bool is_of_jdk(const Frame& frame) {
  return std::ranges::any_of(Names{"java.", "jdk.", "sun."},
                             [&](std::string_view root) { return frame.package.starts_with(root); });
}

bool is_poll(const Frame& frame) {
  return frame.function == "KafkaConsumer.poll" && frame.package.ends_with("consumer");
}

// The client's own methods of these names are in `internals`.
bool is_rebalance_listener(const Frame& frame) {
  return !frame.package.ends_with("consumer.internals") &&
         std::ranges::any_of(Names{".onPartitionsAssigned", ".onPartitionsRevoked", ".onPartitionsLost"},
                             [&](std::string_view method) { return frame.function.ends_with(method); });
}

// These poll in one method that they call, and hand the records over in another.
bool is_frameworks_loop(const Frame& frame) {
  return is_any_of(frame, {"KafkaMessageListenerContainer$ListenerConsumer.pollAndInvoke", "StreamThread.runLoop",
                           "WorkerSinkTask.iteration"});
}

// It holds no record.
bool sleeps_between_polls(const runtimes::Task& task) {
  const auto& frames = task.frames.frames;
  const auto sleeper = std::ranges::find_if(frames, [](const Frame& frame) {
    return !is_of_jdk(frame) && !is_any_of(frame, {"Utils.sleep", "SystemTime.sleep", "ListenerUtils.stoppableSleep",
                                                   "ListenerUtils.conditionalSleep"});
  });
  if (task.awaiting != Awaiting::timer || sleeper == frames.end()) return false;
  return sleeper->function.starts_with("StreamThread.") ||
         is_any_of(*sleeper, {"KafkaMessageListenerContainer$ListenerConsumer.idleBetweenPollIfNecessary",
                              "KafkaMessageListenerContainer$ListenerConsumer.sleepFor"});
}

// Where polls are tasks of a pool or an event loop, the thread that made the last one may since have been given no
// work.
bool waits_for_work(const std::vector<Frame>& frames) {
  return std::ranges::any_of(frames, [](const Frame& frame) {
    return is_any_of(frame, {"ThreadPoolExecutor.getTask", "ForkJoinPool.awaitWork",
                             "EnhancedQueueExecutor$PoolThreadNode.park", "CoroutineScheduler$Worker.park"});
  });
}

bool is_given_records(const runtimes::hotspot::Jvm& jvm, runtimes::Address method) {
  constexpr std::array<std::string_view, 2> kListeners{"Lorg/springframework/kafka/annotation/KafkaListener;",
                                                       "Lorg/springframework/kafka/annotation/KafkaHandler;"};
  const std::string descriptor = descriptor_of(jvm, method);
  return descriptor.find("consumer/ConsumerRecord") < descriptor.find(')') || has_annotation(jvm, method, kListeners);
}

// javac names a lambda Class.lambda$method$number.
bool is_lambda_of_listener(const runtimes::hotspot::Jvm& jvm, const Frame& frame) {
  constexpr std::string_view kLambda = ".lambda$";
  const std::size_t lambda = frame.function.find(kLambda);
  if (lambda == std::string::npos) return false;
  const std::string rest = frame.function.substr(lambda + kLambda.size());
  return std::ranges::any_of(methods_beside(jvm, frame.code, rest.substr(0, rest.rfind('$'))),
                             [&](runtimes::Address method) { return is_given_records(jvm, method); });
}

}  // namespace

const Duties::Method& Duties::method_of(const Frame& frame) {
  if (methods_.size() >= kMostMethodsKnown) methods_.clear();
  Method& method = methods_[frame.code];
  if (method.name == frame.function) return method;
  return method = {frame.function, runtimes::hotspot::calls(jvm_, frame.code, "poll", "consumer/ConsumerRecords;"),
                   is_given_records(jvm_, frame.code) || is_lambda_of_listener(jvm_, frame)};
}

bool Duties::calls_poll(const Frame& frame) { return !is_of_jdk(frame) && method_of(frame).calls_poll; }

bool Duties::holds_record(const runtimes::Task& task) {
  return std::ranges::any_of(task.frames.frames,
                             [this](const Frame& frame) { return !is_of_jdk(frame) && method_of(frame).takes_record; });
}

Duty Duties::of(const runtimes::Task& task, bool is_known_poller) {
  const std::vector<Frame>& frames = task.frames.frames;
  const auto poll = std::ranges::find_if(frames, is_poll);
  const bool is_inside = poll != frames.end();
  const auto loop = std::find_if(is_inside ? poll + 1 : frames.begin(), frames.end(),
                                 [this](const Frame& frame) { return is_frameworks_loop(frame) || calls_poll(frame); });
  if (is_inside || loop != frames.end()) {
    if (pollers_.size() >= kMostPollers) pollers_.clear();
    Poller& poller = pollers_[task.id];
    poller.name = task.name;
    if (loop != frames.end() && poller.polling_class == 0) poller.polling_class = class_of_method(jvm_, loop->code);
  } else if (frames.empty() || !is_known_poller || waits_for_work(frames)) {
    return Duty::unknown;
  }
  if (is_inside) return std::any_of(frames.begin(), poll, is_rebalance_listener) ? Duty::handling : Duty::polling;
  return sleeps_between_polls(task) ? Duty::polling : Duty::handling;
}

}  // namespace whylag::clients::java
