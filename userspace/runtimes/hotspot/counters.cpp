#include "runtimes/hotspot/counters.h"

#include <algorithm>
#include <charconv>
#include <cstring>

namespace whylag::runtimes {
namespace {

struct Prologue {
  std::array<std::uint8_t, 4> magic;
  std::array<std::uint8_t, 20> unused;
  std::uint32_t first_entry;
  std::uint32_t entry_count;
};

// Offsets are from the entry's start.
struct CounterEntry {
  std::uint32_t length;
  std::uint32_t name_at;
  std::array<std::uint8_t, 8> unused;
  std::uint32_t value_at;
};

std::string text_in(Bytes bytes, std::size_t offset) {
  const Bytes rest = bytes.subspan(std::min(offset, bytes.size()));
  return {rest.begin(), std::ranges::find(rest, 0)};
}

}  // namespace

std::optional<JvmCounters> read_jvm_counters(Bytes file) {
  const auto prologue = value_in<Prologue>(file, 0);
  if (prologue.magic != std::array<std::uint8_t, 4>{0xca, 0xfe, 0xc0, 0xc0}) return std::nullopt;
  JvmCounters counters;
  Bytes rest = file.subspan(std::min<std::size_t>(prologue.first_entry, file.size()));
  for (std::uint32_t left = prologue.entry_count; left > 0; --left) {
    const auto entry = value_in<CounterEntry>(rest, 0);
    if (entry.length < sizeof(entry) || entry.length > rest.size()) break;
    const Bytes bytes = rest.first(entry.length);
    rest = rest.subspan(entry.length);
    const std::string name = text_in(bytes, entry.name_at);
    const std::string text = text_in(bytes, entry.value_at);
    // Set later than vmInitDoneTime, once the signal handlers and the module system are ready.
    if (name == "sun.rt.createVmEndTime") counters.has_started = value_in<std::int64_t>(bytes, entry.value_at) > 0;
    if (name == "sun.rt.jvmCapabilities") counters.allows_attach = text.starts_with('1');
    if (name == "java.property.java.vm.specification.version")
      std::from_chars(text.data(), text.data() + text.size(), counters.version);
  }
  return counters;
}

}  // namespace whylag::runtimes
