// franz-go keeps a cursor for each partition, which moves when a poll hands records over.
#include "clients/go/library.h"

namespace whylag::clients::go {
namespace {

constexpr std::string_view kFranzGo = "github.com/twmb/franz-go/pkg/kgo";

class FranzGo final : public Library {
 public:
  FranzGo(Process& process, const Type* client) : process_(process), client_type_(client) {}

  [[nodiscard]] std::string_view name() const override { return "franz-go"; }
  [[nodiscard]] bool may_start(std::string_view function) const override {
    return function.ends_with("/kgo.NewClient");
  }

  Finding adopt(const Listed& listed, const Goroutine& goroutine) override {
    const auto* frame = activation_of(goroutine, kFranzGo, ".(*Client).updateMetadataLoop");
    if (frame == nullptr) return Finding::other;
    for (const Value& client : process_.candidates_in(goroutine, *frame, client_type_)) {
      if (client["consumer"]["cl"].pointer() != client.address()) continue;
      clients_[client.address()] = {listed};
      return Finding::adopted;
    }
    return Finding::unrecognised;
  }

  Reading read() override {
    Reading reading;
    for (auto each = clients_.begin(); each != clients_.end();) {
      auto& [address, known] = *each;
      auto state = state_of({process_.types(), client_type_, address});
      if (!process_.goroutines().is_alive(known.goroutine)) {
        each = clients_.erase(each);
        continue;
      }
      // A producer is the same type of client.
      known.consumes |= state && (state->group || !state->partitions.empty());
      if (known.consumes || !state) reading.clients[ClientHandle{address}] = std::move(state);
      ++each;
    }
    return reading;
  }

 private:
  struct Known {
    Listed goroutine;
    bool consumes = false;
  };
  using Partitions = std::map<TopicPartition, ClientState::Partition>;

  static bool read_cursors(const Value& client, Partitions& partitions, ClientState& state) {
    const auto cursors = client["consumer"]["usingCursors"].entries();
    if (!cursors) return false;
    std::map<Address, std::map<TopicPartition, Value>> buffered;
    std::set<std::pair<TopicId, std::string>> topics;
    for (const auto& entry : *cursors) {
      const Value cursor = entry.first.target();
      const auto key = partition_of(cursor["topic"], cursor["partition"]);
      const auto [source, is_new] = buffered.try_emplace(cursor["source"].pointer());
      if (!key || (is_new && cursor["source"]["cl"].pointer() != client.address())) return false;
      if (is_new) source->second = by_partition(cursor["source"]["buffered"]["usedOffsets"]).value_or(source->second);
      auto& partition = partitions[*key];
      partition.position = offset_in(cursor["cursorOffset"]["offset"]);
      // A fetch that has yet to be polled knows a later end. Zero stands for none.
      const Value next = source->second[*key].target();
      const auto later =
          next["from"].pointer() == cursor.address() ? next["cursorOffset"]["hwm"].number() : std::nullopt;
      const auto end = std::max(cursor["cursorOffset"]["hwm"].number(), later);
      if (end > 0 && end >= partition.position) partition.high_watermark = end;
      if (const auto id = value_in<TopicId>(cursor["topicID"].bytes(), 0); id != TopicId{})
        topics.emplace(id, key->topic);
    }
    state.topics.assign(topics.begin(), topics.end());
    return true;
  }

  static bool read_pauses(const Value& paused, Partitions& partitions) {
    const auto topics = paused.entries();
    if (!topics) return !paused;
    for (const auto& [name, pause] : *topics) {
      const auto topic = name.text();
      const auto numbers = pause["m"].entries();
      if (!topic || !numbers) return false;
      std::set<std::optional<std::int64_t>> listed;
      for (const auto& entry : *numbers) listed.insert(entry.first.number());
      for (auto each = partitions.lower_bound({*topic, 0}); each != partitions.end() && each->first.topic == topic;
           ++each)
        each->second.is_paused = pause["all"].number() == 1 || listed.contains(each->first.partition);
    }
    return true;
  }

  static void read_commits(const Value& group, Partitions& partitions) {
    for (const auto& [key, offsets] : by_partition(group["uncommitted"]).value_or(std::map<TopicPartition, Value>{})) {
      // With no commit, it is where consuming began.
      const auto partition = partitions.find(key);
      if (partition != partitions.end() &&
          offsets["hasCommit"].number().value_or(offsets["committed"]["Offset"].number() > 0) != 0)
        partition->second.committed = offset_in(offsets["committed"]["Offset"]);
    }
  }

  static bool read_group(const Value& group, Partitions& partitions, ClientState& state) {
    const Value assigned = group["nowAssigned"]["v"];
    if (!assigned) return false;
    const bool has_assignment = assigned.target().pointer() != 0;
    const auto keys = has_assignment ? partitions_in(assigned) : std::set<TopicPartition>{};
    if (!keys) return false;
    for (const TopicPartition& key : *keys) partitions[key];
    state.generation = static_cast<std::int32_t>(group["memberGen"]["v"]["generation"].number().value_or(0));
    // A writer makes the count of readers negative.
    if (group["noCommitDuringJoinAndSync"]["readerCount"].number().value_or(0) < 0) {
      state.membership = ClientState::Membership::joining;
    } else if (has_assignment) {
      state.membership = ClientState::Membership::stable;
    }
    read_commits(group, partitions);
    return true;
  }

  static std::optional<ClientState> state_of(const Value& client) {
    const Value config = client["cfg"];
    const Value group = client["consumer"]["g"].target();
    ClientState state{.client = ClientHandle{client.address()}, .membership = ClientState::Membership::none};
    Partitions partitions;
    if (!read_cursors(client, partitions, state)) return std::nullopt;
    if (group) {
      state.group = config["group"].text();
      state.membership = ClientState::Membership::unknown;
      if (!state.group || !read_group(group, partitions, state)) return std::nullopt;
    } else if (partitions.empty()) {
      return state;
    }
    if (!read_pauses(client["consumer"]["paused"].target(), partitions)) return std::nullopt;
    state.client_id = config["id"].target().text().value_or("");
    if (const auto wait = config["maxWait"].number())
      state.max_wait = std::chrono::milliseconds{static_cast<std::int32_t>(*wait)};
    if (const auto bytes = config["minBytes"].number()) state.min_bytes = static_cast<std::int32_t>(*bytes);
    for (auto& [key, partition] : partitions) {
      partition.partition = key;
      if (config["isolationLevel"].number() == 0) partition.end = partition.high_watermark;
      state.partitions.push_back(std::move(partition));
    }
    return state;
  }

  Process& process_;
  const Type* client_type_;
  std::map<Address, Known> clients_;
};

}  // namespace

std::unique_ptr<Library> find_franz_go(Process& process) {
  const Type* client = process.types().structure(kFranzGo, "kgo.Client");
  return client == nullptr ? nullptr : std::make_unique<FranzGo>(process, client);
}

}  // namespace whylag::clients::go
