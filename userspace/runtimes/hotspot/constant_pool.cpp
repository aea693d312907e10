#include "runtimes/hotspot/constant_pool.h"

namespace whylag::runtimes::hotspot {

std::optional<Address> pool_entry(const Memory& memory, const Layout& layout, Address pool, std::uint32_t index) {
  if (index == 0 || std::cmp_greater_equal(index, memory.at<std::int32_t>(pool + layout.pool.length)))
    return std::nullopt;
  return pool + layout.pool.size_of + index * kWordBytes;
}

std::string symbol_text(const Memory& memory, const Layout& layout, Address symbol) {
  constexpr std::size_t kLongestJavaName = 256;
  const auto bytes = memory.bytes_at(symbol, layout.symbol.body + kLongestJavaName);
  const std::size_t length = value_in<std::uint16_t>(bytes, layout.symbol.length);
  if (length > kLongestJavaName || layout.symbol.body + length > bytes.size()) return {};
  const Bytes text = Bytes{bytes}.subspan(layout.symbol.body, length);
  const bool is_name = std::ranges::all_of(text, [](std::uint8_t letter) { return letter >= ' '; });
  return is_name ? std::string{text.begin(), text.end()} : std::string{};
}

std::string pool_text(const Memory& memory, const Layout& layout, Address pool, std::uint32_t index) {
  const auto entry = pool_entry(memory, layout, pool, index);
  return entry ? symbol_text(memory, layout, memory.at(*entry)) : std::string{};
}

}  // namespace whylag::runtimes::hotspot
