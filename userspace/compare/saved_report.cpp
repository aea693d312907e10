#include "compare/saved_report.h"

#include <fmt/format.h>

#include <array>
#include <fstream>
#include <nlohmann/json.hpp>

namespace whylag::compare {
namespace {

using Json = nlohmann::json;

constexpr std::size_t kLargestReport = std::size_t{128} << 20U;

// Latches the first field that is missing or of another type, so there is one check, at the end.
class Fields {
 public:
  const Json& get(const Json& object, const char* name, bool (Json::*is_right)() const noexcept,
                  bool may_be_null = false) {
    const auto field = object.find(name);
    if (field != object.end() && (((*field).*is_right)() || (may_be_null && field->is_null()))) return *field;
    if (wrong.empty()) wrong = name;
    static const Json kNull;
    return kNull;
  }
  double number(const Json& object, const char* name, bool may_be_null = false) {
    const Json& field = get(object, name, &Json::is_number, may_be_null);
    if (field.is_number() && field < 0 && wrong.empty()) wrong = name;
    return field.is_null() ? 0 : field.get<double>();
  }
  std::string text(const Json& object, const char* name, const char* if_null = nullptr) {
    const Json& field = get(object, name, &Json::is_string, if_null != nullptr);
    if (field.is_null()) return if_null == nullptr ? "" : if_null;
    return field.get<std::string>();
  }
  void add_causes(const Json& object, const char* name, double weight, Figures& sums) {
    for (const Json& entry : get(object, name, &Json::is_array))
      sums[text(entry, "cause")] += weight * number(entry, "seconds");
  }

  std::string wrong;
};

double percentile_in(Fields& fields, const Json& latency, const char* name) {
  if (!latency.contains(name) || !latency.at(name).is_null()) return fields.number(latency, name);
  return fields.number(fields.get(fields.get(latency, "bounds", &Json::is_object), name, &Json::is_object), "estimate");
}

void add_consumer(Fields& fields, const Json& consumer, Groups& groups) {
  Group& group = groups[fields.text(consumer, "group", "(no group)")];
  group.states.insert(fields.text(fields.get(consumer, "verdict", &Json::is_object), "state"));
  const double records = fields.number(consumer, "records", true);
  const Json& latency = fields.get(consumer, "latency", &Json::is_object, true);
  if (latency.is_null() || records == 0) return;
  group.records += records;
  for (const char* name : {"p50", "p95", "p99", "max"})
    group.percentiles[name] = std::max(group.percentiles[name], percentile_in(fields, latency, name));
  fields.add_causes(latency, "causes", records, group.latency);
  fields.add_causes(consumer, "handler_time", 1, group.handler_time);
}

Result<Json> parse_json(std::string_view text) {
  if (text.find('\0') != std::string_view::npos) return fail("it is not UTF-8 text. Save it as UTF-8.");
  if (text.find_first_not_of(" \t\r\n\xef\xbb\xbf") == std::string_view::npos) return fail("it is empty.");
  try {
    return Json::parse(text);
  } catch (const Json::parse_error& error) {
    if (error.byte > text.size())
      return fail(fmt::format("it is cut off: the JSON stops short after {} bytes.", text.size()));
    const auto line = 1 + std::ranges::count(text.substr(0, error.byte - 1), '\n');
    return fail(fmt::format("it is not JSON, at line {}. Save a report with --format json --output FILE.", line));
  } catch (const Json::out_of_range&) {
    return fail("it has a number that is too large.");
  }
}

}  // namespace

Result<Groups> parse_saved_report(std::string_view text) {
  const auto json = parse_json(text);
  if (!json) return fail(json.error());
  if (!json->contains("schema") || !json->contains("consumers"))
    return fail("it is JSON, but no whylag report: it lacks `schema` or `consumers`.");
  Fields fields;
  if (fields.number(*json, "schema") != 1) return fail("its `schema` is not 1, which is all that this whylag reads.");
  Groups groups;
  for (int number = 1; const Json& consumer : fields.get(*json, "consumers", &Json::is_array)) {
    add_consumer(fields, consumer, groups);
    if (!fields.wrong.empty())
      return fail(
          fmt::format("in consumer {}, `{}` is missing or is not what a report has there.", number, fields.wrong));
    ++number;
  }
  if (!fields.wrong.empty()) return fail("its `consumers` is not a list.");
  return groups;
}

Result<Groups> read_saved_report(const std::string& path) {
  std::ifstream file{path, std::ios::binary};
  std::string text;
  for (std::array<char, 65536> piece{}; file && text.size() <= kLargestReport;) {
    file.read(piece.data(), piece.size());
    text.append(piece.data(), static_cast<std::size_t>(file.gcount()));
  }
  if (!file.is_open() || file.bad()) return fail(fmt::format("it cannot be read: {}.", describe_errno(errno)));
  if (text.size() > kLargestReport) return fail("it is larger than 128 MiB.");
  return parse_saved_report(text);
}

}  // namespace whylag::compare
