#pragma once

#include "runtimes/go/process.h"
#include "runtimes/tasks.h"

namespace whylag::clients::go {

using runtimes::Address;
using runtimes::go::Goroutine;
using runtimes::go::Process;
using runtimes::go::Type;
using runtimes::go::Value;
using Listed = runtimes::go::Goroutines::Listed;

// One client library in a Go program. Its clients are found in the frames of its own goroutines, and are read for as
// long as those live, since only then are they sure not to have been collected.
class Library {
 public:
  enum class Finding : std::uint8_t { other, not_yet, unrecognised, adopted };
  struct Reading {
    std::map<ClientHandle, std::optional<ClientState>> clients;  // all that live, with a state if it checked out
    bool misses_goroutines = false;
  };

  virtual ~Library() = default;

  [[nodiscard]] virtual std::string_view name() const = 0;
  // Whether a go statement in this function may start a goroutine that leads to a client.
  [[nodiscard]] virtual bool may_start(std::string_view function) const = 0;
  virtual Finding adopt(const Listed& listed, const Goroutine& goroutine) = 0;
  virtual Reading read() = 0;
  // Where that takes knowledge of its state.
  virtual Duty duty_of(const Goroutine& /*goroutine*/, const runtimes::Task& /*task*/) { return Duty::unknown; }
};

// Null if the program does not have it.
std::unique_ptr<Library> find_sarama(Process& process, std::string_view package);
std::unique_ptr<Library> find_franz_go(Process& process);
std::unique_ptr<Library> find_kafka_go(Process& process);

// The innermost frame of that function. Null if there is none.
const Goroutine::Activation* activation_of(const Goroutine& goroutine, std::string_view package,
                                           std::string_view function);
// Nothing for the negative numbers that stand for no offset.
std::optional<Offset> offset_in(const Value& value);
// Of a map by topic, of maps by partition. Nothing if it changed meanwhile.
std::optional<std::map<TopicPartition, Value>> by_partition(const Value& map);
// Of a map by topic, of slices of partitions.
std::optional<std::set<TopicPartition>> partitions_in(const Value& map);
// Nothing unless Kafka would accept its name.
std::optional<TopicPartition> partition_of(const Value& topic, const Value& partition);

}  // namespace whylag::clients::go
