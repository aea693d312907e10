// What a consumer's parts say of it.
#pragma once

#include "clients/java/parts.h"

namespace whylag::clients::java {

// They never change, so they are kept for when the fetcher is not at hand.
struct FetchSettings {
  Duration max_wait{};
  std::int32_t min_bytes = 0;
  bool reads_committed = false;
};

// What was read in the client's last metadata, which it replaces and never changes. Valid until the next collection.
struct Topics {
  struct Topic {
    TopicId id{};
    bool is_refused = false;
    std::int32_t partitions = 0;
  };

  runtimes::Address snapshot = 0;
  std::map<std::string, Topic> by_name;
};

struct Books {
  ClientState state;  // without its handle, its poller and its times
  std::optional<WallTime> last_poll;
  std::optional<WallTime> throttled_until;
};

// With which Kafka Streams reads changelogs.
inline bool is_restore_consumer(std::string_view client_id) { return client_id.ends_with("restore-consumer"); }

std::optional<FetchSettings> fetch_settings_of(const Parts& parts);
// Nothing if the assignment changed as it was read, or is not laid out as expected.
std::optional<Books> read_books(const Parts& parts, const std::optional<FetchSettings>& settings, Topics& topics);

}  // namespace whylag::clients::java
