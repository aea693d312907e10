// Entries of every kind with any values, and a way to compare them.
#pragma once

#include <fmt/format.h>

#include <random>

#include "capture/schema.h"

namespace whylag::test {

template <typename Value, template <typename...> typename Template>
inline constexpr bool kIsInstance = false;
template <template <typename...> typename Template, typename... Arguments>
inline constexpr bool kIsInstance<Template<Arguments...>, Template> = true;

class AnyValues {
 public:
  explicit AnyValues(std::uint64_t seed) : random_(seed) {}

  // Only an entry's own time is plausible.
  template <typename Entry = capture::Entry>
  Entry next(Instant time) {
    Entry entry;
    fill(entry);
    if constexpr (std::is_same_v<Entry, Event>) {
      entry.time = time;
    } else if (auto* event = std::get_if<Event>(&entry)) {
      event->time = time;
    } else if (std::holds_alternative<capture::WindowEnded>(entry)) {
      return next(time);
    }
    return entry;
  }

 private:
  // Of any magnitude, and either sign.
  std::uint64_t bits() {
    const std::uint64_t magnitude = random_() >> random_() % 64;
    return random_() % 4 == 0 ? ~magnitude : magnitude;
  }

  template <typename Value>
  void fill(Value& value) {
    if constexpr (std::is_same_v<Value, bool>) {
      value = random_() % 2 == 0;
    } else if constexpr (std::is_integral_v<Value>) {
      value = static_cast<Value>(bits());
    } else if constexpr (std::is_enum_v<Value>) {
      const auto highest = static_cast<std::uint64_t>(capture::highest(value));
      value = static_cast<Value>(highest > 255 ? bits() : random_() % (highest + 1));
    } else if constexpr (std::is_same_v<Value, Duration>) {
      value = Duration{bits()};
    } else if constexpr (std::is_same_v<Value, Instant>) {
      value = capture::to_ticks(Instant{Duration{bits()}});
    } else if constexpr (std::is_same_v<Value, WallTime>) {
      value = WallTime{std::chrono::milliseconds{bits()}};
    } else if constexpr (std::ranges::range<Value>) {
      if constexpr (!std::is_same_v<Value, TopicId>) value.resize(random_() % 4);
      for (auto& element : value) fill(element);
    } else if constexpr (kIsInstance<Value, std::optional>) {
      if (random_() % 4 != 0) fill(value.emplace());
    } else if constexpr (kIsInstance<Value, std::shared_ptr>) {
      if (random_() % 4 == 0) value = std::make_shared<const TraceId>(std::to_string(bits()));
    } else if constexpr (kIsInstance<Value, std::variant>) {
      typename capture::Numbered<Value>::Alternatives all;
      std::size_t left = random_() % std::tuple_size_v<decltype(all)>;
      std::apply([&](auto&... each) { ((left-- == 0 ? (fill(each), value = each, 0) : 0), ...); }, all);
    } else {
      std::apply([&](auto&... each) { (this->fill(each), ...); }, capture::members(value));
    }
  }

  std::mt19937_64 random_;
};

template <typename Value>
std::string spelt(const Value& value) {
  if constexpr (std::is_integral_v<Value> || std::is_enum_v<Value>) {
    return std::to_string(static_cast<std::int64_t>(value));
  } else if constexpr (kIsInstance<Value, std::chrono::duration>) {
    return spelt(value.count());
  } else if constexpr (kIsInstance<Value, std::chrono::time_point>) {
    return spelt(value.time_since_epoch());
  } else if constexpr (std::ranges::range<Value>) {
    std::string all = "[";
    for (const auto& element : value) all += spelt(element) + " ";
    return all + "]";
  } else if constexpr (kIsInstance<Value, std::optional> || kIsInstance<Value, std::shared_ptr>) {
    return value ? spelt(*value) : "none";
  } else if constexpr (kIsInstance<Value, std::variant>) {
    return spelt(value.index()) + std::visit([](const auto& alternative) { return spelt(alternative); }, value);
  } else if constexpr (std::is_same_v<Value, Chunk> || std::is_same_v<Value, Excerpt>) {
    return spelt(value.bytes);
  } else {
    const auto join = [](const auto&... each) { return (std::string{"{"} + ... + (spelt(each) + " ")) + "}"; };
    return std::apply(join, capture::members(value));
  }
}

}  // namespace whylag::test
