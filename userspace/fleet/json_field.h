#pragma once

#include <simdjson.h>

#include <optional>
#include <string>
#include <vector>

namespace whylag::fleet {

// A place in a parsed document, which may hold nothing, or a value of another type than is asked for.
class JsonField {
 public:
  using Element = simdjson::simdjson_result<simdjson::dom::element>;

  explicit JsonField(Element element) : element_(std::move(element)) {}

  JsonField operator[](const char* name) const { return JsonField{element_[name]}; }

  template <typename Value>
  [[nodiscard]] std::optional<Value> as() const {
    Value value{};
    return Element{element_}.get(value) == simdjson::SUCCESS ? std::optional{value} : std::nullopt;
  }
  [[nodiscard]] std::string text(std::size_t longest = 2000) const {
    return std::string{as<std::string_view>().value_or("").substr(0, longest)};
  }
  [[nodiscard]] bool is_object() const { return as<simdjson::dom::object>().has_value(); }
  [[nodiscard]] bool is_list() const { return as<simdjson::dom::array>().has_value(); }
  [[nodiscard]] std::vector<JsonField> list(std::size_t most) const {
    std::vector<JsonField> fields;
    const auto array = as<simdjson::dom::array>();
    if (!array) return fields;
    for (auto each = array->begin(); each != array->end() && fields.size() < most; ++each)
      fields.emplace_back(Element{*each});
    return fields;
  }

 private:
  Element element_;
};

}  // namespace whylag::fleet
