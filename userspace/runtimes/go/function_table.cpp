#include "runtimes/go/function_table.h"

namespace whylag::runtimes::go {
namespace {

constexpr std::size_t kPageBytes = 4096;
constexpr std::size_t kLongestName = 1024;
constexpr std::uint32_t kMagicOfGo118 = 0xfffffff0;
constexpr std::uint32_t kMagicOfGo120 = 0xfffffff1;
constexpr std::uint64_t kIndexEntryBytes = 8;
constexpr std::uint64_t kMostFunctions = 2'000'000;
constexpr std::uint64_t kMostRuntimeFunctions = 16'384;
constexpr std::uint64_t kMostSearchedBytes = std::uint64_t{256} << 20U;
constexpr int kMostValueChanges = 1 << 16;
constexpr std::uint32_t kAbsent = 0xffffffff;

}  // namespace

Bytes Pages::rest_of_page(std::uint64_t offset) {
  const std::uint64_t number = offset / kPageBytes;
  Page& page = pages_.at(number % pages_.size());
  if (page.number != number) page = {number, read_(number * kPageBytes, kPageBytes)};
  return Bytes{page.bytes}.subspan(std::min(offset % kPageBytes, page.bytes.size()));
}

std::string Pages::text_at(std::uint64_t offset) {
  std::string text;
  while (text.size() < kLongestName) {
    const Bytes rest = first_of(rest_of_page(offset + text.size()), kLongestName - text.size());
    const auto end = std::ranges::find(rest, 0);
    text.append(rest.begin(), end);
    if (rest.empty() || end != rest.end()) break;
  }
  return text;
}

bool FunctionTable::Header::fits(std::uint64_t bytes) const {
  const std::array offsets{std::uint64_t{sizeof(Header)}, names_at, units_at, files_at, values_at, functions_at, bytes};
  return (magic == kMagicOfGo118 || magic == kMagicOfGo120) && machine >> 24U == sizeof(std::uint64_t) &&
         std::ranges::is_sorted(offsets) && function_count > 0 &&
         function_count < std::min(kMostFunctions, (bytes - functions_at) / kIndexEntryBytes);
}

std::optional<ElfFile::Section> FunctionTable::find(const ElfFile& file) {
  for (const char* name : {".gopclntab", ".data.rel.ro.gopclntab"}) {
    if (const auto section = file.section(name)) return section;
  }
  // In a position-independent program, an outside linker merges it with other data.
  const auto merged = file.section(".go.buildinfo") ? file.section(".data.rel.ro") : std::nullopt;
  constexpr std::size_t kStep = 16 * kPageBytes;
  for (std::uint64_t from = 0; merged && from < std::min(merged->size, kMostSearchedBytes); from += kStep) {
    const auto bytes = file.read(merged->file_offset + from, kStep + sizeof(Header));
    if (bytes.empty()) break;
    for (std::uint64_t at = from; at < std::min(from + kStep, merged->size); at += alignof(Header)) {
      if (value_in<Header>(bytes, at - from).fits(merged->size - at))
        return ElfFile::Section{merged->address + at, merged->file_offset + at, merged->size - at};
    }
  }
  return std::nullopt;
}

FunctionTable::FunctionTable(Pages::Read read, const ElfFile::Section& section)
    : pages_(std::move(read)), start_(section.file_offset), header_(pages_.at<Header>(start_)) {
  if (!header_.fits(section.size) || entry_of(size()) == 0) header_ = {};
}

bool FunctionTable::is_before_go_1_20() const { return header_.magic == kMagicOfGo118; }

// One past the last function is where the code ends.
std::uint32_t FunctionTable::entry_of(std::uint64_t index) {
  return pages_.at<std::uint32_t>(start_ + header_.functions_at + index * kIndexEntryBytes);
}

FunctionTable::Function FunctionTable::at(std::uint64_t index) {
  const std::uint64_t functions = start_ + header_.functions_at;
  const std::uint64_t record = functions + pages_.at<std::uint32_t>(functions + index * kIndexEntryBytes + 4);
  const auto words = pages_.at<std::array<std::uint32_t, 11>>(record);
  const std::size_t last = is_before_go_1_20() ? 9 : 10;
  return {.entry = entry_of(index),
          .end = entry_of(index + 1),
          .name = words[1],
          .frame_sizes = words[4],
          .files = words[5],
          .lines = words[6],
          .unit = words[8],
          .kind = static_cast<std::uint8_t>(words.at(last)),
          .table_count = words[7],
          .data_count = static_cast<std::uint8_t>(words.at(last) >> 24U),
          .tables_at = record + (last + 1) * sizeof(std::uint32_t)};
}

std::optional<FunctionTable::Function> FunctionTable::holding(std::uint64_t code) {
  std::uint64_t low = 0;
  std::uint64_t high = size();
  if (high == 0 || code < entry_of(low) || code >= entry_of(high)) return std::nullopt;
  while (high - low > 1) {
    const std::uint64_t middle = (low + high) / 2;
    (entry_of(middle) <= code ? low : high) = middle;
  }
  return at(low);
}

std::optional<FunctionTable::Function> FunctionTable::of_runtime(std::string_view name) {
  for (std::uint64_t index = 0; index < std::min(size(), kMostRuntimeFunctions); ++index) {
    if (const Function function = at(index); name_at(function.name) == name) return function;
  }
  return std::nullopt;
}

std::uint32_t FunctionTable::take_varint(std::uint64_t& offset) {
  std::uint32_t value = 0;
  for (unsigned shift = 0; shift < 32; shift += 7) {
    const auto byte = pages_.at<std::uint8_t>(offset++);
    value |= (byte & 0x7fU) << shift;
    if (byte < 0x80) break;
  }
  return value;
}

// Pairs of a change in the value, in zigzag form, and the length of code for which it then holds.
std::int32_t FunctionTable::value_at(std::uint32_t values, const Function& function, std::uint64_t code) {
  std::uint64_t offset = start_ + header_.values_at + values;
  std::uint32_t value = kAbsent;
  std::uint64_t until = function.entry;
  for (int changes = 0; values != 0 && changes < kMostValueChanges; ++changes) {
    const std::uint32_t change = take_varint(offset);
    if (change == 0 && changes > 0) break;
    value += (change & 1U) == 0 ? change >> 1U : ~(change >> 1U);
    until += take_varint(offset);
    if (code < until) return static_cast<std::int32_t>(value);
  }
  return -1;
}

std::string FunctionTable::file_at(const Function& function, std::uint64_t code) {
  const std::int32_t number = value_at(function.files, function, code);
  if (number < 0) return {};
  const std::uint64_t index = std::uint64_t{function.unit} + static_cast<std::uint64_t>(number);
  const auto offset = pages_.at<std::uint32_t>(start_ + header_.units_at + index * sizeof(std::uint32_t));
  return offset == kAbsent ? "" : pages_.text_at(start_ + header_.files_at + offset);
}

std::int32_t FunctionTable::line_at(const Function& function, std::uint64_t code) {
  return value_at(function.lines, function, code);
}

std::int32_t FunctionTable::frame_bytes_at(const Function& function, std::uint64_t code) {
  return value_at(function.frame_sizes, function, code);
}

std::int32_t FunctionTable::index_at(const Function& function, Table table, std::uint64_t code) {
  const auto number = static_cast<std::uint64_t>(table);
  if (number >= function.table_count) return -1;
  return value_at(pages_.at<std::uint32_t>(function.tables_at + number * sizeof(std::uint32_t)), function, code);
}

std::optional<std::uint32_t> FunctionTable::offset_of(const Function& function, Data data) {
  const auto number = static_cast<std::uint64_t>(data);
  if (number >= function.data_count) return std::nullopt;
  const auto offset =
      pages_.at<std::uint32_t>(function.tables_at + (function.table_count + number) * sizeof(std::uint32_t));
  return offset == kAbsent ? std::nullopt : std::optional{offset};
}

}  // namespace whylag::runtimes::go
