#include "runtimes/hotspot/methods.h"

#include "runtimes/hotspot/compressed_stream.h"
#include "runtimes/hotspot/constant_pool.h"

namespace whylag::runtimes::hotspot {
namespace {

constexpr std::uint64_t kLargestIndex = 0xffff;
constexpr std::size_t kLongestLineTable = 4096;

// A hidden class, such as a lambda's, has its address after its name, and that differs from run to run.
Frame frame_of(std::string klass, const std::string& method, std::string file) {
  klass.resize(std::min(klass.find("+0x"), klass.size()));
  const std::size_t simple = klass.rfind('/') + 1;
  std::ranges::replace(klass, '/', '.');
  return {klass.substr(0, simple == 0 ? 0 : simple - 1), klass.substr(simple) + "." + method, std::move(file)};
}

}  // namespace

std::optional<Frame> Methods::at_index(Instant sampled, Address method, std::uint16_t bytecode_index) {
  return find(sampled, method, bytecode_index);
}

std::optional<Frame> Methods::at_address(Instant sampled, Address method, Address bytecode) {
  return bytecode == 0 || bytecode > kLargestIndex ? find(sampled, method, bytecode) : std::nullopt;
}

std::optional<Frame> Methods::find(Instant sampled, Address method, Place place) {
  return cache_.find({method, place}, sampled, [&](Witnesses& witnesses) { return read(method, place, witnesses); });
}

std::optional<Frame> Methods::read(Address method, Place place, Witnesses& witnesses) const {
  const Address const_method = witnesses.read(method + layout_.guide.const_method_at);
  const auto fields = memory_.bytes_at(const_method, layout_.const_method.size_of);
  const Address bytecode = const_method + layout_.const_method.size_of;
  const auto code_size = value_in<std::uint16_t>(fields, layout_.const_method.code_size);
  const std::uint64_t index = place > kLargestIndex ? place - bytecode : place;
  if (index != 0 && index >= code_size) return std::nullopt;

  // A class that was redefined has a newer pool than its running methods.
  const auto pool = value_in<Address>(fields, layout_.const_method.pool);
  const Address klass = memory_.at(pool + layout_.pool.holder);
  const Address newest_pool = memory_.at(klass + layout_.klass.pool);
  const auto name_entry =
      pool_entry(memory_, layout_, pool, value_in<std::uint16_t>(fields, layout_.const_method.name_index));
  if (klass == 0 || !name_entry || memory_.at(newest_pool + layout_.pool.holder) != klass) return std::nullopt;
  const std::string name = symbol_text(memory_, layout_, witnesses.read(*name_entry));
  const std::string class_name = symbol_text(memory_, layout_, witnesses.read(klass + layout_.klass.name));
  if (name.empty() || class_name.empty()) return std::nullopt;

  const Address has_source = layout_.klass.is_source_index_in_pool ? newest_pool : klass;
  const auto source =
      pool_entry(memory_, layout_, newest_pool, memory_.at<std::uint16_t>(has_source + layout_.klass.source_index));
  Frame frame = frame_of(class_name, name, source ? symbol_text(memory_, layout_, memory_.at(*source)) : "");
  frame.code = method;
  if ((value_in<std::uint16_t>(fields, layout_.const_method.flags) & layout_.const_method.line_table_flag) != 0)
    frame.line = line_at(bytecode + code_size, index);
  return frame;
}

// The table has steps in the index and the line, in no order: one byte for small ones, and a zero at the end.
std::uint32_t Methods::line_at(Address table, std::uint64_t bytecode_index) const {
  constexpr std::uint8_t kLargeStep = 0xff;
  const auto bytes = memory_.bytes_at(table, kLongestLineTable);
  CompressedStream steps{bytes, layout_.streams_avoid_zero};
  struct {
    std::uint32_t index = 0, line = 0;
  } entry, nearest;
  while (const std::uint8_t step = steps.byte()) {
    entry.index += step == kLargeStep ? steps.difference() : step >> 3U;
    entry.line += step == kLargeStep ? steps.difference() : step & 7U;
    if (entry.index <= bytecode_index && entry.index >= nearest.index) nearest = entry;
    if (entry.index == bytecode_index) break;
  }
  return steps.has_failed() ? 0 : nearest.line;
}

}  // namespace whylag::runtimes::hotspot
