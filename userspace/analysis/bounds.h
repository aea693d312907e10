// The bound of every table that grows with what a process does, and the ways to keep to one.
#pragma once

#include "whylag/match.h"
#include "whylag/report.h"

namespace whylag::analysis {

inline constexpr std::size_t kMostExitedConsumers = 1000;

inline constexpr std::size_t kMostSingleRecords = 100'000;  // shared among the processes

// Of one process.
inline constexpr std::size_t kSmallestShed = 2000;
inline constexpr std::size_t kShortestJournal = 10'000;
inline constexpr std::size_t kLongestJournal = 150'000;
inline constexpr std::size_t kMostThreads = 8192;
inline constexpr std::size_t kMostTasks = 2048;
inline constexpr std::size_t kMostSockets = 4096;
inline constexpr std::size_t kMostCalls = 2000;
inline constexpr std::size_t kMostStreams = 256;
inline constexpr std::size_t kMostPeers = 1024;
inline constexpr std::size_t kMostTargetsPerCause = 5000;
inline constexpr std::size_t kMostClients = 1024;
inline constexpr std::size_t kMostGroups = 256;
inline constexpr std::size_t kMostTopics = 50'000;
inline constexpr std::size_t kMostDescribedTopics = 256;
inline constexpr std::size_t kMostApis = 64;
inline constexpr std::size_t kMostPauses = 16'384;

// Of one thread.
inline constexpr std::size_t kMostLinks = 64;
inline constexpr std::size_t kLongestChain = 16;
inline constexpr std::size_t kMostAskedSockets = 256;
inline constexpr std::size_t kMostHeldSpans = 4096;
inline constexpr std::size_t kMostUnsettledChanges = 2048;
inline constexpr std::size_t kMostRecordsInHand = 1 << 20;

// Of one consumer.
inline constexpr std::size_t kMostHandlers = 1024;
inline constexpr std::size_t kMostClientIds = 64;
inline constexpr std::size_t kMostPartitions = 10'000;
inline constexpr std::size_t kFewestSingleRecords = 1000;
inline constexpr std::size_t kMostUncalled = 4096;
inline constexpr std::size_t kMostRebalances = 1000;
inline constexpr std::size_t kMostSlowWorks = 500;
inline constexpr std::size_t kMostTraceIds = 1000;
inline constexpr std::size_t kMostStalls = 64;
inline constexpr std::size_t kMostStacks = 2000;
inline constexpr std::size_t kMostFunctions = 20;
inline constexpr std::int64_t kMostWorkSteps = 40;
inline constexpr std::int64_t kMostTrackSteps = 512;

// Of one partition.
inline constexpr std::size_t kMostEndSamples = 128;
inline constexpr std::size_t kMostUncommittedSamples = 64;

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
