#include "lookup/properties.h"

#include <gmock/gmock.h>

namespace whylag::test {
namespace {

using testing::HasSubstr;
using testing::Not;

TEST(Properties, AsPeopleSaveThem) {
  for (const std::string text : {"a.b=x=y\nc=d",
                                 "\xef\xbb\xbf"
                                 "a.b=x=y\r\nc=d\r\n",
                                 "# TLS\n\n  a.b = x=y \t\n! old\nc=\td\n\n", "a.b=x=y\rc=d\r"}) {
    std::map<std::string, std::string> read;
    const auto properties = lookup::parse_properties(text);
    for (const lookup::Property& each : properties.value()) read[each.name] = each.value;
    EXPECT_EQ(read, (std::map<std::string, std::string>{{"a.b", "x=y"}, {"c", "d"}})) << text;
  }
}

TEST(Properties, ABadLineIsNamedAndNeverQuoted) {
  const std::string message = lookup::parse_properties("a=b\r\n\r\nsasl.password hunter2\r\n").error().message;
  EXPECT_THAT(message, HasSubstr("line 3"));
  EXPECT_THAT(message, Not(HasSubstr("hunter2")));
}

TEST(Properties, WhatIsNoSmallTextFileIsRefused) {
  EXPECT_THAT(lookup::parse_properties({"\xff\xfe"
                                        "a\0=\0",
                                        6})
                  .error()
                  .message,
              HasSubstr("UTF-8"));
  EXPECT_THAT(lookup::read_properties("/dev/zero").error().message, HasSubstr("1 MiB"));
  EXPECT_THAT(lookup::read_properties("/").error().message, HasSubstr("cannot be read"));
}

}  // namespace
}  // namespace whylag::test
