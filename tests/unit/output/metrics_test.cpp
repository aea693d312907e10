#include "output/metrics.h"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "support/picking.h"
#include "support/script.h"

namespace whylag::test {
namespace {

using testing::HasSubstr;
using testing::Not;

Report period_at(Duration time, std::vector<ConsumerReport> consumers) {
  return {{kStart.monotonic + time, kStart.wall + time}, 2s, std::move(consumers), {}};
}

ConsumerReport billing(State state, std::int64_t lag) {
  ConsumerReport consumer = Script{}.take(7).call(database(), 2s).poll().report();
  consumer.verdict.state = state;
  consumer.partitions.at(0).records = lag;
  consumer.place = {"shop", "billing-1"};
  return consumer;
}

TEST(Labels, PartsOfAPathThatHoldAnIdBecomeAStar) {
  for (const auto& [target, label] : {
           std::pair{"/data/rates.json", "/data/rates.json"},
           {"/tmp/tmpk2_x9a1c/rates.json", "/tmp/*/rates.json"},
           {"/spool/3f2b8c1e-9d4a-4e7b-8a55-0c1d2e3f4a5b/in.csv", "/spool/*/in.csv"},
           {"/var/log/app-20261225.log", "/var/log/*"},
           {"/usr/lib/x86_64-linux-gnu/libc.so.6", "/usr/lib/x86_64-linux-gnu/libc.so.6"},
           {"pipe:[81234]", "pipe:[*]"},
           {"10.2.3.4:5432", "10.2.3.4:5432"},
       }) {
    EXPECT_EQ(output::target_label(target, ""), label);
  }
  EXPECT_EQ(output::target_label("10.2.3.4:51234", kInbound), "10.2.3.4:*");
}

std::string uncensored(Pid /*pid*/, const std::string& target) { return target; }

TEST(Metrics, OfProcessesWithEqualLabelsCountersAddLagIsTheLargestAndStateTheWorst) {
  const std::vector consumers{billing(State::healthy, 9), billing(State::stuck, 4)};
  output::Counters counters{5000, uncensored};
  counters.add(period_at(0s, consumers));
  const std::string text = output::to_metrics(counters, consumers, {});
  const std::string own = R"({consumergroup="billing",consumer_namespace="shop",consumer_pod="billing-1",)";
  EXPECT_THAT(text, HasSubstr("whylag_handler_seconds_total" + own + R"(cause="call",target="10.0.0.1:5432"} 4)"));
  EXPECT_THAT(text, HasSubstr("whylag_lag_records" + own + R"(topic="orders",partition="0"} 9)"));
  EXPECT_THAT(text, HasSubstr("whylag_consumer_state" + own + R"(state="stuck"} 1)"));
  EXPECT_THAT(text, HasSubstr("whylag_consumer_state" + own + R"(state="healthy"} 0)"));
  EXPECT_THAT(text, Not(HasSubstr("whylag_lag_seconds")));
}

TEST(Metrics, AnExitedConsumersSeriesGoAfterTenMinutes) {
  output::Counters counters{5000, uncensored};
  counters.add(period_at(0s, {billing(State::healthy, 0)}));
  counters.add(period_at(9min, {}));
  EXPECT_THAT(output::to_metrics(counters, {}, {}), HasSubstr("billing"));
  counters.add(period_at(11min, {}));
  EXPECT_THAT(output::to_metrics(counters, {}, {}), Not(HasSubstr("billing")));
}

RC_GTEST_PROP(Metrics, AtMostTwentyTargetsAreNamedAndNoSeriesFalls, ()) {
  output::Targets<double> targets;
  std::map<std::string, double> before;
  for (int step = 0; step < 100; ++step) {
    const double seconds = 1 + pick(100);
    targets.add(std::to_string(pick(60)), seconds, seconds, 21, kStart.monotonic + 1s * step);
    RC_ASSERT(targets.all().size() - targets.all().count("other") <= 20U);
    auto earlier = std::exchange(before, {});
    for (const auto& [target, series] : targets.all()) {
      before[target] = series.value;
      RC_ASSERT(series.value >= earlier[target]);
    }
  }
}

RC_GTEST_PROP(Metrics, AnyNameStaysInsideItsLabel, (const std::string& name)) {
  const auto lines_with = [](const std::string& text) {
    ConsumerReport consumer = billing(State::slow, 1);
    consumer.group = consumer.place.image = consumer.handler_time.at(0).target = text;
    output::Counters counters{5000, uncensored};
    counters.add(period_at(0s, {consumer}));
    return std::ranges::count(output::to_metrics(counters, {consumer}, {}), '\n');
  };
  RC_ASSERT(lines_with("\"} 1\n\\" + name) == lines_with("plain"));
}

}  // namespace
}  // namespace whylag::test
