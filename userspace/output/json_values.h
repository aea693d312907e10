// The report's values as JSON. What is not known is null.
#pragma once

#include <nlohmann/json.hpp>

#include "whylag/report.h"

namespace whylag::output {

using Json = nlohmann::ordered_json;

// ASCII only, so that a name's control codes do nothing in the terminal that shows the JSON.
template <typename Document = Json>
std::string text_of(const Document& json, int indent = -1) {
  return json.dump(indent, ' ', true, Json::error_handler_t::replace);
}

inline Json json_of(Duration duration) { return to_seconds(duration); }
inline Json json_of(const std::string& text) { return text.empty() ? Json{} : Json(text); }

template <typename Number>
  requires std::is_arithmetic_v<Number>
Json json_of(Number number) {
  return number;
}

template <typename Enum>
  requires std::is_enum_v<Enum>
Json json_of(Enum value) {
  return name_of(value);
}

Json json_of(const CauseTime& entry);
Json json_of(const OffsetRange& range);
Json json_of(const TopicPartition& key);
Json json_of(const Note& note);
Json json_of(const Code& code);
Json json_of(const Stack& stack);
Json json_of(const SampledFunction& function);
Json json_of(const Rates& rates);
Json json_of(const ProcessExited& exit);
Json json_of(const Latency& latency);
Json json_of(const PartitionLag& lag);
Json json_of(const TaskReport& task);
Json json_of(const Verdict& verdict);

template <typename Value>
Json json_of(const std::optional<Value>& value) {
  return value ? json_of(*value) : Json{};
}

template <typename Element, typename Convert>
Json array_of(const std::vector<Element>& elements, Convert convert) {
  Json array = Json::array();
  for (const Element& element : elements) array.push_back(convert(element));
  return array;
}

template <typename Element>
Json json_of(const std::vector<Element>& elements) {
  return array_of(elements, [](const Element& element) { return json_of(element); });
}

}  // namespace whylag::output
