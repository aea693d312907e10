#include "cli/pipeline.h"

#include "diagnosis/diagnosis.h"
#include "kafka/trace_context.h"

namespace whylag::cli {

void Pipeline::add(std::vector<Observation> observations) {
  for (Observation& observation : observations) add(std::move(observation));
}

void Pipeline::add(Observation observation) {
  const auto add_fact = [&](KafkaFact fact) {
    ledger_.add({.time = observation.time, .pid = observation.pid, .tid = observation.tid, .what = std::move(fact)});
  };
  if (auto* chunk = std::get_if<Chunk>(&observation.what)) {
    for (KafkaFact& fact : decoder_.add(observation.pid, std::move(*chunk))) add_fact(std::move(fact));
    return;
  }
  if (auto* record = std::get_if<RecordTaken>(&observation.what)) {
    record->trace_id = kafka::find_trace_id(record->encoded_headers);
  } else if (const auto* client = std::get_if<ClientIdentified>(&observation.what)) {
    for (const auto& [id, name] : client->topics)
      add_fact({{}, std::nullopt, TopicNamed{kafka::spell_topic_id(id), name}});
  } else if (std::holds_alternative<ProcessExited>(observation.what)) {
    decoder_.forget(observation.pid);
  }
  ledger_.add(std::move(observation));
}

void Pipeline::restart(Instant now) {
  ledger_.restart(now);
  start_ = {now, start_.wall + (now - start_.monotonic)};
}

Report Pipeline::close(Instant now) {
  Report report{start_, now - start_.monotonic, ledger_.close(now), {}};
  report.probe.decode_errors = decoder_.errors();
  diagnosis::diagnose(report.consumers, thresholds_, report.length);
  return report;
}

}  // namespace whylag::cli
