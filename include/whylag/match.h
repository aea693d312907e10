#pragma once

#include <variant>

namespace whylag {

// Calls the handler that takes what the variant holds.
template <typename Variant, typename... Handlers>
decltype(auto) match(Variant&& variant, Handlers... handlers) {
  struct Overloads : Handlers... {
    using Handlers::operator()...;
  };
  return std::visit(Overloads{handlers...}, std::forward<Variant>(variant));
}

inline constexpr auto kIgnoreOthers = [](const auto&) {};

template <typename... Alternatives, typename Variant>
bool holds(const Variant& variant) {
  return (std::holds_alternative<Alternatives>(variant) || ...);
}

}  // namespace whylag
