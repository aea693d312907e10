#include "output/otlp.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "output/json_values.h"
#include "output/phrases.h"

namespace whylag::output {
namespace {

constexpr int kInternalSpan = 1;
constexpr int kConsumerSpan = 5;
constexpr std::size_t kMostLinks = 32;
constexpr std::size_t kMostCauseSpans = 16;

// What is not known is left out.
class Attributes {
 public:
  Attributes& text(std::string_view key, std::string_view value) {
    return value.empty() ? *this : add(key, "stringValue", value);
  }
  // OTLP's JSON spells 64-bit integers as strings.
  template <typename Integer>
  Attributes& number(std::string_view key, Integer value) {
    return add(key, "intValue", std::to_string(value));
  }
  [[nodiscard]] const nlohmann::json& json() const { return json_; }

 private:
  Attributes& add(std::string_view key, const char* type, std::string_view value) {
    json_.push_back({{"key", key}, {"value", {{type, value}}}});
    return *this;
  }

  nlohmann::json json_ = nlohmann::json::array();
};

std::string hex_of(std::uint64_t id) { return fmt::format("{:016x}", id); }

// SkyWalking's IDs are not.
bool is_otlp_id(const TraceId& id) { return id.size() == 32 && id.find_first_of(".-") == TraceId::npos; }

nlohmann::json span_of(const std::string& trace, const std::string& name, Interval time, const Clocks& clocks,
                       std::mt19937_64& random) {
  const auto stamp = [&](Instant at) {
    return std::to_string((clocks.wall + (at - clocks.monotonic)).time_since_epoch().count());
  };
  return {{"traceId", trace},      {"spanId", hex_of(random() | 1U)},        {"name", name},
          {"kind", kInternalSpan}, {"startTimeUnixNano", stamp(time.begin)}, {"endTimeUnixNano", stamp(time.end)}};
}

Attributes resource_of(const ConsumerReport& consumer) {
  Attributes resource;
  return resource.text("service.name", consumer.group.value_or(consumer.command))
      .number("process.pid", static_cast<std::uint32_t>(consumer.pid))
      .text("k8s.namespace.name", consumer.place.name_space)
      .text("k8s.pod.name", consumer.place.pod)
      .text(consumer.place.pod.empty() ? "container.name" : "k8s.container.name", consumer.place.container);
}

Attributes attributes_of(const ConsumerReport& consumer, const SlowWork& work, const std::string& topic) {
  Attributes all;
  all.text("messaging.system", "kafka")
      .text("messaging.operation.name", "process")
      .text("messaging.operation.type", "process");
  all.text("messaging.destination.name", topic).text("messaging.consumer.group.name", consumer.group.value_or(""));
  if (consumer.client_ids.size() == 1) all.text("messaging.client.id", consumer.client_ids.front());
  if (work.ranges.size() == 1) {
    const OffsetRange& range = work.ranges.front();
    all.text("messaging.destination.partition.id", std::to_string(range.partition.partition));
    if (range.first == range.last) all.number("messaging.kafka.offset", range.first);
  }
  if (work.precision == Precision::batch) all.number("messaging.batch.message_count", work.records);
  all.text("whylag.precision", name_of(work.precision)).text("whylag.offsets", offsets_of(work));
  if (!work.causes.empty())
    all.text("whylag.cause", name_of(work.causes.front().cause)).text("whylag.target", work.causes.front().target);
  if (const auto code = work.stack ? work.stack->code : std::nullopt)
    all.text("code.function.name", code->function)
        .text("code.file.path", code->file)
        .number("code.line.number", code->line);
  return all;
}

// In OpenTelemetry's words for the protocol.
void add_operation(Attributes& all, const CauseTime& call) {
  const std::map<std::string_view, std::string_view> databases{{name_of(Protocol::postgres), "postgresql"},
                                                               {name_of(Protocol::mysql), "mysql"},
                                                               {name_of(Protocol::redis), "redis"},
                                                               {name_of(Protocol::mongodb), "mongodb"}};
  const std::string operation = call.operation() == kHandshake ? "" : call.operation();
  const std::string verb = operation.substr(0, operation.find(' '));
  const std::string rest = operation.substr(std::min(verb.size() + 1, operation.size()));
  if (const auto database = databases.find(call.kind); database != databases.end()) {
    all.text("db.system.name", database->second).text("db.operation.name", verb);
    if (!rest.empty())
      call.kind == name_of(Protocol::mongodb) ? all.text("db.collection.name", rest)
                                              : all.text("db.query.text", operation);
  } else if (call.kind == name_of(Protocol::grpc)) {
    const std::size_t slash = verb.find('/');
    all.text("rpc.system", "grpc");
    if (slash != std::string::npos)
      all.text("rpc.service", verb.substr(0, slash)).text("rpc.method", verb.substr(slash + 1));
  } else if (call.kind == name_of(Protocol::http) || call.kind == name_of(Protocol::http2)) {
    all.text("http.request.method", verb).text("url.template", rest);
  }
}

Attributes attributes_of(const CauseTime& cause) {
  Attributes all;
  all.text("whylag.cause", name_of(cause.cause)).text("whylag.target", cause.target).text("whylag.kind", cause.kind);
  if (cause.count) all.number("whylag.count", *cause.count);
  if (cause.cause == Cause::disk || cause.cause == Cause::parse) all.text("file.path", cause.target);
  if (cause.cause == Cause::call) add_operation(all, cause);
  const std::size_t colon = cause.target.rfind(':');
  if (cause.cause != Cause::call || cause.kind == kInbound || colon == std::string::npos ||
      cause.target.find_first_of("/@") == 0)
    return all;
  const std::string address = address_in(cause.target);
  return all.text("server.address", cause.name().empty() ? address : cause.name())
      .text("network.peer.address", address)
      .number("server.port", std::strtol(&cause.target[colon + 1], nullptr, 10));
}

// A cause may come and go. Its span has its whole time, from when it was longest at a stretch.
Interval time_of(const CauseTime& cause, const SlowWork& work) {
  Step longest{work.start};
  for (const Step& step : work.steps) {
    if (step.what.cause == cause.cause && step.what.target == cause.target && step.what.time > longest.what.time)
      longest = step;
  }
  const Instant begin = std::max(std::min(longest.start, work.start + work.time - cause.time), work.start);
  return {begin, begin + cause.time};
}

}  // namespace

std::string to_resource_spans(const ConsumerReport& consumer, const SlowWork& work, const Clocks& clocks,
                              std::mt19937_64& random) {
  const bool is_in_its_trace = work.records == 1 && work.trace_ids.size() == 1 && is_otlp_id(work.trace_ids.front());
  const std::string trace = is_in_its_trace ? work.trace_ids.front() : hex_of(random()) + hex_of(random() | 1U);
  const auto is_elsewhere = [&](const OffsetRange& range) {
    return range.partition.topic != work.ranges.front().partition.topic;
  };
  const std::string topic =
      work.ranges.empty() || std::ranges::any_of(work.ranges, is_elsewhere) ? "" : work.ranges.front().partition.topic;

  nlohmann::json own = span_of(trace, topic.empty() ? "process" : "process " + topic,
                               {work.start, work.start + work.time}, clocks, random);
  own["kind"] = kConsumerSpan;
  own["attributes"] = attributes_of(consumer, work, topic).json();
  for (std::size_t i = 0; const SpanId producer : first_of(work.span_ids, kMostLinks)) {
    const TraceId& its_trace = work.trace_ids.at(i++);
    if (producer == SpanId{} || !is_otlp_id(its_trace)) continue;
    const std::string id = hex_of(static_cast<std::uint64_t>(producer));
    own["links"].push_back({{"traceId", its_trace}, {"spanId", id}});
    if (is_in_its_trace) own["parentSpanId"] = id;
  }

  nlohmann::json spans = nlohmann::json::array({own});
  for (const CauseTime& cause : first_of(work.causes, kMostCauseSpans)) {
    nlohmann::json& child = spans.emplace_back(span_of(trace, label_of(cause), time_of(cause, work), clocks, random));
    child["parentSpanId"] = own["spanId"];
    child["attributes"] = attributes_of(cause).json();
  }
  const nlohmann::json scope{{"scope", {{"name", "whylag"}}}, {"spans", std::move(spans)}};
  const nlohmann::json all{{"resource", {{"attributes", resource_of(consumer).json()}}},
                           {"scopeSpans", nlohmann::json::array({scope})}};
  return text_of(all);
}

}  // namespace whylag::output
