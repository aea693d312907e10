#include "cli/options.h"

#include <gmock/gmock.h>

#include "cli/quantities.h"

namespace whylag::cli {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;

ReportOptions report_options(std::vector<std::string> arguments) {
  return std::get<ReportOptions>(parse_arguments(std::move(arguments)).value());
}

TEST(Options, RepeatedFlagsAddUp) {
  const auto options = report_options(
      {"report", "--pid", "4", "--budget", "1s", "--pid=5", "--budget", "orders=2s", "--fail-on", "slow,stuck"});
  EXPECT_THAT(options.pids, ElementsAre(Pid{4}, Pid{5}));
  EXPECT_EQ(options.thresholds.budget_of("orders"), 2s);
  EXPECT_EQ(options.thresholds.budget_of("audit"), 1s);
  EXPECT_THAT(options.fail_on, ElementsAre(State::stuck, State::slow));
}

TEST(Options, ReplayTakesWhatAsksAQuestionAndNothingThatWatches) {
  const auto options =
      std::get<ReplayOptions>(parse_arguments({"replay", "a.capture", "--budget", "1s,orders=5s"}).value());
  EXPECT_EQ(options.capture, "a.capture");
  EXPECT_EQ(options.report.thresholds.budget_of("orders"), 5s);
  EXPECT_EQ(options.report.thresholds.budget_of("audit"), 1s);
  EXPECT_FALSE(parse_arguments({"replay", "a.capture", "--pid", "4"}));
  EXPECT_FALSE(parse_arguments({"replay"}));
}

TEST(Options, ACommandKeepsItsOwnFlags) {
  const auto options = report_options({"report", "--", "app", "--pid", "--", "--help"});
  EXPECT_THAT(options.command, ElementsAre("app", "--pid", "--", "--help"));
}

// A script whose variable is empty must not end up watching the whole host.
TEST(Options, AnEmptyScopeIsRefused) {
  EXPECT_FALSE(parse_arguments({"report", "--pid", ""}));
  EXPECT_FALSE(parse_arguments({"report", "--pid"}));
  EXPECT_FALSE(parse_arguments({"report", "--cgroup", ""}));
  EXPECT_FALSE(parse_arguments({"report", "--"}));
}

TEST(Durations, AsPeopleWriteThem) {
  EXPECT_EQ(parse_duration("500ms"), 500ms);
  EXPECT_EQ(parse_duration("1.5s"), 1500ms);
  EXPECT_EQ(parse_duration("1h30m"), 90min);
  for (const char* bad : {"", "30", "s", "-1s", "0s", "1e3s", "1.2.3s", "25h", "1s x", "nans"})
    EXPECT_FALSE(parse_duration(bad)) << bad;
}

}  // namespace
}  // namespace whylag::cli
