#include "runtimes/go/functions.h"

#include <algorithm>
#include <array>
#include <cstring>

namespace whylag::runtimes {
namespace {

constexpr std::uint64_t kLargestTable = std::uint64_t{96} << 20U;
constexpr std::uint64_t kLargestFunction = std::uint64_t{64} << 10U;
constexpr std::uint64_t kFunctionAlignment = 16;
// An outside linker puts the C runtime's start-up code first.
constexpr std::uint64_t kLongestPreamble = 4096;
constexpr std::uint64_t kSampledFunctions = 128;

struct TableHeader {
  std::uint32_t magic;
  std::uint32_t machine;
  std::uint64_t function_count;
  std::uint64_t file_count;
  std::uint64_t text_address;  // 0 from Go 1.26
  std::uint64_t names_at;
  std::array<std::uint64_t, 3> other_tables_at;
  std::uint64_t functions_at;
};

class FunctionTable {
 public:
  explicit FunctionTable(std::vector<std::uint8_t> bytes) : bytes_(std::move(bytes)), header_(at<TableHeader>(0)) {}

  [[nodiscard]] bool is_valid() const {
    return (header_.magic == 0xfffffff0 || header_.magic == 0xfffffff1) && size() < bytes_.size() / kEntryBytes;
  }
  [[nodiscard]] std::uint64_t size() const { return header_.function_count; }
  [[nodiscard]] std::uint64_t text_address() const { return header_.text_address; }
  // From the start of Go's code. One past the last function is where the code ends.
  [[nodiscard]] std::uint32_t entry(std::uint64_t index) const {
    return at<std::uint32_t>(header_.functions_at + index * kEntryBytes);
  }

  [[nodiscard]] std::string_view name(std::uint64_t index) const {
    const auto function = at<std::uint32_t>(header_.functions_at + index * kEntryBytes + 4);
    const std::uint64_t begin = header_.names_at + at<std::uint32_t>(header_.functions_at + function + 4);
    if (begin >= bytes_.size()) return {};
    const std::string_view rest{reinterpret_cast<const char*>(&bytes_[begin]),
                                std::min(bytes_.size() - begin, kLongestName)};
    return rest.substr(0, rest.find('\0'));
  }

 private:
  static constexpr std::uint64_t kEntryBytes = 8;
  static constexpr std::size_t kLongestName = 512;

  template <typename Value>
  [[nodiscard]] Value at(std::uint64_t offset) const {
    return value_in<Value>(bytes_, offset);
  }

  std::vector<std::uint8_t> bytes_;
  TableHeader header_;
};

// A breakpoint in the middle of an instruction would corrupt it, so the start is believed only if most functions
// then begin as Go's do.
std::optional<std::uint64_t> find_start_of_code(const ElfFile& file, const FunctionTable& table) {
  const auto text = file.section(".text");
  if (!text) return std::nullopt;
  const bool is_stated = table.text_address() - text->address < text->size;
  const std::uint64_t first = text->file_offset + (is_stated ? table.text_address() - text->address : 0);
  std::array<std::uint64_t, kLongestPreamble / kFunctionAlignment> scores{};
  for (std::uint64_t sample = 0; sample < kSampledFunctions; ++sample) {
    const auto code = file.read(first + table.entry(table.size() * sample / kSampledFunctions), kLongestPreamble);
    for (std::size_t at = 0; at < code.size(); at += kFunctionAlignment) {
      scores.at(at / kFunctionAlignment) += checks_its_stack(Bytes{code}.subspan(at), file.machine()) ? 1 : 0;
    }
  }
  const auto* const best = std::ranges::max_element(scores);
  if (*best <= kSampledFunctions / 2) return std::nullopt;
  return first + static_cast<std::uint64_t>(best - scores.begin()) * kFunctionAlignment;
}

}  // namespace

bool each_go_function(const ElfFile& file,
                      const std::function<void(std::string_view, std::uint64_t, std::uint64_t)>& visit) {
  auto section = file.section(".gopclntab");
  if (!section) section = file.section(".data.rel.ro.gopclntab");
  if (!section || section->size > kLargestTable) return false;
  const FunctionTable table{file.read(section->file_offset, section->size)};
  const auto start = table.is_valid() ? find_start_of_code(file, table) : std::nullopt;
  for (std::uint64_t index = 0; start && index < table.size(); ++index) {
    visit(table.name(index), *start + table.entry(index), table.entry(index + 1) - table.entry(index));
  }
  return start.has_value();
}

std::optional<std::map<std::string_view, GoFunction>> find_go_functions(const ElfFile& file,
                                                                        std::span<const std::string_view> names) {
  std::map<std::string_view, GoFunction> found;
  const bool is_go = each_go_function(file, [&](std::string_view name, std::uint64_t entry, std::uint64_t size) {
    const auto wanted = std::ranges::find_if(names, [&](std::string_view each) {
      return name.ends_with(each) &&
             (name.size() == each.size() || name.substr(0, name.size() - each.size()).ends_with("vendor/"));
    });
    if (wanted == names.end() || size > kLargestFunction) return;
    auto returns = find_ways_out(file.read(entry, size), file.machine()).value_or(WaysOut{}).returns;
    if (returns.empty()) return;
    for (std::uint64_t& each : returns) each += entry;
    found[*wanted] = {file.entry_of(entry, Convention::go), std::move(returns)};
  });
  return is_go ? std::optional{std::move(found)} : std::nullopt;
}

}  // namespace whylag::runtimes
