#include "compare/saved_report.h"

#include <fmt/format.h>

#include <array>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>

namespace whylag::compare {
namespace {

using Json = nlohmann::json;

constexpr std::size_t kLargestReport = std::size_t{128} << 20U;
constexpr std::size_t kLongestText = std::size_t{1} << 20U;
constexpr std::size_t kMostFigures = 100'000;
constexpr std::size_t kMostGroups = 10'000;
constexpr int kDeepest = 64;
constexpr auto kComparedFields = std::to_array<std::string_view>(
    {"schema", "consumers", "group", "verdict", "state", "records", "latency", "p50", "p95", "p99", "max", "bounds",
     "estimate", "causes", "cause", "seconds", "handler_time"});

// The JSON library can be stopped only by an exception.
struct Refusal : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Passes on a file's bytes, for as long as they may be a report's.
class CheckedBytes : public std::streambuf {
 public:
  explicit CheckedBytes(std::istream& file) : file_(file) {}

  void note_token() { at_token_ = count_; }
  [[nodiscard]] std::size_t count() const { return count_; }
  [[nodiscard]] bool is_blank() const { return is_blank_; }
  // Of the byte that was taken last.
  [[nodiscard]] std::ptrdiff_t line() const {
    return 1 + lines_ + std::count(eback(), std::max(gptr() - 1, eback()), '\n');
  }

 protected:
  int_type underflow() override {
    lines_ += std::count(eback(), egptr(), '\n');
    file_.read(piece_.data(), std::ssize(piece_));
    if (file_.bad()) throw Refusal{fmt::format("it cannot be read: {}.", describe_errno(errno))};
    const std::string_view text{piece_.data(), static_cast<std::size_t>(file_.gcount())};
    count_ += text.size();
    if (count_ > kLargestReport) throw Refusal{"it is larger than 128 MiB."};
    if (count_ - at_token_ > kLongestText) throw Refusal{"it has a text of over 1 MiB, as no report does."};
    if (text.find('\0') != std::string_view::npos) throw Refusal{"it is not UTF-8 text. Save it as UTF-8."};
    is_blank_ &= text.find_first_not_of(" \t\r\n\xef\xbb\xbf") == std::string_view::npos;
    setg(piece_.data(), piece_.data(), piece_.data() + text.size());
    return text.empty() ? traits_type::eof() : traits_type::to_int_type(text.front());
  }

 private:
  std::istream& file_;
  std::array<char, 65536> piece_{};
  std::size_t count_ = 0;
  std::size_t at_token_ = 0;
  std::ptrdiff_t lines_ = 0;
  bool is_blank_ = true;
};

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

// Sums each consumer as it ends, and keeps nothing else of it.
class Summing {
 public:
  // Returns whether the parser is to keep what it has just read.
  bool take(int depth, Json::parse_event_t event, const Json& parsed) {
    using Event = Json::parse_event_t;
    if (depth > kDeepest) throw Refusal{"it is nested more deeply than any report."};
    if (event == Event::key && depth <= skipped_from_) {
      const auto& name = parsed.get_ref<const std::string&>();
      const bool is_compared = std::ranges::count(kComparedFields, name) > 0;
      skipped_from_ = is_compared ? kDeepest : depth;
      if (depth == 1) is_in_consumers_ = name == "consumers";
      return is_compared;
    }
    if (depth < skipped_from_) skipped_from_ = kDeepest;
    if (skipped_from_ != kDeepest) return event == Event::object_start || event == Event::array_start;
    figures_ += event == Event::value && parsed.is_string() ? 1 + parsed.get_ref<const std::string&>().size() / 64 : 1;
    if (figures_ > 2 * kMostFigures)
      throw Refusal{"a consumer in it has over 100,000 figures, as none in a report does."};
    const bool ends_entry = event != Event::object_start && event != Event::array_start && event != Event::key;
    if (depth != 2 || !is_in_consumers_ || !ends_entry) return true;
    add(parsed);
    return false;
  }

  Groups groups;
  std::string fault;

 private:
  void add(const Json& consumer) {
    figures_ = 0;
    ++consumers_;
    if (!fault.empty()) return;
    Fields fields;
    add_consumer(fields, consumer, groups);
    if (groups.size() > kMostGroups) throw Refusal{"it has over 10,000 groups."};
    if (!fields.wrong.empty())
      fault =
          fmt::format("in consumer {}, `{}` is missing or is not what a report has there.", consumers_, fields.wrong);
  }

  int skipped_from_ = kDeepest;
  bool is_in_consumers_ = false;
  std::size_t figures_ = 0;
  std::size_t consumers_ = 0;
};

Result<Json> parse_json(std::istream& file, Summing& summing) {
  CheckedBytes bytes{file};
  std::istream text{&bytes};
  try {
    return Json::parse(text, [&](int depth, Json::parse_event_t event, const Json& parsed) {
      bytes.note_token();
      return summing.take(depth, event, parsed);
    });
  } catch (const Json::parse_error& error) {
    if (bytes.is_blank()) return fail("it is empty.");
    if (error.byte > bytes.count())
      return fail(fmt::format("it is cut off: the JSON stops short after {} bytes.", bytes.count()));
    return fail(
        fmt::format("it is not JSON, at line {}. Save a report with --format json --output FILE.", bytes.line()));
  } catch (const Json::out_of_range&) {
    return fail("it has a number that is too large.");
  } catch (const Refusal& refusal) {
    return fail(refusal.what());
  } catch (const std::bad_alloc&) {
    return fail("there is too little memory to read it.");
  }
}

}  // namespace

Result<Groups> parse_saved_report(std::istream& file) {
  Summing summing;
  const auto json = parse_json(file, summing);
  if (!json) return fail(json.error());
  if (!json->contains("schema") || !json->contains("consumers"))
    return fail("it is JSON, but no whylag report: it lacks `schema` or `consumers`.");
  if (json->at("schema") != 1) return fail("its `schema` is not 1, which is all that this whylag reads.");
  if (!json->at("consumers").is_array()) return fail("its `consumers` is not a list.");
  if (!summing.fault.empty()) return fail(summing.fault);
  return std::move(summing.groups);
}

Result<Groups> read_saved_report(const std::string& path) {
  std::ifstream file{path, std::ios::binary};
  if (!file) return fail(fmt::format("it cannot be read: {}.", describe_errno(errno)));
  std::error_code is_no_file;
  if (std::filesystem::file_size(path, is_no_file) > kLargestReport && !is_no_file)
    return fail("it is larger than 128 MiB.");
  return parse_saved_report(file);
}

}  // namespace whylag::compare
