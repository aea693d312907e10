#pragma once

#include <cstddef>

namespace whylag::analysis {

inline constexpr std::size_t kMostPartitions = 10'000;

// The value at the key, which is made if it is new. A full map loses its lowest key, which among sockets and threads
// is the oldest.
template <typename Map>
typename Map::mapped_type& open_bounded(Map& map, const typename Map::key_type& key, std::size_t most) {
  if (map.size() >= most && !map.contains(key)) map.erase(map.begin());
  return map[key];
}

template <typename Set>
void insert_bounded(Set& set, const typename Set::key_type& key, std::size_t most) {
  if (set.insert(key).second && set.size() > most) set.erase(set.begin());
}

// Null if the key is not there.
template <typename Map>
auto* find_in(Map& map, const typename Map::key_type& key) {
  const auto found = map.find(key);
  return found == map.end() ? nullptr : &found->second;
}

}  // namespace whylag::analysis
