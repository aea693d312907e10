// The JDK's own containers.
#pragma once

#include "runtimes/hotspot/heap.h"

namespace whylag::runtimes::hotspot {

struct MapEntry {
  Object key;
  Object value;
  std::uint32_t hash = 0;
};

// Of a HashMap, a ConcurrentHashMap or a set that is made of one, bare or unmodifiable. Nothing if it has more than
// `most`, or a HashMap changed as it was read. Of a concurrent one that is growing, some may be missing.
std::optional<std::vector<MapEntry>> entries_of(const Object& map, std::size_t most);
// Of a concurrent one, as many as there is room for.
std::vector<MapEntry> first_entries_of(const Object& map, std::size_t most);
// Those that share a place in the table with an entry that has this hash.
std::vector<MapEntry> entries_in_bin(const Object& map, std::uint32_t hash);
// Of such a map whose keys are strings. The key is in ASCII.
Object value_for(const Object& map, std::string_view key);
// What an Optional holds. Any other object is itself.
Object unwrapped(const Object& object);
// An enum's.
std::string constant_name(const Object& constant);

}  // namespace whylag::runtimes::hotspot
