// sarama's consumer groups. Each claim has a goroutine, which takes its records from a channel.
#include "clients/go/library.h"

namespace whylag::clients::go {
namespace {

class Sarama final : public Library {
 public:
  Sarama(Process& process, std::string_view package, const Type* session)
      : process_(process),
        package_(package),
        session_type_(session),
        claim_type_(process.types().structure(package, "sarama.consumerGroupClaim")) {}

  [[nodiscard]] std::string_view name() const override { return "sarama"; }

  [[nodiscard]] bool may_start(std::string_view function) const override {
    return function.ends_with("sarama.newConsumerGroupSession") || function == "sync.(*WaitGroup).Go" ||
           function.ends_with("sarama.(*consumerGroupSession).startClaim");
  }

  Finding adopt(const Listed& listed, const Goroutine& goroutine) override {
    const auto* consuming = in_claim(goroutine);
    const auto* frame = consuming != nullptr ? consuming : activation_of(goroutine, package_, kHeartbeat);
    if (frame == nullptr) {
      const auto is_own = [this](const auto& each) {
        return each.site->function().find(package_) != std::string::npos;
      };
      return std::ranges::any_of(goroutine.activations, is_own) ? Finding::not_yet : Finding::other;
    }
    const auto candidates = process_.candidates_in(goroutine, *frame, session_type_);
    const auto session = std::ranges::find_if(candidates, [](const Value& each) { return is_group(each["parent"]); });
    const Value child = consuming != nullptr ? child_in(goroutine, *frame) : Value{};
    if (session == candidates.end() || (consuming != nullptr && !child)) return Finding::unrecognised;
    const Value group = (*session)["parent"].target();
    groups_[group.address()] = group;
    members_[listed.id] = {listed, group.address(), session->address(), child,
                           partition_of(child["topic"], child["partition"]).value_or(TopicPartition{})};
    return Finding::adopted;
  }

  Reading read() override {
    Reading reading;
    for (auto each = groups_.begin(); each != groups_.end();) {
      const Value group = each->second.read_again();
      if (!is_group(group) || !process_.channel_at(group["closed"].pointer()).is_open()) {
        each = groups_.erase(each);
        continue;
      }
      reading.clients[ClientHandle{each++->first}] = state_of(group, reading.misses_goroutines);
    }
    std::erase_if(members_, [&](const auto& entry) {
      if (process_.goroutines().is_alive(entry.second.goroutine)) return false;
      const auto read = reading.clients.find(ClientHandle{entry.second.group});
      if (read != reading.clients.end()) read->second.reset();
      return true;
    });
    return reading;
  }

  // Another goroutine may take from the claim, as a tracing wrapper's does, and pass the records on.
  Duty duty_of(const Goroutine& goroutine, const runtimes::Task& task) override {
    const auto known = members_.find(goroutine.id);
    Value child = known == members_.end() ? Value{} : known->second.child;
    if (goroutine.activations.empty())
      return child && goroutine.state == Goroutine::State::running ? Duty::handling : Duty::unknown;
    const auto* frame = in_claim(goroutine);
    if (frame != nullptr && !child) child = child_in(goroutine, *frame);
    const Address messages = child["messages"].pointer();
    if (frame == nullptr || messages == 0) return Duty::unknown;
    if (std::ranges::count(goroutine.channels, messages) > 0) return Duty::polling;
    if (task.awaiting != Awaiting::task || task.descriptor >= 0 || !process_.channel_at(messages).is_awaited())
      return Duty::handling;
    const bool awaits_message = std::ranges::any_of(goroutine.channels, [this](Address each) {
      const auto channel = process_.channel_at(each);
      return channel.carries("*sarama.ConsumerMessage") && channel.is_awaited();
    });
    return awaits_message ? Duty::polling : Duty::unknown;
  }

 private:
  // A session's goroutine: that of its heartbeat, or of a claim.
  struct Member {
    Listed goroutine;
    Address group = 0;
    Address session = 0;
    Value child;  // the claim's partitionConsumer
    TopicPartition partition;
  };

  static constexpr std::string_view kHeartbeat = ".(*consumerGroupSession).heartbeatLoop";

  static bool is_group(const Value& group) { return group["consumer"].target().is_a("sarama.consumer"); }

  // The frame that has called the application's ConsumeClaim.
  [[nodiscard]] const Goroutine::Activation* in_claim(const Goroutine& goroutine) const {
    const auto* frame = activation_of(goroutine, package_, ".(*consumerGroupSession).consume");
    if (frame == nullptr || frame == goroutine.activations.data()) return nullptr;
    return std::prev(frame)->site->function().ends_with(".ConsumeClaim") ? frame : nullptr;
  }

  Value child_in(const Goroutine& goroutine, const Goroutine::Activation& frame) {
    for (const Value& claim : process_.candidates_in(goroutine, frame, claim_type_)) {
      if (Value child = claim["PartitionConsumer"].target(); child.is_a("sarama.partitionConsumer")) return child;
    }
    return {};
  }

