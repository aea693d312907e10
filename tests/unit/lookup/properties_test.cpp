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

std::map<std::string, std::string> properties_in(const std::string& text) {
  std::map<std::string, std::string> read;
  const auto properties = lookup::parse_properties(text);
  for (const lookup::Property& each : properties.value()) read[each.name] = each.value;
  return read;
}

TEST(Properties, ABackslashEscapesOnlyInAJavaClientsFile) {
  EXPECT_EQ(properties_in(R"(sasl.password=a\tb\)").at("sasl.password"), R"(a\tb\)");
  const auto read = properties_in(R"(max.poll.records 500
sasl.jaas.config = org.apache.kafka.common.security.plain.PlainLoginModule required \
  username = billing   password="caf\u00e9 \\"=;\
     !";)");
  EXPECT_EQ(read,
            (std::map<std::string, std::string>{{"sasl.username", "billing"}, {"sasl.password", "caf\xc3\xa9 \"=;!"}}));
}

TEST(Properties, ACertificateOnContinuedLinesGetsItsLineBreaksBack) {
  EXPECT_EQ(
      properties_in("ssl.truststore.certificates=-----BEGIN CERTIFICATE-----\\\n  QUJD\\\n  -----END CERTIFICATE-----")
          .at("ssl.ca.pem"),
      "-----BEGIN CERTIFICATE-----\nQUJD\n-----END CERTIFICATE-----\n");
}

TEST(Properties, ALoginThatCannotBeUsedIsRefusedAndNeverQuoted) {
  for (const char* text :
       {"sasl.jaas.config=software.amazon.msk.auth.iam.IAMLoginModule required secret=hunter2;",
        "sasl.jaas.config=a.PlainLoginModule required password=\"hunter2\";",
        "ssl.key.password=${file:hunter2}\nconfig.providers=file", "ssl.truststore.location=/absent"}) {
    const std::string message = lookup::parse_properties(text).error().message;
    EXPECT_THAT(message, HasSubstr("line 1"));
    EXPECT_THAT(message, Not(HasSubstr("hunter2")));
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
