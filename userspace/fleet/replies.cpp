#include "fleet/replies.h"

#include <fmt/format.h>
#include <zstd.h>

#include <ctime>

#include "fleet/json_field.h"
#include "whylag/units.h"

namespace whylag::fleet {
namespace {

constexpr std::size_t kDeepestReport = 32;
constexpr std::size_t kMostConsumers = 10'000;
constexpr std::size_t kMostPartitions = 10'000;
constexpr std::size_t kMostRebalances = 1000;
constexpr std::size_t kMostCauses = 64;
constexpr std::size_t kLongestName = 255;
constexpr int kQuickPacking = -3;
// So that sums of them cannot overflow.
constexpr double kMostSeconds = 1e6;
constexpr std::int64_t kLargestCount = std::int64_t{1} << 40;

template <typename Enum>
std::optional<Enum> named(const JsonField& field) {
  return value_named<Enum>(field.as<std::string_view>().value_or(""));
}

std::optional<Duration> seconds_in(const JsonField& field) {
  const auto seconds = field.as<double>();
  if (!seconds) return std::nullopt;
  return std::chrono::round<Duration>(std::chrono::duration<double>{std::clamp(*seconds, 0.0, kMostSeconds)});
}

template <typename Number>
std::optional<Number> count_in(const JsonField& field) {
  const auto count = field.as<std::int64_t>();
  if (!count || *count < 0 || !std::in_range<Number>(*count)) return std::nullopt;
  return static_cast<Number>(std::min(*count, kLargestCount));
}

std::optional<WallTime> time_in(const JsonField& field) {
  const std::string text = field.text(kLongestName);
  std::tm date{};
  const char* rest = strptime(text.c_str(), "%Y-%m-%dT%H:%M:%S", &date);
  if (rest == nullptr || date.tm_year < 70 || date.tm_year > 300) return std::nullopt;
  const std::chrono::duration<double> fraction{*rest == '.' ? std::fmin(std::strtod(rest, nullptr), 1) : 0};
  return WallTime{std::chrono::seconds{timegm(&date)}} + std::chrono::round<WallTime::duration>(fraction);
}

Verdict verdict_in(const JsonField& field) {
  Verdict verdict{named<State>(field["state"]).value_or(State::unknown),
                  named<Trend>(field["trend"]),
                  named<Cause>(field["cause"]),
                  field["target"].text(),
                  field["summary"].text(),
                  field["advice"].text(),
                  field["more_consumers_help"].as<bool>(),
                  seconds_in(field["catch_up_seconds"])};
  if (const JsonField code = field["code"]; code.is_object())
    verdict.code = {code["function"].text(), code["file"].text(),
                    count_in<decltype(Code::line)>(code["line"]).value_or(0)};
  return verdict;
}

PartitionLag partition_in(const JsonField& field) {
  return {.partition = {field["topic"].text(kLongestName), count_in<std::int32_t>(field["partition"]).value_or(0)},
          .position = field["position"].as<Offset>(),
          .committed = field["committed"].as<Offset>(),
          .end = field["end"].as<Offset>(),
          .end_age = seconds_in(field["end_age_seconds"]),
          .records = count_in<std::int64_t>(field["lag_records"]),
          .age = seconds_in(field["lag_seconds"]),
          .produced_per_second = field["produced_per_second"].as<double>(),
          .state = named<PartitionState>(field["state"]).value_or(PartitionState::unseen),
          .error = field["error"].text(kLongestName),
          .partitions_of_topic = count_in<std::int32_t>(field["partitions_of_topic"]),
          .is_unowned = field["unowned"].as<bool>().value_or(false)};
}

MemberPeer peer_in(const JsonField& field) {
  MemberPeer peer{{Cause::call, field["target"].text(), field["kind"].text(kLongestName),
                   seconds_in(field["seconds"]).value_or(Duration{}), count_in<std::uint64_t>(field["count"]),
                   std::make_shared<const CallLabel>(CallLabel{.name = field["name"].text(kLongestName)})}};
  for (const JsonField& operation : field["operations"].list(kMostCauses))
    peer.p99 = std::max(peer.p99, seconds_in(operation["p99"]));
  peer.network = seconds_in(field["network_seconds"]).value_or(Duration{});
  const auto errors = field["errors"].as<simdjson::dom::object>();
  peer.has_errors = errors && errors->size() > 0;
  return peer;
}

void add_lists(const JsonField& consumer, Member& member) {
  for (const JsonField& each : consumer["partitions"].list(kMostPartitions)) {
    if (each["topic"].as<std::string_view>()) member.partitions.push_back(partition_in(each));
  }
  for (const JsonField& each : consumer["rebalances"].list(kMostRebalances)) {
    if (const auto start = time_in(each["start"]))
      member.rebalances.push_back({*start, seconds_in(each["seconds"]).value_or(Duration{}),
                                   seconds_in(each["paused_seconds"]).value_or(Duration{}),
                                   named<Trigger>(each["trigger"]).value_or(Trigger::unknown),
                                   each["trigger_inferred"].as<bool>().value_or(false),
                                   each["reason"].text(kLongestName)});
  }
  for (const JsonField& each : consumer["handler_time"].list(kMostCauses)) {
    if (named<Cause>(each["cause"]) == Cause::call) member.peers.push_back(peer_in(each));
  }
}

Member member_in(const JsonField& consumer, const Node& node) {
  Member member{.node = node.name,
                .id = consumer["id"].text(),
                .place = {.name_space = consumer["namespace"].text(kLongestName),
                          .pod = consumer["pod"].text(kLongestName),
                          .revision = consumer["revision"].text(kLongestName)},
                .verdict = verdict_in(consumer["verdict"]),
                .last_seen = time_in(consumer["exited_at"]).value_or(node.time),
                .records = count_in<std::uint64_t>(consumer["records"]).value_or(0),
                .p99 = seconds_in(consumer["latency"]["p99"])};
  const auto pid = consumer["pid"].as<std::int64_t>().value_or(0);
  member.name =
      fmt::format("{} on {}", member.place.pod.empty() ? fmt::format("pid {}", pid) : member.place.pod, node.name);
  if (consumer["group"].as<std::string_view>()) member.group = consumer["group"].text();
  if (const JsonField exit = consumer["exit"]; exit.is_object())
    member.exit = {named<ExitReason>(exit["reason"]).value_or(ExitReason::unknown), count_in<int>(exit["code"]),
                   count_in<int>(exit["signal"])};
  add_lists(consumer, member);
  return member;
}

std::string fault_of_form(const JsonField& report) {
  const auto schema = report["schema"].as<std::int64_t>();
  if (schema && schema != 1)
    return fmt::format("it runs another version of whylag, whose reports have schema {}, and not 1.", *schema);
  if (!schema || !report["consumers"].is_list()) return "its answer is no whylag report.";
  const auto consumers = report["consumers"].list(kMostConsumers + 1);
  if (consumers.size() > kMostConsumers) return "its answer has over 10,000 consumers.";
  const auto is_consumer = [](const JsonField& each) { return each["verdict"].is_object(); };
  return std::ranges::all_of(consumers, is_consumer) ? "" : "a consumer in its answer has no verdict.";
}

// Consumers may be missing from such a report, or be wrongly called healthy.
std::string reason_for_distrust(const JsonField& report) {
  if (report["window"]["seconds"].as<double>() == 0.0) return "its daemon has only just started.";
  for (const JsonField& note : report["probe"]["notes"].list(kMostCauses)) {
    if (note["code"].text() == "stale") return "its daemon is not keeping up. " + note["message"].text();
  }
  for (const JsonField& consumer : report["consumers"].list(1)) {
    if (consumer["coverage"].is_object() && !consumer["tasks"].is_list())
      return "it runs an older version of whylag, which can miss a stuck partition. Upgrade it.";
  }
  return {};
}

// Each consumer's text is quicker to find than to write anew. The reply has been validated.
std::vector<std::string_view> consumers_texts(const std::string& reply, std::string& minified) {
  minified.resize(reply.size() + simdjson::SIMDJSON_PADDING);
  std::size_t size = 0;
  if (simdjson::minify(reply.data(), reply.size(), minified.data(), size) != simdjson::SUCCESS) return {};
  simdjson::ondemand::parser parser;
  auto report = parser.iterate(minified.data(), size, minified.size());
  std::vector<std::string_view> texts;
  for (auto consumer : report["consumers"]) {
    simdjson::ondemand::object object;
    std::string_view& text = texts.emplace_back();
    if (consumer.get(object) != simdjson::SUCCESS || object.raw_json().get(text) != simdjson::SUCCESS || text == "{}")
      return {};
  }
  return texts;
}

}  // namespace

Node read_reply(const std::string& node, std::string reply, const std::optional<std::string>& group, bool keeps_json) {
  simdjson::dom::parser parser;
  if (parser.allocate(reply.size(), kDeepestReport) != simdjson::SUCCESS)
    return {node, "there is too little memory to read its answer."};
  reply.reserve(reply.size() + simdjson::SIMDJSON_PADDING);
  const JsonField report{parser.parse(reply)};
  if (std::string fault = fault_of_form(report); !fault.empty()) return {node, std::move(fault)};

  Node read{node, reason_for_distrust(report), time_in(report["window"]["start"]).value_or(WallTime{})};
  read.time += std::chrono::round<WallTime::duration>(seconds_in(report["window"]["seconds"]).value_or(Duration{}));
  const auto consumers = report["consumers"].list(kMostConsumers);
  std::string minified;
  const auto texts = keeps_json ? consumers_texts(reply, minified) : std::vector<std::string_view>{};
  if (keeps_json && texts.size() != consumers.size()) return {node, "its answer is no whylag report."};
  for (std::size_t place = 0; place < consumers.size(); ++place) {
    const JsonField& consumer = consumers[place];
    if (group && consumer["group"].as<std::string_view>() != group) continue;
    Member& member = read.members.emplace_back(member_in(consumer, read));
    if (!keeps_json) continue;
    const std::string_view json = texts[place];
    member.json_size = json.size();
    std::string& packed = member.packed_json;
    packed.resize(ZSTD_compressBound(json.size()));
    packed.resize(ZSTD_compress(packed.data(), packed.size(), json.data(), json.size(), kQuickPacking));
    packed.shrink_to_fit();
  }
  return read;
}

}  // namespace whylag::fleet
