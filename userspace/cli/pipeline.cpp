#include "cli/pipeline.h"

#include <utility>

#include "kafka/protocol.h"
#include "kafka/trace_context.h"

namespace whylag::cli {

void Pipeline::add(Observation&& observation) {
  const auto add_fact = [&](KafkaFact fact) {
    ledger_.add({.time = observation.time, .pid = observation.pid, .tid = observation.tid, .what = std::move(fact)});
  };
  if (auto* chunk = std::get_if<Chunk>(&observation.what)) {
    for (KafkaFact& fact : decoder_.add(observation.pid, std::move(*chunk), observation.time))
      add_fact(std::move(fact));
    return;
  }
  if (const auto* snapshot = std::get_if<SnapshotEnded>(&observation.what)) {
    // The first one is taken as the window opens.
    if (!sink_ || snapshot->began - start_.monotonic < std::chrono::milliseconds{500}) return;
    return sink_(end_period(observation.time, ledger_.cut({snapshot->began, observation.time})));
  }
  if (auto* record = std::get_if<RecordTaken>(&observation.what)) {
    const kafka::TraceContext trace = kafka::find_trace_context(record->encoded_headers);
    record->trace_id = trace.id.text();
    record->span_id = trace.span;
  } else if (const auto* client = std::get_if<ClientIdentified>(&observation.what)) {
    for (const auto& [id, name] : client->topics)
      add_fact({{}, std::nullopt, TopicNamed{kafka::spell_topic_id(id), name}});
  } else if (std::holds_alternative<ProcessExited>(observation.what)) {
    decoder_.forget(observation.pid);
  }
  ledger_.add(std::move(observation));
}

void Pipeline::step_clock(Instant now, Duration step) {
  start_.wall += step;
  ledger_.step_clock(now, step);
}

Report Pipeline::end_period(Instant now, std::vector<ConsumerReport> consumers) {
  const Clocks start = std::exchange(start_, {now, start_.wall + (now - start_.monotonic)});
  const std::uint64_t errors = decoder_.errors();
  return {start,
          now - start.monotonic,
          std::move(consumers),
          {.decode_errors = errors - std::exchange(errors_before_, errors)}};
}

}  // namespace whylag::cli
