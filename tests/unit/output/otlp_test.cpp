#include "output/otlp.h"

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "support/script.h"

namespace whylag::test {
namespace {

// The records' trace IDs are 111… and 222…
nlohmann::json spans_of_slow(int records) {
  Script script;
  for (int i = 1; i <= records; ++i) {
    script.say(RecordTaken{.client = kClient,
                           .partition = {"orders", 3},
                           .offset = i,
                           .trace_id = std::string(32, static_cast<char>('0' + i)),
                           .span_id = SpanId{0xabc}});
  }
  script.pass(10ms).call(database(), 2s).say(CallStack{{{"read"}, false, Code{"debit", "accounts.py", 88}}});
  const ConsumerReport consumer = script.poll().report();
  std::mt19937_64 random;
  return nlohmann::json::parse(
      output::to_resource_spans(consumer, consumer.slow_work.at(0), kStart, random))["scopeSpans"][0]["spans"];
}

TEST(Otlp, OneRecordsWorkIsAChildOfItsProducerWithAChildForEachCause) {
  const auto spans = spans_of_slow(1);
  ASSERT_EQ(spans.size(), 3);
  EXPECT_EQ(spans[0]["traceId"], std::string(32, '1'));
  EXPECT_EQ(spans[0]["parentSpanId"], "0000000000000abc");
  EXPECT_EQ(spans[1]["parentSpanId"], spans[0]["spanId"]);
  EXPECT_EQ(spans[1]["startTimeUnixNano"], "1767225600010000000");
  EXPECT_EQ(spans[1]["endTimeUnixNano"], "1767225602010000000");
}

TEST(Otlp, AWorksSpanHasItsLineOfCode) {
  EXPECT_THAT(spans_of_slow(1)[0]["attributes"].get<std::vector<nlohmann::json>>(),
              testing::IsSupersetOf({R"({"key": "code.function.name", "value": {"stringValue": "debit"}})"_json,
                                     R"({"key": "code.file.path", "value": {"stringValue": "accounts.py"}})"_json,
                                     R"({"key": "code.line.number", "value": {"intValue": "88"}})"_json}));
}

TEST(Otlp, ABatchIsInNoRecordsTraceAndLinksToEach) {
  const auto batch = spans_of_slow(2)[0];
  EXPECT_FALSE(batch.contains("parentSpanId"));
  EXPECT_NE(batch["traceId"], std::string(32, '1'));
  EXPECT_EQ(batch["links"][1]["traceId"], std::string(32, '2'));
}

}  // namespace
}  // namespace whylag::test
