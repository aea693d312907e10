#include "diagnosis/advice.h"

#include <gmock/gmock.h>

namespace whylag::test {
namespace {

using namespace std::chrono_literals;

Verdict advised(Cause cause, const std::vector<double>& produced, Duration idle = 0s, Trend trend = Trend::shrinking) {
  ConsumerReport consumer;
  consumer.handler_time = {{cause, {}, {}, 10s}, {Cause::idle, {}, {}, idle}};
  consumer.evidence.rates = {100, 150, 10s};
  for (std::int32_t number = 0; const double rate : produced) {
    consumer.partitions.push_back({.partition = {"orders", number++}, .records = 500, .produced_per_second = rate});
  }
  Verdict verdict{State::slow, trend, cause};
  diagnosis::advise(verdict, consumer.handler_time.front(), consumer, {}, 10s);
  return verdict;
}

TEST(Advice, MoreConsumersHelpOnlyWithWorkThatCanBeSharedOut) {
  EXPECT_EQ(advised(Cause::cpu, {50, 50}).more_consumers_help, true);
  EXPECT_EQ(advised(Cause::cpu, {100}).more_consumers_help, false);
  EXPECT_EQ(advised(Cause::cpu, {90, 5, 5}).more_consumers_help, false);
  EXPECT_EQ(advised(Cause::cpu, {50, 50}, 10s).more_consumers_help, false);
  EXPECT_EQ(advised(Cause::call, {50, 50}).more_consumers_help, std::nullopt);
}

TEST(Advice, ALineIsNamedOnlyIfItHasMostOfTheTimeOnThePeer) {
  const Code debit{"Accounts.debit", "Accounts.java", 88};
  const auto code_given = [&](Duration all_calls) {
    ConsumerReport consumer;
    consumer.handler_time = {{Cause::call, "db:5432", {}, all_calls}};
    consumer.slow_work = {{.causes = {{Cause::call, "db:5432", {}, 3s}}, .stack = Stack{{"read"}, false, debit}},
                          {.causes = {{Cause::call, "cache:6379", {}, 9s}}, .stack = Stack{{"read"}, false, Code{}}}};
    Verdict verdict{State::slow};
    diagnosis::advise(verdict, consumer.handler_time.front(), consumer, {}, 10s);
    return verdict.code;
  };
  EXPECT_EQ(code_given(5s), debit);
  EXPECT_EQ(code_given(7s), std::nullopt);
}

TEST(Advice, TheTimeToCatchUpIsTheLagOverTheSurplus) {
  EXPECT_EQ(advised(Cause::cpu, {50, 50}).catch_up, 20s);
  EXPECT_EQ(advised(Cause::cpu, {50, 50}, 0s, Trend::growing).catch_up, std::nullopt);
}

TEST(Advice, ItNamesOnlyTheSettingsOfTheConsumersOwnClient) {
  const auto all_advice_for = [](ClientFamily client) {
    ConsumerReport consumer;
    consumer.evidence.client = client;
    std::string all;
    for (const std::string_view delay : kNames<Delay>) {
      Verdict verdict{State::starved, Trend::steady, Cause::delivery, std::string{delay}};
      diagnosis::advise(verdict, {Cause::delivery, verdict.target, {}, 10s}, consumer, {}, 10s);
      all += verdict.advice;
    }
    return all;
  };
  const auto for_librdkafka = testing::ContainsRegex("librdkafka|queued[.]m|fetch.queue.backoff.ms|fetch.wait.max.ms");
  const auto for_java = testing::ContainsRegex("max.poll.records|fetch.max.wait.ms");
  EXPECT_THAT(all_advice_for(ClientFamily::librdkafka), testing::AllOf(for_librdkafka, testing::Not(for_java)));
  EXPECT_THAT(all_advice_for(ClientFamily::java), testing::AllOf(for_java, testing::Not(for_librdkafka)));
  EXPECT_THAT(all_advice_for(ClientFamily::go), testing::Not(testing::AnyOf(for_librdkafka, for_java)));
}

TEST(Advice, TheTopFunctionIsMentionedOnlyIfItHasAName) {
  const auto summary_with = [](const std::string& function) {
    ConsumerReport consumer;
    consumer.functions = {{Cause::cpu, function, 9, 0.9}};
    Verdict verdict{State::slow, Trend::growing, Cause::cpu};
    diagnosis::advise(verdict, {Cause::cpu, {}, {}, 10s}, consumer, {}, 10s);
    return verdict.summary;
  };
  EXPECT_THAT(summary_with("resize"), testing::HasSubstr("top function is resize."));
  EXPECT_THAT(summary_with("[no symbol]"), testing::Not(testing::HasSubstr("function")));
}

}  // namespace
}  // namespace whylag::test
