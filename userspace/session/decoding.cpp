#include "session/decoding.h"

#include "protocols/kafka/protocol.h"
#include "protocols/kafka/trace_context.h"

namespace whylag::session {
namespace {

void keep_only_trace_context(RecordTaken& record) {
  const kafka::TraceContext trace = kafka::find_trace_context(record.encoded_headers);
  record.trace_id = trace.id.text();
  record.span_id = trace.span;
  record.encoded_headers.clear();
}

}  // namespace

void Decoding::add(Event&& event) {
  const auto add_fact = [&](KafkaFact fact) {
    sink_({.time = event.time, .pid = event.pid, .tid = event.tid, .what = std::move(fact)});
  };
  if (auto* chunk = std::get_if<Chunk>(&event.what)) {
    for (KafkaFact& fact : decoder_.add(event.pid, std::move(*chunk), event.time)) add_fact(std::move(fact));
    return;
  }
  if (const auto* excerpt = std::get_if<Excerpt>(&event.what)) {
    if (event.after_loss) sink_({event.time, event.pid, event.tid, event.role, true, CallDescribed{}});
    for (auto& fact : calls_.add(*excerpt))
      sink_({event.time, event.pid, event.tid, event.role, false, std::move(fact)});
    return;
  }
  if (const auto* reset = std::get_if<SocketReset>(&event.what)) calls_.forget(reset->inode);
  auto* marked = std::get_if<RecordMarked>(&event.what);
  if (auto* record = marked != nullptr ? &marked->record : std::get_if<RecordTaken>(&event.what)) {
    keep_only_trace_context(*record);
  } else if (auto* sample = std::get_if<QueueSampled>(&event.what); sample != nullptr && sample->next) {
    keep_only_trace_context(*sample->next);
  } else if (auto* handed = std::get_if<RecordHanded>(&event.what); handed != nullptr && handed->record) {
    keep_only_trace_context(*handed->record);
  } else if (const auto* client = std::get_if<ClientIdentified>(&event.what)) {
    for (const auto& [id, name] : client->topics) add_fact({.what = TopicNamed{kafka::spell_topic_id(id), name}});
  } else if (auto* state = std::get_if<ClientState>(&event.what)) {
    for (const auto& [id, name] : std::exchange(state->topics, {}))
      add_fact({.what = TopicNamed{kafka::spell_topic_id(id), name}});
  } else if (std::holds_alternative<ProcessExited>(event.what) || std::holds_alternative<ServesKafka>(event.what)) {
    decoder_.forget(event.pid);
  }
  sink_(std::move(event));
}

}  // namespace whylag::session
