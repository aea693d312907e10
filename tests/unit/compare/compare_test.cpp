#include <rapidcheck/gtest.h>

#include <nlohmann/json.hpp>

#include "compare/comparison.h"
#include "output/formats.h"
#include "support/script.h"

namespace whylag::test {
namespace {

using testing::HasSubstr;

std::string saved(Duration call_time, int records = 3) {
  Script script;
  script.poll();
  for (int i = 0; i < records; ++i) script.take(i).call(database(), call_time).poll();
  return output::to_json({kStart, script.elapsed(), script.reports(), {}});
}

Result<compare::Groups> groups_in(const std::string& text) {
  std::istringstream file{text};
  return compare::parse_saved_report(file);
}

compare::GroupChange change(const std::string& before, const std::string& after, compare::Tolerance tolerance) {
  return compare::compare(groups_in(before).value(), groups_in(after).value(), tolerance).at(0);
}

std::string fault_in(const std::string& text) { return groups_in(text).error().message; }

TEST(Compare, GrowthPastTheThresholdIsARegression) {
  EXPECT_TRUE(change(saved(20ms), saved(30ms), {.share = 0.4}).is_regression);
  EXPECT_FALSE(change(saved(20ms), saved(30ms), {.share = 0.6}).is_regression);
  EXPECT_FALSE(change(saved(20ms), saved(30ms), {.time = 15ms}).is_regression);
  EXPECT_FALSE(change(saved(30ms), saved(20ms), {}).is_regression);
  EXPECT_FALSE(change(saved(100us), saved(300us), {.share = 0.1}).is_regression);
}

TEST(Compare, APercentileThatIsNotStatedIsTakenFromItsEstimate) {
  auto after = nlohmann::json::parse(saved(30ms));
  after["consumers"][0]["latency"]["p99"] = nullptr;
  EXPECT_EQ(change(saved(20ms), after.dump(), {}).percentiles.at(2).after,
            change(saved(20ms), saved(30ms), {}).percentiles.at(2).after);
}

TEST(Compare, CausesAreMeansPerRecord) {
  const compare::Change call = change(saved(20ms, 2), saved(30ms, 9), {}).work.at(1);
  EXPECT_EQ(call.name, "call");
  EXPECT_NEAR(call.after - call.before, 0.01, 1e-9);
}

TEST(Compare, AGroupThatNoLongerFinishesRecordsHasRegressed) {
  EXPECT_TRUE(change(saved(20ms), saved(20ms, 0), {}).is_regression);
}

TEST(Compare, AReportAsEditorsSaveIt) {
  const std::string plain = saved(20ms);
  std::string windows = "\xef\xbb\xbf";
  for (const char letter : plain) windows += letter == '\n' ? "\r\n" : std::string{letter};
  for (const std::string& text :
       {windows, nlohmann::json::parse(plain).dump(), nlohmann::json::parse(plain).dump(1, '\t')}) {
    EXPECT_EQ(groups_in(text).value().at("billing").latency, groups_in(plain).value().at("billing").latency);
  }
}

TEST(Compare, AForeignFileIsNamedForWhatItIs) {
  EXPECT_THAT(fault_in(" \n"), HasSubstr("empty"));
  EXPECT_THAT(fault_in("\nbilling   pid 7"), HasSubstr("not JSON, at line 2"));
  EXPECT_THAT(fault_in("[1]"), HasSubstr("no whylag report"));
  EXPECT_THAT(fault_in(R"({"schema": 2, "consumers": []})"), HasSubstr("schema"));
  EXPECT_THAT(fault_in(R"({"schema": 1, "consumers": 3})"), HasSubstr("not a list"));
  EXPECT_THAT(fault_in(R"({"schema": 1, "consumers": [{"group": 3}]})"), HasSubstr("consumer 1, `group`"));
}

TEST(Compare, WhatWouldTakeMuchMemoryIsRefused) {
  EXPECT_THAT(fault_in(std::string(1000, '[')), HasSubstr("nested"));
  EXPECT_THAT(fault_in(R"({"other": ")" + std::string(2 << 20, 'a')), HasSubstr("over 1 MiB"));
  const nlohmann::json figures(std::vector(300'000, 1));
  EXPECT_THAT(fault_in(R"({"consumers": [{"handler_time": )" + figures.dump()), HasSubstr("100,000 figures"));
}

RC_GTEST_PROP(Compare, AReportCutAnywhereIsCutOff, ()) {
  static const std::string whole = saved(200ms);
  RC_ASSERT(fault_in(whole.substr(0, *rc::gen::inRange<std::size_t>(1, whole.size() - 1))).find("cut off") !=
            std::string::npos);
}

}  // namespace
}  // namespace whylag::test
