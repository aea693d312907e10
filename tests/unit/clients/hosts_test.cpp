#include "clients/hosts.h"

#include <gmock/gmock.h>

namespace whylag::test::hosts {
namespace {

TEST(Hosts, OnlyAnAddressWithOneNameIsNamed) {
  const auto names = clients::parse_hosts(
      "127.0.0.1 localhost\r\n# 10.0.0.1 old\n10.0.0.1\taccounts-db db # primary\r\n10.0.0.2 a\n10.0.0.2 b\n10.0.0.3");
  EXPECT_THAT(names, testing::ElementsAre(testing::Pair("10.0.0.1", "accounts-db")));
}

}  // namespace
}  // namespace whylag::test::hosts
