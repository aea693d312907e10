#include "probe/translation.h"

#include <gtest/gtest.h>

namespace whylag::probe {
namespace {

using namespace std::string_view_literals;

Wait translated(wl_wait event, std::string_view name = {}) {
  event.header.type = WL_EVENT_WAIT;
  event.target.name_length = name.size();
  std::ranges::copy(name, std::begin(event.target.name));
  const Bytes raw{reinterpret_cast<const std::uint8_t*>(&event), offsetof(wl_wait, target.name) + name.size()};
  return std::get<Wait>(translate(raw).value().what);
}

TEST(Events, APathIsRebuiltFromItsLeaf) {
  EXPECT_EQ(translated({.target = {.type = WL_TARGET_FILE, .name_complete = 1}}, "rates.json\0data\0"sv).target.name,
            "/data/rates.json");
  EXPECT_EQ(translated({.target = {.type = WL_TARGET_FILE}}, "deep\0"sv).target.name, ".../deep");
}

TEST(Events, PeersAreNamedAsUsersKnowThem) {
  const auto name_of = [](const wl_target& target, std::string_view name = {}) {
    return translated({.target = target}, name).target.name;
  };
  EXPECT_EQ(
      name_of({.port = 80, .type = WL_TARGET_IPV6, .address = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 255, 255, 10, 0, 0, 1}}),
      "10.0.0.1:80");
  EXPECT_EQ(name_of({.port = 80, .type = WL_TARGET_IPV6, .address = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1}}),
            "[::1]:80");
  EXPECT_EQ(name_of({.type = WL_TARGET_UNIX}, "/run/db\0\0"sv), "/run/db");
  EXPECT_EQ(name_of({.type = WL_TARGET_UNIX}, "\0bus"sv), "@bus");
}

TEST(Events, AWakeUpThatOvertookTheSwitchLeavesOnlyRunQueueTime) {
  const Wait wait = translated({.header = {.time = 900}, .blocked = 500, .woken = 490, .throttled = 10'000});
  EXPECT_EQ(wait.woken, wait.blocked);
  EXPECT_EQ(wait.throttled, Duration{400});
}

}  // namespace
}  // namespace whylag::probe
