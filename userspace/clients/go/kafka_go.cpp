// kafka-go's readers of a group. Each partition has a goroutine, and all of them feed one channel.
#include "clients/go/library.h"

namespace whylag::clients::go {
namespace {

constexpr std::string_view kKafkaGo = "github.com/segmentio/kafka-go";

class KafkaGo final : public Library {
 public:
  KafkaGo(Process& process, const Type* reader)
      : process_(process), reader_type_(reader), connection_type_(process.types().structure(kKafkaGo, "kafka.Conn")) {}

  [[nodiscard]] std::string_view name() const override { return "kafka-go"; }
  [[nodiscard]] bool may_start(std::string_view function) const override {
    return function.ends_with("/kafka-go.NewReader") || function.ends_with("/kafka-go.(*Reader).start");
  }

  Finding adopt(const Listed& listed, const Goroutine& goroutine) override {
    if (const auto* frame = activation_of(goroutine, kKafkaGo, ".(*reader).run"))
      return adopt_feeder(listed, goroutine, *frame);
    const auto* frame = activation_of(goroutine, kKafkaGo, ".(*Reader).run");
    if (frame == nullptr) return Finding::not_yet;
    for (const Value& reader : process_.candidates_in(goroutine, *frame, reader_type_)) {
      if (!process_.channel_at(reader["msgs"].pointer()).carries("kafka.readerMessage")) continue;
      readers_[reader.address()] = listed;
      return Finding::adopted;
    }
    return Finding::unrecognised;
  }

  Reading read() override {
    std::erase_if(feeders_,
                  [this](const auto& entry) { return !process_.goroutines().is_alive(entry.second.goroutine); });
    Reading reading;
    for (auto each = readers_.begin(); each != readers_.end();) {
      auto state = state_of({process_.types(), reader_type_, each->first}, reading.misses_goroutines);
      if (!process_.goroutines().is_alive(each->second)) {
        each = readers_.erase(each);
        continue;
      }
      reading.clients[ClientHandle{each++->first}] = std::move(state);
    }
    return reading;
  }

 private:
  struct Feeder {
    Listed goroutine;
    Address messages = 0;
    std::int64_t version = 0;
    TopicPartition partition;
  };
  using Partitions = std::map<TopicPartition, ClientState::Partition>;

  Value connection_in(const Goroutine& goroutine, const Goroutine::Activation& frame) {
    for (const Value& each : process_.candidates_in(goroutine, frame, connection_type_)) {
      if (each["conn"].target() && partition_of(each["topic"], each["partition"])) return each;
    }
    return {};
  }

  // Its own structure lies in its caller's frame, so it has no type descriptor. There the version of the assignment is
  // followed by two pointers that it shares with its Reader.
  Finding adopt_feeder(const Listed& listed, const Goroutine& goroutine, const Goroutine::Activation& frame) {
    const Value connection = connection_in(goroutine, frame);
    const auto partition = partition_of(connection["topic"], connection["partition"]);
    std::set<std::pair<Address, std::int64_t>> owners;
    for (const auto& [address, anchor] : readers_) {
      const Value reader{process_.types(), reader_type_, address};
      const std::array shared{reader["msgs"].pointer(), reader["stats"].pointer()};
      for (Address slot = frame.top; reader && slot < goroutine.activations.back().top; slot += runtimes::kWordBytes) {
        if (shared == std::array{goroutine.word_at(slot), goroutine.word_at(slot + runtimes::kWordBytes)})
          owners.emplace(shared[0], goroutine.word_at(slot - runtimes::kWordBytes));
      }
    }
    if (!partition || owners.size() != 1) return Finding::not_yet;
    feeders_[listed.id] = {listed, owners.begin()->first, owners.begin()->second, *partition};
    return Finding::adopted;
  }

