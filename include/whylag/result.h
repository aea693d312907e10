#pragma once

#include <optional>
#include <string>
#include <system_error>
#include <tl/expected.hpp>
#include <utility>

namespace whylag {

// The message names the cause and, where there is one, the remedy.
struct Error {
  std::string message;
};

template <typename Value = void>
using Result = tl::expected<Value, Error>;

inline tl::unexpected<Error> fail(std::string message) { return tl::unexpected{Error{std::move(message)}}; }
inline tl::unexpected<Error> fail(Error error) { return tl::unexpected{std::move(error)}; }

// What stands in the way of something that whylag can do without, with the remedy.
using Obstacle = std::optional<std::string>;

template <typename Value>
Obstacle obstacle_of(const Result<Value>& result) {
  return result ? std::nullopt : Obstacle{result.error().message};
}

inline std::string describe_errno(int number) { return std::generic_category().message(number); }

}  // namespace whylag