  // The child's own offset is past all that it has parsed, so it is the position only once all of that has been taken.
  std::optional<Offset> position_of(const Value& child) {
    constexpr int kAttempts = 3;
    std::optional<Offset> position;
    for (int attempt = 0; attempt < kAttempts && !position; ++attempt) {
      const auto parsed = offset_in(child.read_again()["offset"]);
      const bool is_all_sent = process_.channel_at(child["feeder"].pointer()).is_awaited();
      const auto queued = process_.channel_at(child["messages"].pointer()).queued(1);
      if (!queued) continue;
      if (queued->empty()) {
        if (is_all_sent && child.read_again()["offset"].number() == parsed) position = parsed;
        continue;
      }
      // Once it has been taken, it may be collected.
      const Value next = queued->front().target();
      const auto still = process_.channel_at(child["messages"].pointer()).queued(1);
      if (still && !still->empty() && still->front().pointer() == next.address() &&
          next["Partition"].number() == child["partition"].number())
        position = offset_in(next["Offset"]);
    }
    return process_.channel_at(child["dying"].pointer()).is_open() ? position : std::nullopt;
  }

  void read_child(const Value& child, bool reads_all, ClientState::Partition& partition) {
    if (partition_of(child["topic"], child["partition"]) != partition.partition) return;
    partition.is_paused = child["paused"].number() > 0;
    partition.position = position_of(child);
    partition.high_watermark = offset_in(child.read_again()["highWaterMarkOffset"]);
    if (reads_all) partition.end = partition.high_watermark;
  }

  // An offset that is only marked is not committed. Marking takes the lock, and sets the offset before the flag.
  static std::optional<Offset> committed_in(const Value& manager) {
    const bool is_clean = manager["dirty"].number() == 0 && value_in<std::uint32_t>(manager["lock"].bytes(), 0) == 0;
    return is_clean && std::ranges::equal(manager.bytes(), manager.read_again().bytes()) ? offset_in(manager["offset"])
                                                                                         : std::nullopt;
  }

  bool read_session(const Value& group, const Value& session, ClientState& state) {
    const auto claims = partitions_in(session["claims"]);
    auto children = by_partition(group["consumer"]["children"]);
    auto managers = by_partition(session["offsets"]["poms"]);
    const Value cancellation = session["ctx"]["err"];
    if (!claims || !children || !managers || !cancellation) return false;
    state.membership = cancellation.target() ? ClientState::Membership::joining : ClientState::Membership::stable;
    state.generation = static_cast<std::int32_t>(session["generationID"].number().value_or(0));
    std::map<TopicPartition, TaskId> handlers;
    for (const auto& [id, member] : members_) {
      if (member.session == session.address()) handlers[member.partition] = light_task(id);
    }
    const bool reads_all = group["config"]["Consumer"]["IsolationLevel"].number() == 0;
    for (const TopicPartition& claim : *claims) {
      auto& partition = state.partitions.emplace_back(ClientState::Partition{claim});
      partition.handler = handlers[claim];
      partition.committed = committed_in((*managers)[claim].target());
      read_child((*children)[claim].target(), reads_all, partition);
    }
    return true;
  }

  std::optional<ClientState> state_of(const Value& group, bool& misses_goroutines) {
    const Value config = group["config"].target();
    ClientState state{ClientHandle{group.address()}, group["groupID"].text(), config["ClientID"].text().value_or("")};
    if (!state.group) return std::nullopt;
    if (const auto wait = config["Consumer"]["MaxWaitTime"].number()) state.max_wait = Duration{*wait};
    if (const auto bytes = config["Consumer"]["Fetch"]["Min"].number())
      state.min_bytes = static_cast<std::int32_t>(*bytes);
    const auto member =
        std::ranges::find(members_, group.address(), [](const auto& entry) { return entry.second.group; });
    if (member == members_.end()) {
      // Consume holds the lock. Until the next search, a session that has just begun still counts as joining.
      const bool is_in_consume = (value_in<std::uint32_t>(group["lock"].bytes(), 0) & 1U) != 0;
      if (is_in_consume) state.membership = ClientState::Membership::joining;
      misses_goroutines |= is_in_consume;
      return state;
    }
    if (!read_session(group, {process_.types(), session_type_, member->second.session}, state)) return std::nullopt;
    misses_goroutines |= std::ranges::count(state.partitions, TaskId{}, &ClientState::Partition::handler) > 0;
    return state;
  }

  Process& process_;
  std::string_view package_;
  const Type* session_type_;
  const Type* claim_type_;
  // Between sessions a group has no goroutine, and is known by its layout alone until it is closed.
  std::map<Address, Value> groups_;
  std::map<std::uint64_t, Member> members_;
};

}  // namespace

std::unique_ptr<Library> find_sarama(Process& process, std::string_view package) {
  const Type* session = process.types().structure(package, "sarama.consumerGroupSession");
  return session == nullptr ? nullptr : std::make_unique<Sarama>(process, package, session);
}

}  // namespace whylag::clients::go
