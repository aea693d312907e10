#include <fmt/chrono.h>

#include "output/formats.h"
#include "output/json_values.h"

namespace whylag::output {

Json json_of(const CauseTime& entry) {
  Json json{{"cause", name_of(entry.cause)}, {"target", json_of(entry.target)}};
  if (entry.cause == Cause::call) json["kind"] = json_of(entry.kind);
  json["seconds"] = json_of(entry.time);
  if (entry.cause == Cause::call) json["name"] = json_of(entry.name());
  return json;
}

Json json_of(const OffsetRange& range) {
  return {{"topic", json_of(range.partition.topic)},
          {"partition", range.partition.partition},
          {"first_offset", range.first},
          {"last_offset", range.last}};
}

Json json_of(const TopicPartition& key) { return {{"topic", json_of(key.topic)}, {"partition", key.partition}}; }

Json json_of(const Note& note) { return {{"code", note.code}, {"message", note.message}}; }

Json json_of(const Stack& stack) { return {{"frames", stack.frames}, {"cut_short", stack.is_cut_short}}; }

Json json_of(const SampledFunction& function) {
  return {{"cause", name_of(function.cause)},
          {"function", function.name},
          {"samples", function.samples},
          {"share", function.share}};
}

Json json_of(const Rates& rates) { return {{"produced_per_second", rates.in}, {"consumed_per_second", rates.out}}; }

Json json_of(const ProcessExited& exit) {
  return {{"reason", name_of(exit.reason)}, {"code", json_of(exit.code)}, {"signal", json_of(exit.signal)}};
}

Json json_of(const Estimate& estimate) {
  return {{"estimate", json_of(estimate.value)}, {"least", json_of(estimate.least)}, {"most", json_of(estimate.most)}};
}

Json json_of(const Latency& latency) {
  const auto if_known = [](const Estimate& each) { return each.is_known() ? json_of(each.value) : Json{}; };
  return {{"p50", if_known(latency.p50)},
          {"p95", if_known(latency.p95)},
          {"p99", if_known(latency.p99)},
          {"max", json_of(latency.max)},
          {"bounds", {{"p50", json_of(latency.p50)}, {"p95", json_of(latency.p95)}, {"p99", json_of(latency.p99)}}},
          {"stages",
           {{"unfetched", json_of(latency.unfetched)},
            {"queued", json_of(latency.queued)},
            {"processing", json_of(latency.processing)}}},
          {"causes", json_of(latency.causes)}};
}

Json json_of(const PartitionLag& lag) {
  return {{"topic", json_of(lag.partition.topic)},
          {"partition", lag.partition.partition},
          {"state", name_of(lag.state)},
          {"error", json_of(lag.error)},
          {"position", json_of(lag.position)},
          {"committed", json_of(lag.committed)},
          {"end", json_of(lag.end)},
          {"end_age_seconds", json_of(lag.end_age)},
          {"lag_records", json_of(lag.records)},
          {"lag_seconds", json_of(lag.age)},
          {"produced_per_second", json_of(lag.produced_per_second)},
          {"partitions_of_topic", json_of(lag.partitions_of_topic)},
          {"unowned", lag.is_unowned}};
}

Json json_of(const TaskReport& task) {
  return {{"name", task.name},
          {"partitions", json_of(task.partitions)},
          {"last_poll_seconds", json_of(task.last_poll)},
          {"code", json_of(task.code)},
          {"causes", json_of(task.causes)}};
}

Json json_of(const Code& code) { return {{"function", code.function}, {"file", code.file}, {"line", code.line}}; }

Json json_of(const Verdict& verdict) {
  return {{"state", name_of(verdict.state)},
          {"trend", json_of(verdict.trend)},
          {"cause", json_of(verdict.cause)},
          {"target", json_of(verdict.target)},
          {"code", json_of(verdict.code)},
          {"summary", verdict.summary},
          {"advice", json_of(verdict.advice)},
          {"more_consumers_help", json_of(verdict.more_consumers_help)},
          {"catch_up_seconds", json_of(verdict.catch_up)}};
}

namespace {

Json with_operation(const CauseTime& entry) {
  Json json = json_of(entry);
  if (entry.cause == Cause::call) json["operation"] = json_of(entry.operation());
  return json;
}

Json dated(const SlowWork& work, const Clocks& clocks) {
  return {{"precision", name_of(work.precision)},
          {"records", work.ranges.empty() ? Json{} : Json(work.records)},
          {"ranges", json_of(work.ranges)},
          {"trace_ids", work.trace_ids},
          {"start", to_iso8601(clocks.to_wall(work.start))},
          {"seconds", json_of(work.time)},
          {"in_progress", work.in_progress},
          {"began_before_window", work.began_before_window},
          {"delayed_records", work.in_progress ? Json{} : Json(work.delayed_records)},
          {"causes", array_of(work.causes, with_operation)},
          {"code", json_of(work.stack ? work.stack->code : std::nullopt)},
          {"stack", json_of(work.stack)}};
}

Json dated(const Rebalance& rebalance, const Clocks& clocks) {
  return {{"start", to_iso8601(clocks.to_wall(rebalance.start))},
          {"seconds", json_of(rebalance.time)},
          {"paused_seconds", json_of(rebalance.paused)},
          {"in_progress", rebalance.in_progress},
          {"protocol", json_of(rebalance.protocol)},
          {"trigger", name_of(rebalance.trigger)},
          {"trigger_inferred", rebalance.trigger != Trigger::unknown && !rebalance.is_trigger_stated},
          {"reason", json_of(rebalance.reason)},
          {"causes", json_of(rebalance.causes)}};
}

Json counted(const CauseTime& entry) {
  Json json = json_of(entry);
  json["count"] = json_of(entry.count);
  return json;
}

// Calls that overlap share the handlers' time, and so does the network's part of them.
void add_peer(Json& json, const CauseTime& entry, const PeerTotals& peer) {
  json["errors"] = peer.errors;
  const bool is_measured = peer.link.round_trip && peer.time() > Duration::zero();
  const double seconds = to_seconds(std::min(entry.time, peer.time()));
  json["network_seconds"] =
      is_measured ? Json(seconds * to_seconds(peer.network_time()) / to_seconds(peer.time())) : Json{};
  json["round_trip_seconds"] = json_of(peer.link.round_trip);
  json["retransmissions"] = is_measured ? Json(peer.link.retransmissions) : Json{};
  json["connections_opened"] = peer.connections;
  json["operations"] = array_of(peer.ranked_operations(), [](const auto& each) {
    const auto& [operation, totals] = each;
    return Json{{"operation", json_of(operation)},
                {"count", totals->count()},
                {"seconds", json_of(totals->time)},
                {"p99", json_of(totals->p99())}};
  });
}

Json counted(const CauseTime& entry, const ConsumerReport& consumer) {
  const auto& records = consumer.records;
  Json json = counted(entry);
  if (entry.cause != Cause::call) return json;
  json["calls_per_record"] =
      entry.count && records > 0U ? Json(static_cast<double>(*entry.count) / static_cast<double>(*records)) : Json{};
  const PeerTotals* peer = totals_of_peer(entry, consumer);
  add_peer(json, entry, peer != nullptr ? *peer : PeerTotals{});
  return json;
}

Json dated(const ConsumerReport& consumer, const Clocks& clocks) {
  const auto pid = static_cast<std::uint32_t>(consumer.pid);
  const auto with_clocks = [&](const auto& element) { return dated(element, clocks); };
  return {{"id", fmt::format("{}/{}", pid, consumer.group.value_or(""))},
          {"pid", pid},
          {"command", json_of(consumer.command)},
          {"group", json_of(consumer.group)},
          {"client_ids", consumer.client_ids},
          {"library", json_of(consumer.library)},
          {"namespace", json_of(consumer.place.name_space)},
          {"pod", json_of(consumer.place.pod)},
          {"container", json_of(consumer.place.container)},
          {"image", json_of(consumer.place.image)},
          {"revision", json_of(consumer.place.revision)},
          {"exit", json_of(consumer.exit)},
          {"exited_at", consumer.exit ? Json(to_iso8601(clocks.to_wall(consumer.exited_at))) : Json{}},
          {"attribution", name_of(consumer.attribution)},
          {"handlers", consumer.handlers},
          {"records", json_of(consumer.records)},
          {"verdict", json_of(consumer.verdict)},
          {"handler_time",
           array_of(consumer.handler_time, [&](const CauseTime& entry) { return counted(entry, consumer); })},
          {"background", array_of(consumer.background, [](const CauseTime& entry) { return counted(entry); })},
          {"tasks", json_of(consumer.tasks)},
          {"top_functions", json_of(consumer.functions)},
          {"rates", json_of(consumer.evidence.rates)},
          {"latency", json_of(consumer.latency)},
          {"partitions", json_of(consumer.partitions)},
          {"slow_work", array_of(consumer.slow_work, with_clocks)},
          {"rebalances", array_of(consumer.rebalances, with_clocks)},
          {"coverage",
           {{"precision", name_of(consumer.precision)},
            {"transport", json_of(consumer.transport)},
            {"sampled_fraction", consumer.totals.sampled_fraction()}}},
          {"commit_failures", consumer.commit_failures},
          {"notes", json_of(consumer.notes)}};
}

}  // namespace

std::string to_iso8601(WallTime time) {
  const auto second = std::chrono::floor<std::chrono::seconds>(time);
  return fmt::format("{:%FT%T}.{:03}Z", fmt::gmtime(second.time_since_epoch().count()), (time - second).count());
}

std::string to_log_line(WallTime time, const LogFields& fields) {
  Json json{{"time", to_iso8601(time)}};
  for (const auto& [name, value] : fields) {
    if (!value.empty()) json[name] = value;
  }
  return text_of(json) + "\n";
}

std::string to_json(const Report& report) {
  const Json json{
      {"schema", 1},
      {"window",
       {{"start", to_iso8601(report.start.to_wall(report.start.monotonic))}, {"seconds", json_of(report.length)}}},
      {"consumers",
       array_of(report.consumers, [&](const ConsumerReport& consumer) { return dated(consumer, report.start); })},
      {"probe",
       {{"lost_events", report.probe.lost_events},
        {"decode_errors", report.probe.decode_errors},
        {"cpu_seconds", json_of(report.probe.cpu)},
        {"notes", json_of(report.probe.notes)}}}};
  return text_of(json, 2) + "\n";
}

}  // namespace whylag::output
