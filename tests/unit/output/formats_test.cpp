#include "output/formats.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <nlohmann/json.hpp>

#include "output/board.h"
#include "output/printable.h"
#include "support/script.h"
#include "whylag/units.h"

namespace whylag::test {
namespace {

using testing::HasSubstr;

Report report_naming(const std::string& name) {
  ConsumerReport consumer =
      Script{}.take(7).block(2s, {.activity = Activity::read, .target = file(name)}).poll().report();
  consumer.group = consumer.command = consumer.verdict.summary = consumer.partitions.at(0).partition.topic = name;
  consumer.stacks = {{Cause::cpu, {{name}, true}, 1}};
  consumer.slow_work.at(0).stack = {{name, name}};
  consumer.tasks = {{{}, name, {{name, 1}}, 252s, {{Cause::call, name, "", 2s}}, Code{name, name, 88}}};
  consumer.lags = {{kStart.monotonic + 1s, 5}, {kStart.monotonic + 2s, 1234}};
  consumer.rebalances = {{.start = kStart.monotonic, .time = 1s, .reason = name}};
  return {kStart, 2s, {consumer}, {}};
}

TEST(Json, WhatIsNotKnownIsNull) {
  const auto json = nlohmann::json::parse(output::to_json(report_naming("/data")));
  const auto& consumer = json["consumers"][0];
  EXPECT_EQ(json["window"]["start"], "2026-01-01T00:00:00.000Z");
  EXPECT_EQ(consumer["handler_time"], R"([{"cause": "disk", "target": "/data", "seconds": 2.0, "count": 1}])"_json);
  EXPECT_EQ(consumer["latency"]["stages"], R"({"unfetched": null, "queued": null, "processing": 2.0})"_json);
  EXPECT_EQ(consumer["partitions"][0],
            R"({"topic": "/data", "partition": 0, "position": 8, "committed": null, "end": null,
                                           "end_age_seconds": null, "lag_records": null, "lag_seconds": null,
                "produced_per_second": null, "state": "flowing", "error": null,
                "partitions_of_topic": null, "unowned": false})"_json);
  EXPECT_EQ(consumer["slow_work"][0]["trace_ids"], R"(["trace7"])"_json);
  EXPECT_EQ(consumer["rebalances"][0]["protocol"], nullptr);
  EXPECT_EQ(consumer["commit_failures"], nlohmann::json::object());
}

TEST(Text, ShowsTheSlowRecordAndItsTrace) {
  EXPECT_THAT(output::to_text(report_naming("/data")),
              HasSubstr("orders/0 @7   2.00s\n      disk /data 2.00s\n      at /data < /data\n      trace trace7\n"));
}

TEST(Formats, EachHasARowForAHandlerThatIsHeldUp) {
  const Report report = report_naming("debit");
  EXPECT_THAT(output::to_text(report),
              HasSubstr("4m12s ago  call debit 2.00s\n      debit/1, now in debit (debit:88)\n"));
  EXPECT_THAT(output::to_html(report), HasSubstr("debit/1, now in debit (debit:88)"));
  EXPECT_THAT(output::make_board(report, 80).rows.at(0).tabs.at(0), testing::Contains(HasSubstr("4m12s ago")));
  const auto task = nlohmann::json::parse(output::to_json(report))["consumers"][0]["tasks"][0];
  EXPECT_EQ(task["last_poll_seconds"], 252);
  EXPECT_EQ(task["partitions"], R"([{"topic": "debit", "partition": 1}])"_json);
}

TEST(Html, DrawsLagOverTime) {
  EXPECT_THAT(output::to_html(report_naming("debit")),
              testing::AllOf(HasSubstr("Lag over time"), HasSubstr("1,234 records")));
}

RC_GTEST_PROP(Formats, AnyNameStaysText, (const std::string& name)) {
  const Report report = report_naming("\x1b[2J" + name);
  const auto is_control = [](unsigned char byte) { return (byte < 0x20 && byte != '\n') || byte == 0x7f; };
  RC_ASSERT(std::ranges::none_of(output::to_text(report) + output::to_json(report), is_control));
  RC_ASSERT(nlohmann::json::accept(output::to_json(report)));
}

RC_GTEST_PROP(Formats, NamesStayTextInThePageTheTraceAndTheBoard, (const std::string& random)) {
  const Report report = report_naming("<\"'>&\x1b[2J\xff" + random);
  const auto marks_in = [](const std::string& page) {
    return std::ranges::count_if(
        page, [](char letter) { return std::string_view{"<>\"'\x1b\xff"}.find(letter) != std::string_view::npos; });
  };
  RC_ASSERT(marks_in(output::to_html(report)) == marks_in(output::to_html(report_naming("plain"))));
  RC_ASSERT(nlohmann::json::accept(output::to_trace(report)));
  for (const output::BoardRow& row : output::make_board(report, 80).rows) {
    RC_ASSERT(nlohmann::json({row.line, row.verdict, row.tabs}).dump().find("\\u001b") == std::string::npos);
  }
}

TEST(Printable, KeepsLettersAndEscapesTheRest) {
  EXPECT_EQ(output::printable("données/注文"), "données/注文");
  EXPECT_EQ(output::printable("a\nb\xc2\x9b\xff\xc0\xaf"), R"(a\x0ab\xc2\x9b\xff\xc0\xaf)");
}

TEST(Units, RoundingNeverShowsTheNextUnitsWorth) {
  EXPECT_EQ(show(999'900us), "1.00s");
  EXPECT_EQ(show(59'990ms), "1m00s");
  EXPECT_EQ(show(7100us), "7.1ms");
  EXPECT_EQ(show(252s), "4m12s");
  EXPECT_EQ(show_count(1'234'567), "1,234,567");
}

}  // namespace
}  // namespace whylag::test
