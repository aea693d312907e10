#include "runtimes/native/exits.h"

#include <algorithm>
#include <ranges>

namespace whylag::runtimes {
namespace {

constexpr std::size_t kMostFunctionsJumpedTo = 16;
constexpr std::uint32_t kLargestCFunction = 1 << 18;

struct Extent {
  std::uint64_t begin = 0;
  std::uint64_t size = 0;
};

// A stripped file has no symbol for most functions, but the unwinder's index has the bounds of all.
std::optional<Extent> function_around(const ElfFile& file, std::uint64_t offset) {
  constexpr std::int32_t kUsualEncodings = 0x3b031b01;
  constexpr std::uint64_t kTableAt = 12;
  constexpr std::uint64_t kSizeInDescription = 12;
  const auto index = file.section(".eh_frame_hdr");
  const auto text = file.section(".text");
  const auto word = [&](std::uint64_t at) { return value_in<std::int32_t>(file.read(index->file_offset + at, 4), 0); };
  if (!index || !text || offset - text->file_offset >= text->size || word(0) != kUsualEncodings) return std::nullopt;

  const auto begin_of = [&](std::uint64_t entry) {
    return index->address + word(kTableAt + 8 * entry) - text->address + text->file_offset;
  };
  const auto entries = std::views::iota(0U, static_cast<std::uint32_t>(word(8)));
  const auto after = std::ranges::partition_point(entries, [&](auto entry) { return begin_of(entry) <= offset; });
  if (after == entries.begin()) return std::nullopt;
  const std::uint64_t entry = *after - 1;
  const Extent extent{begin_of(entry),
                      static_cast<std::uint32_t>(word(word(kTableAt + 8 * entry + 4) + kSizeInDescription))};
  return offset - extent.begin < extent.size && extent.size <= kLargestCFunction ? std::optional{extent} : std::nullopt;
}

}  // namespace

std::optional<std::set<std::uint64_t>> find_exits(const ElfFile& file, std::uint64_t function) {
  std::set<std::uint64_t> exits;
  std::set<std::uint64_t> searched;
  for (std::set targets{function}; !targets.empty();) {
    const auto extent = function_around(file, targets.extract(targets.begin()).value());
    if (!extent || searched.size() > kMostFunctionsJumpedTo) return std::nullopt;
    if (!searched.insert(extent->begin).second) continue;
    const auto ways = find_ways_out(file.read(extent->begin, extent->size), file.machine());
    if (!ways || ways->jumps_to_another_file) return std::nullopt;
    for (const std::uint64_t at : ways->returns) exits.insert(extent->begin + at);
    for (const std::uint64_t to : ways->jumps) targets.insert(extent->begin + to);
  }
  return exits;
}

}  // namespace whylag::runtimes
