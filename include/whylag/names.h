// The report's enumerations, and the names by which scripts know their values.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "whylag/events.h"

namespace whylag {

// Each list is in its enumeration's order.
template <typename Enum>
constexpr auto kNames = nullptr;

template <typename... Text>
constexpr auto names(Text... text) {
  return std::array<std::string_view, sizeof...(text)>{text...};
}

template <typename Enum>
constexpr std::string_view name_of(Enum value) {
  return kNames<Enum>.at(static_cast<std::size_t>(value));
}

template <typename Enum>
constexpr std::optional<Enum> value_named(std::string_view name) {
  const auto found = std::ranges::find(kNames<Enum>, name);
  return found == kNames<Enum>.end() ? std::nullopt : std::optional{static_cast<Enum>(found - kNames<Enum>.begin())};
}

enum class Cause : std::uint8_t {
  call,
  disk,
  parse,
  cpu,
  cpu_wait,
  lock,
  gc,
  sleep,
  pipe,
  rebalance,
  idle,
  delivery,
  batching,
  stopped,
  unknown
};
template <>
inline constexpr auto kNames<Cause> = names("call", "disk", "parse", "cpu", "cpu_wait", "lock", "gc", "sleep", "pipe",
                                            "rebalance", "idle", "delivery", "batching", "stopped", "unknown");

enum class State : std::uint8_t { crashing, stuck, unknown, healthy, rebalancing, starved, slow };
template <>
inline constexpr auto kNames<State> =
    names("crashing", "stuck", "unknown", "healthy", "rebalancing", "starved", "slow");

enum class PartitionState : std::uint8_t { caught_up, flowing, blocked, paused, failing, unseen };
template <>
inline constexpr auto kNames<PartitionState> = names("caught_up", "flowing", "blocked", "paused", "failing", "unseen");

constexpr bool is_held_up(PartitionState state) { return state > PartitionState::flowing; }

enum class Trend : std::uint8_t { growing, steady, shrinking };
template <>
inline constexpr auto kNames<Trend> = names("growing", "steady", "shrinking");

enum class Precision : std::uint8_t { record, batch, range };
template <>
inline constexpr auto kNames<Precision> = names("record", "batch", "range");

enum class Attribution : std::uint8_t { thread, process };
template <>
inline constexpr auto kNames<Attribution> = names("thread", "process");

enum class Transport : std::uint8_t { plaintext, tls };
template <>
inline constexpr auto kNames<Transport> = names("plaintext", "tls");

enum class Trigger : std::uint8_t {
  startup,
  restart,
  shutdown,
  poll_timeout,
  session_timeout,
  subscription,
  other_member,
  unknown
};
template <>
inline constexpr auto kNames<Trigger> = names("startup", "restart", "shutdown", "poll_timeout", "session_timeout",
                                              "subscription", "other_member", "unknown");

template <>
inline constexpr auto kNames<RebalanceProtocol> = names("classic", "cooperative", "consumer");

template <>
inline constexpr auto kNames<GroupKind> = names("share", "streams");
template <>
inline constexpr auto kNames<Delay> =
    names("", "fetch_min_bytes", "fetch_backoff", "quota", "open_transaction", "broker", "producer", "paused",
          "fetch_error", "no_answer", "refetch", "unowned", "network");

template <>
inline constexpr auto kNames<ExitReason> = names("success", "error", "signal", "oom", "unknown");

template <>
inline constexpr auto kNames<Protocol> =
    names("unknown", "kafka", "tls", "postgres", "redis", "http", "dns", "mysql", "http2", "grpc", "mongodb");

}  // namespace whylag
