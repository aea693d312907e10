#include "support/script.h"

namespace whylag::test::exchanges {
namespace {

using testing::HasSubstr;

void call(Script& script, const std::string& operation, Duration time, const std::string& error = "") {
  script.send(database()).say(CallDescribed{database().inode, 0, Protocol::http, operation, ""});
  script.block(time, {.activity = Activity::read, .target = database()}).receive(database());
  if (!error.empty()) script.say(CallDescribed{database().inode, 0, Protocol::http, "", error});
}

TEST(Exchanges, TheOperationThatMakesRecordsLateIsNamedThoughAnotherTakesMoreTimeInAll) {
  Script script;
  for (Offset offset = 0; offset < 40; ++offset) {
    script.poll().idle(100ms).take(offset);
    call(script, "GET /prices", 40ms);
    call(script, "PUT /stock/*", offset == 20 ? 900ms : 1ms);
  }
  const ConsumerReport report = script.poll().diagnosed();
  EXPECT_THAT(report.verdict.summary, HasSubstr("That is mostly PUT /stock/*: 40 calls"));
  EXPECT_EQ(report.slow_work.at(0).causes.at(0).operation(), "PUT /stock/*");
}

TEST(Exchanges, ASleepIsABackoffOnlyStraightAfterAnError) {
  for (const bool follows_error : {true, false}) {
    Script script;
    for (Offset offset = 0; offset < 5; ++offset) {
      script.poll().idle(100ms).take(offset);
      call(script, "GET", 1ms, "503");
      if (!follows_error) call(script, "PUT", 1ms);
      script.block(900ms, {.activity = Activity::sleep});
    }
    const Verdict verdict = script.poll().diagnosed().verdict;
    EXPECT_EQ(verdict.advice.find("answers 503") != std::string::npos, follows_error) << verdict.advice;
  }
}

TEST(Exchanges, AHundredThousandRoutesLeaveAFewAndTheSlowOne) {
  Script script;
  for (int number = 0; number < 100'000; ++number) {
    if (number % 1000 == 0) script.poll().take(number / 1000);
    call(script, "GET /" + std::to_string(number), number == 500 ? 200ms : 20us);
  }
  const ConsumerReport report = script.poll().report();
  const auto ranked = report.totals.peers.at(database().name).ranked_operations();
  std::uint64_t count = 0;
  for (const auto& [operation, totals] : ranked) count += totals->count();
  EXPECT_LT(ranked.size(), 200U);
  EXPECT_EQ(count, 100'000U);
  EXPECT_EQ(std::pair(ranked.at(0).first, ranked.at(1).first),
            (std::pair<std::string, std::string>{"GET", "GET /500"}));
}

}  // namespace
}  // namespace whylag::test::exchanges
