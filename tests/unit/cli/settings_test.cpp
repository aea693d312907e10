#include <gmock/gmock.h>

#include "cli/options.h"
#include "support/directory.h"

namespace whylag::test {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

Result<cli::ServeOptions> configured(const std::string& text, std::vector<std::string> flags = {}) {
  TemporaryDirectory directory;
  flags.insert(flags.begin(), {"serve", "--config", directory.write("whylag.conf", text)});
  return cli::parse_arguments(flags).map(
      [](const cli::Invocation& parsed) { return std::get<cli::ServeOptions>(parsed); });
}

TEST(Settings, AFileAsPeopleSaveIt) {
  const auto options = configured(
                           "\xef\xbb\xbf# ours\r\n\r\n  max_memory=\t\"1GiB\"  # why\r\nbudget = [1s, "
                           "'orders=2s',]\r\nlisten = [::1]:80\r\ntls = yes\r\nno-payload = false")
                           .value();
  EXPECT_EQ(options.report.max_memory, 1U << 30U);
  EXPECT_EQ(options.report.thresholds.budget_of("orders"), 2s);
  EXPECT_EQ(options.listen.host, "::1");
  EXPECT_TRUE(options.report.tls && options.report.payload);
}

TEST(Settings, QuotesListsAndCommentsKeepTheirText) {
  for (const char* value : {R"(/a\x2db #c)", R"("/a\x2db")", R"('/a\x2db' # c)", R"(["/a\x2db"])"})
    EXPECT_EQ(configured(std::string{"cgroup = "} + value).value().report.cgroup, R"(/a\x2db)") << value;
  EXPECT_EQ(configured("group = \"a #b, c\"").value().report.group, "a #b, c");
  EXPECT_EQ(configured("group = " + std::string(5000, 'g')).value().report.group, std::string(5000, 'g'));
  EXPECT_EQ(configured("budget = 1s, orders = 2s").value().report.thresholds.budget_of("orders"), 2s);
  for (const char* line : {"[serve]", "retention 5m", "group = \"a\" b", "group = \"a\", b", "budget = [1s", "= 5m"})
    EXPECT_FALSE(configured(line)) << line;
}

TEST(Settings, AnErrorNamesItsLineAndCause) {
  EXPECT_THAT(configured("tls = true\nretension = 5m").error().message,
              HasSubstr("whylag.conf, line 2: 'retension' is not a setting"));
  EXPECT_THAT(configured("retention = 5", {"--retention", "1m"}).error().message,
              HasSubstr("line 1: --retention: '5' is not a duration"));
  EXPECT_THAT(configured("tls = maybe").error().message, HasSubstr("true or false"));
  EXPECT_THAT(configured("group = \"open").error().message, HasSubstr("not closed"));
}

// A template whose variable is empty must not end up watching the whole host.
TEST(Settings, AnEmptyScopeIsRefused) {
  for (const char* line : {"pid =", "pid = []", "cgroup = \"\"", "namespace ="}) EXPECT_FALSE(configured(line)) << line;
}

// NOLINTBEGIN(concurrency-mt-unsafe)
TEST(Settings, AFlagOverridesTheEnvironmentAndThatTheFile) {
  setenv("WHYLAG_SLOW", "2s", 1);
  setenv("WHYLAG_RETENTION", "2m", 1);
  const auto options = configured("slow = 1s\nretention = 1m\nstuck-after = 1s", {"--slow", "3s"}).value();
  unsetenv("WHYLAG_SLOW");
  unsetenv("WHYLAG_RETENTION");
  EXPECT_EQ(std::tuple(options.report.thresholds.slow, options.retention, options.report.thresholds.stuck_after),
            std::tuple(3s, 2min, 1s));
}
// NOLINTEND(concurrency-mt-unsafe)

}  // namespace
}  // namespace whylag::test
