#include "runtimes/hotspot/collections.h"

namespace whylag::runtimes::hotspot {
namespace {

constexpr int kMostWrappers = 4;
constexpr std::size_t kLongestChain = 64;

Object bare_map(Object map) {
  for (int i = 0; i < kMostWrappers && map && !map.has("table"); ++i) {
    const std::array<std::string_view, 3> wrapped{"m", "map", "c"};
    const auto* field = std::ranges::find_if(wrapped, [&](std::string_view name) { return map.has(name); });
    map = field == wrapped.end() ? Object{} : map[*field];
  }
  return map.has("table") ? map : Object{};
}

// A bin that has become a tree keeps its chain too.
Object first_in_bin(const Object& bin) { return bin.has("first") ? bin["first"] : bin; }

MapEntry entry_in(const Object& node) {
  return {node["key"], node[node.has("val") ? "val" : "value"],
          static_cast<std::uint32_t>(node.number("hash").value_or(0))};
}

}  // namespace

std::vector<MapEntry> first_entries_of(const Object& map, std::size_t most) {
  const Object table = bare_map(map)["table"];
  std::vector<MapEntry> entries;
  for (const Object& bin : table.elements(0, table.length())) {
    for (Object node = first_in_bin(bin).snapshot(); node; node = node["next"].snapshot()) {
      if (entries.size() == most) return entries;
      entries.push_back(entry_in(node));
    }
  }
  return entries;
}

std::optional<std::vector<MapEntry>> entries_of(const Object& map, std::size_t most) {
  const Object bare = bare_map(map);
  if (!bare) return std::nullopt;
  const auto changes = bare.number("modCount");
  std::vector<MapEntry> entries = first_entries_of(bare, most + 1);
  if (entries.size() > most) return std::nullopt;
  const auto size = bare.number("size");
  const bool is_whole = (!size || std::cmp_equal(*size, entries.size())) && changes == bare.number("modCount");
  return is_whole ? std::optional{std::move(entries)} : std::nullopt;
}

std::vector<MapEntry> entries_in_bin(const Object& map, std::uint32_t hash) {
  const Object table = bare_map(map)["table"];
  std::vector<MapEntry> entries;
  for (const Object& bin : table.elements(hash & (table.length() - 1), 1)) {
    for (Object node = first_in_bin(bin).snapshot(); node && entries.size() < kLongestChain;
         node = node["next"].snapshot())
      entries.push_back(entry_in(node));
  }
  return entries;
}

Object value_for(const Object& map, std::string_view key) {
  std::uint32_t hash = 0;
  for (const char letter : key) hash = 31 * hash + static_cast<std::uint8_t>(letter);
  for (const MapEntry& each : entries_in_bin(map, hash ^ hash >> 16U)) {
    if (each.key.text() == key) return each.value;
  }
  return {};
}

Object unwrapped(const Object& object) {
  return object.class_name() == "java/util/Optional" ? object["value"] : object;
}

std::string constant_name(const Object& constant) { return constant.as("java/lang/Enum")["name"].text().value_or(""); }

}  // namespace whylag::runtimes::hotspot
