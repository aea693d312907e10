#include "runtimes/go/functions.h"

#include <algorithm>
#include <array>

#include "runtimes/go/function_table.h"
#include "runtimes/go/names.h"

namespace whylag::runtimes {
namespace {

constexpr std::uint64_t kLargestFunction = std::uint64_t{64} << 10U;
constexpr std::uint64_t kFunctionAlignment = 16;
// An outside linker puts the C runtime's start-up code first.
constexpr std::uint64_t kLongestPreamble = 4096;
constexpr std::uint64_t kSampledFunctions = 128;

// A breakpoint in the middle of an instruction would corrupt it, so the start is believed only if most functions
// then begin as Go's do.
std::optional<std::uint64_t> find_start_of_code(const ElfFile& file, go::FunctionTable& table) {
  const auto text = file.section(".text");
  if (!text) return std::nullopt;
  const bool is_stated = table.text_address() - text->address < text->size;
  const std::uint64_t first = text->file_offset + (is_stated ? table.text_address() - text->address : 0);
  std::array<std::uint64_t, kLongestPreamble / kFunctionAlignment> scores{};
  for (std::uint64_t sample = 0; sample < kSampledFunctions; ++sample) {
    const auto code = file.read(first + table.at(table.size() * sample / kSampledFunctions).entry, kLongestPreamble);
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
  const auto section = go::FunctionTable::find(file);
  if (!section) return false;
  go::FunctionTable table{std::bind_front(&ElfFile::read, &file), *section};
  const auto start = table.size() > 0 ? find_start_of_code(file, table) : std::nullopt;
  for (std::uint64_t index = 0; start && index < table.size(); ++index) {
    const auto function = table.at(index);
    visit(table.name_at(function.name), *start + function.entry, function.end - function.entry);
  }
  return start.has_value();
}

std::optional<std::map<std::string_view, GoFunction>> find_go_functions(const ElfFile& file,
                                                                        std::span<const std::string_view> names) {
  std::map<std::string_view, GoFunction> found;
  const bool is_go = each_go_function(file, [&](std::string_view name, std::uint64_t entry, std::uint64_t size) {
    const auto wanted = std::ranges::find_if(names, std::bind_front(go::is_named, name));
    if (wanted == names.end() || size > kLargestFunction) return;
    auto returns = find_ways_out(file.read(entry, size), file.machine()).value_or(WaysOut{}).returns;
    if (returns.empty()) return;
    for (std::uint64_t& each : returns) each += entry;
    found[*wanted] = {file.entry_of(entry, Convention::go), std::move(returns)};
  });
  return is_go ? std::optional{std::move(found)} : std::nullopt;
}

}  // namespace whylag::runtimes