  // While it waits for a fetch, it has sent on all before its connection's offset.
  std::optional<Offset> fetching_from(const Feeder& feeder) {
    const auto goroutine = process_.goroutines().read(feeder.goroutine);
    const auto* frame = goroutine ? activation_of(*goroutine, kKafkaGo, ".(*reader).run") : nullptr;
    if (frame == nullptr || activation_of(*goroutine, kKafkaGo, ".(*Conn).ReadBatchWith") == nullptr)
      return std::nullopt;
    const Value connection = connection_in(*goroutine, *frame);
    const bool is_its_own = partition_of(connection["topic"], connection["partition"]) == feeder.partition;
    return is_its_own ? offset_in(connection["offset"]) : std::nullopt;
  }

  // False unless all that is queued was seen.
  bool read_queue(const Value& reader, Partitions& partitions) {
    constexpr std::uint64_t kMostQueued = 300;
    const auto queued = process_.channel_at(reader["msgs"].pointer()).queued(kMostQueued);
    if (!queued) return false;
    // All the records of one connection share its topic's text.
    std::map<std::pair<Address, std::optional<std::int64_t>>, Partitions::iterator> places;
    for (const Value& each : *queued) {
      if (each["error"].pointer() != 0 || each["version"].number() != reader["version"].number()) continue;
      const Value message = each["message"];
      const auto [place, is_new] =
          places.try_emplace({value_in<Address>(message["Topic"].bytes(), 0), message["Partition"].number()});
      if (is_new)
        place->second =
            partitions.find(partition_of(message["Topic"], message["Partition"]).value_or(TopicPartition{}));
      if (place->second == partitions.end()) continue;
      ClientState::Partition& partition = place->second->second;
      if (!partition.position) partition.position = offset_in(message["Offset"]);
      partition.high_watermark = offset_in(each["watermark"]);
    }
    return queued->size() < kMostQueued;
  }

  // The upper half of a sync.WaitGroup's state.
  static std::uint64_t count_in(const Value& group) {
    const Value state = group["state"] ? group["state"] : group["state1"];
    return value_in<std::uint64_t>(state.bytes(), 0) >> 32U;
  }

  std::optional<ClientState> state_of(const Value& reader, bool& misses_goroutines) {
    const Value config = reader["config"];
    ClientState state{ClientHandle{reader.address()}, config["GroupID"].text(),
                      config["Dialer"]["ClientID"].text().value_or("")};
    if (!state.group) return std::nullopt;
    if (const auto wait = config["MaxWait"].number()) state.max_wait = Duration{*wait};
    if (const auto bytes = config["MinBytes"].number()) state.min_bytes = static_cast<std::int32_t>(*bytes);
    Partitions partitions;
    std::map<TopicPartition, std::optional<Offset>> fetching;
    for (const auto& [id, feeder] : feeders_) {
      if (feeder.messages != reader["msgs"].pointer() || feeder.version != reader["version"].number()) continue;
      partitions[feeder.partition].partition = feeder.partition;
      fetching[feeder.partition] = fetching_from(feeder);
    }
    const bool is_queue_known = read_queue(reader, partitions);
    for (auto& [key, partition] : partitions) {
      if (!partition.position && is_queue_known) partition.position = fetching[key];
      if (config["IsolationLevel"].number() == 0) partition.end = partition.high_watermark;
      state.partitions.push_back(std::move(partition));
    }
    const bool has_all = count_in(reader["join"]) == partitions.size();
    misses_goroutines |= !has_all;
    if (has_all && !partitions.empty()) state.membership = ClientState::Membership::stable;
    return state;
  }

  Process& process_;
  const Type* reader_type_;
  const Type* connection_type_;
  std::map<Address, Listed> readers_;
  std::map<std::uint64_t, Feeder> feeders_;
};

}  // namespace

std::unique_ptr<Library> find_kafka_go(Process& process) {
  const Type* reader = process.types().structure(kKafkaGo, "kafka.Reader");
  return reader == nullptr ? nullptr : std::make_unique<KafkaGo>(process, reader);
}

}  // namespace whylag::clients::go
