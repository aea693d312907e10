// The decoder against what kafka-clients wrote. scripts/test-tools.sh runs Messages.java and Batches.java.
#include <gtest/gtest.h>

#include <fstream>
#include <random>
#include <set>

#include "fields.h"
#include "protocols/kafka/decoder.h"
#include "protocols/kafka/record_batches.h"
#include "support/kernel_stream.h"

namespace whylag::test {
namespace {

std::vector<Json> corpus(const std::string& name) {
  std::ifstream file{WHYLAG_CORPUS "/" + name};
  std::vector<Json> lines;
  for (std::string line; std::getline(file, line);) lines.push_back(Json::parse(line));
  EXPECT_FALSE(lines.empty()) << "run scripts/test-tools.sh";
  return lines;
}

std::vector<std::uint8_t> from_hex(const std::string& hex) {
  std::vector<std::uint8_t> bytes;
  for (std::size_t i = 0; i < hex.size(); i += 2) bytes.push_back(std::stoi(hex.substr(i, 2), nullptr, 16));
  return bytes;
}

// A connection that the kernel already follows, so that a request may be split too.
class SplitConnection {
 public:
  SplitConnection() { connection_.requests.in_step = true; }

  // In calls of random lengths, up to `longest`.
  Chunk transfer(Bytes frame, bool is_request, std::size_t longest) {
    std::optional<Chunk> whole;
    while (!frame.empty()) {
      const Bytes call = frame.first(std::min<std::size_t>(1 + random_() % longest, frame.size()));
      frame = frame.subspan(call.size());
      for (const Chunk& chunk : copied_from(connection_, call, is_request)) {
        whole = assembler_.add({}, chunk);
        for (KafkaFact& fact : decoder.add({}, chunk)) facts.push_back(std::move(fact));
      }
    }
    return whole.value();
  }

  kafka::Decoder decoder;
  std::vector<KafkaFact> facts;

 private:
  wl_connection connection_{};
  kafka::FrameAssembler assembler_;
  std::mt19937 random_{1};
};

void expect_agreement(const Json& exchange, const Chunk& frame) {
  const kafka::Api api{frame.api_key};
  kafka::WireReader in{frame.bytes, frame.api_version >= kafka::versions_of(api).value().first_flexible};
  if (frame.is_request) in.take(frame.client_id_length);
  if (frame.is_request || api != kafka::Api::api_versions) in.skip_tagged_fields();
  const Compared fields = frame.is_request ? compare_request(api, frame.api_version, in, exchange["request"])
                                           : compare_response(api, frame.api_version, in, exchange["response"]);
  EXPECT_TRUE(in.ok());
  EXPECT_EQ(fields.read.dump(), fields.written.dump());
}

void expect_facts(const Json& exchange, const std::vector<KafkaFact>& facts) {
  const Json& request = exchange["request"];
  for (const KafkaFact& fact : facts) {
    EXPECT_EQ(fact.client_id, exchange["client_id"].get<std::string>());
    EXPECT_FALSE(std::holds_alternative<NotDecoded>(fact.what));
  }
  if (request.contains("client_software_name")) {
    const auto& software = std::get<ClientSoftware>(facts.at(0).what);
    EXPECT_EQ(software.name, request["client_software_name"].get<std::string>());
    EXPECT_EQ(software.version, request["client_software_version"].get<std::string>());
  } else if (exchange["api"] == kafka::Api::share_group_heartbeat ||
             exchange["api"] == kafka::Api::streams_group_heartbeat) {
    EXPECT_EQ(facts.at(0).group, request["group_id"].get<std::string>());
  }
}

TEST(Differential, EveryVersionOfEveryApiHoweverTheStreamIsSplit) {
  constexpr std::array<std::size_t, 3> kLongestCalls{1, 30, 100'000};
  std::size_t exchanges = 0;
  std::set<std::pair<int, int>> covered;
  SplitConnection connection;
  for (const Json& exchange : corpus("messages")) {
    SCOPED_TRACE(testing::Message() << "API " << exchange["api"] << " version " << exchange["version"]);
    covered.emplace(exchange["api"], exchange["version"]);
    const std::size_t longest = kLongestCalls.at(exchanges++ % kLongestCalls.size());
    connection.facts.clear();
    expect_agreement(exchange, connection.transfer(from_hex(exchange["request_frame"]), true, longest));
    expect_agreement(exchange, connection.transfer(from_hex(exchange["response_frame"]), false, longest));
    expect_facts(exchange, connection.facts);
    if (HasFailure()) return;
  }
  for (std::int16_t key = 0; key <= WL_HIGHEST_PLAUSIBLE_API; ++key) {
    const auto versions = kafka::versions_of(kafka::Api{key}).value_or(kafka::Versions{0, -1, 0});
    for (int version = versions.oldest; version <= versions.newest; ++version) {
      EXPECT_TRUE(covered.contains({key, version})) << "API " << key << " version " << version;
    }
  }
}

TEST(Differential, EveryTraceHeaderUnderEveryCodec) {
  kafka::Inflater inflater;
  for (const Json& written : corpus("batches")) {
    const auto bytes = from_hex(written["bytes"]);
    const kafka::Batches read = kafka::read_record_batches({.records = bytes}, 0, inflater);
    Json records;
    for (const FetchedRecord& record : read.batches.at(0).records) {
      records.push_back(
          Json::array({record.offset, record.timestamp.value().time_since_epoch().count(), record.trace_id.text()}));
    }
    EXPECT_EQ(records, written["records"]) << written["codec"];
  }
}

}  // namespace
}  // namespace whylag::test
