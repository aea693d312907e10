// What the wire says of a process's consumers.
#include <algorithm>

#include "ledger/process.h"
#include "ledger/topic_naming.h"

namespace whylag::ledger {
namespace {

constexpr std::size_t kMostUndecodedApis = 64;
constexpr std::size_t kLongestSoftwareName = 100;
constexpr Duration kFreshEnd = std::chrono::seconds{1};
constexpr Duration kAwayFromPolling = std::chrono::seconds{1};

bool is_lookup(const KafkaFact& fact) {
  const auto* committed = std::get_if<Committed>(&fact.what);
  return committed != nullptr && committed->is_lookup;
}

}  // namespace

void Process::on(const Observation& at, KafkaFact& fact) {
  if (fact.group) {
    // A lag exporter reads many groups' offsets, and is a member of none.
    Consumer* consumer = is_lookup(fact) ? consumers_.find(*fact.group) : &consumers_.of_group(*fact.group);
    if (consumer != nullptr) add_group_fact(at.time, *consumer, fact);
  } else if (const auto* topic = std::get_if<TopicNamed>(&fact.what)) {
    learn_name(*topic);
  } else if (const auto* api = std::get_if<NotDecoded>(&fact.what)) {
    if (undecoded_apis_.size() < kMostUndecodedApis) undecoded_apis_.emplace(api->api_key, api->api_version);
  } else if (const auto* software = std::get_if<ClientSoftware>(&fact.what)) {
    software_ = (software->name + " " + software->version).substr(0, kLongestSoftwareName);
  } else if (const auto* fetching = std::get_if<Fetching>(&fact.what)) {
    consumers_.ensure_one();
    surroundings_.logs.add(at.time, *fetching, fact.client_id);
    if (Consumer* only = consumers_.only(); only != nullptr && !only->group()) fetching_client_id_ = fact.client_id;
    if (unhooked_) name_assigned_topic(*fetching);
  } else if (auto* fetched = std::get_if<Fetched>(&fact.what)) {
    // In the wire's view, records are kept where they are followed.
    const bool keeps_records = !unhooked_ && has_marks();
    surroundings_.logs.add(at.time,
                           keeps_records ? std::move(*fetched) : Fetched{fetched->partition, fetched->end, {}});
  } else if (const auto* answer = std::get_if<FetchAnswered>(&fact.what)) {
    throttled_ += answer->throttle;
  }
  // Facts with no socket were read from a client's memory.
  if (fact.socket == SocketId{}) return;
  transport_ = is_tls_session(fact.socket) ? Transport::tls : Transport::plaintext;
  is_wire_read_ = true;
}

std::optional<TopicNamed> Process::topic_shown_by(const RecordTaken& taken) {
  auto topic = infer_topic_name(taken, surroundings_.logs);
  if (!follows_threads()) surroundings_.logs.release_before(taken.partition, taken.offset);
  return topic;
}

void Process::learn_name(const TopicNamed& topic) {
  if (!surroundings_.logs.add(topic)) return;
  for (Consumer& consumer : consumers_.all()) consumer.progress().rename(topic);
}

void Process::name_assigned_topic(const Fetching& fetching) {
  for (Consumer& consumer : consumers_.all()) {
    const auto& assignment = consumer.progress().assignment();
    const auto topic = assignment ? infer_topic_name(fetching, *assignment, surroundings_.logs) : std::nullopt;
    const auto is_own = [&](const PartitionOffset& asked) { return consumer.progress().knows(asked.partition); };
    if (topic && (consumer_count() == 1 || std::ranges::any_of(fetching.offsets, is_own))) learn_name(*topic);
  }
}

// The broker's end offset stands in only where the client has stopped fetching.
void Process::on(const Observation& at, const LookedUp& found) {
  Consumer* consumer = found.group ? consumers_.find(*found.group) : consumers_.only();
  if (consumer == nullptr) return;
  PartitionLogs& logs = surroundings_.logs;
  std::vector<TopicPartition> own = consumer->progress().partitions();
  if (consumer_count() == 1) std::ranges::copy(partitions_of_no_consumer(), std::back_inserter(own));
  for (const TopicNamed& topic : infer_topic_names(found, own, logs)) learn_name(topic);
  for (const LookedUp::Partition& each : found.partitions) {
    const PartitionLog* log = logs.find(each.partition);
    if (!consumer->progress().knows(each.partition) && (log == nullptr || consumer_count() > 1)) continue;
    if (each.committed) consumer->progress().commit_at_least({each.partition, *each.committed});
    if (each.end && (log == nullptr || !log->end || log->end->time < found.asked - kFreshEnd)) {
      logs.add(at.time, Fetched{each.partition, *each.end, {}});
    }
  }
}

std::vector<Wanted> Process::wanted() const {
  std::vector<Wanted> all;
  for (const Consumer& consumer : consumers_.all()) {
    Wanted& wanted = all.emplace_back(Wanted{pid_, consumer.group(), consumer.progress().partitions()});
    if (consumer_count() == 1) std::ranges::copy(partitions_of_no_consumer(), std::back_inserter(wanted.partitions));
  }
  return all;
}

void Process::add_commit(Instant time, Consumer& consumer, const Committed& committed, const std::string& client_id) {
  if (unhooked_) {
    const auto is_own = [&](const std::string& fetcher) { return fetcher == client_id; };
    for (const TopicNamed& topic : infer_topic_names(committed.offsets, surroundings_.logs, is_own)) learn_name(topic);
  }
  for (const auto& [partition, offset] : committed.offsets) {
    const TopicPartition named = surroundings_.logs.named(partition);
    consumer.progress().commit(time, {named, offset});
    surroundings_.logs.release_before(named, offset - 1);
  }
}

void Process::add_group_fact(Instant time, Consumer& consumer, const KafkaFact& fact) {
  Rebalances& rebalances = consumer.rebalances();
  consumer.add_client_id(fact.client_id);
  if (const auto* committed = std::get_if<Committed>(&fact.what)) {
    add_commit(time, consumer, *committed, fact.client_id);
  } else if (const auto* failure = std::get_if<CommitFailed>(&fact.what)) {
    consumer.add_commit_failure(failure->error);
  } else if (const auto* other = std::get_if<OtherGroup>(&fact.what)) {
    consumer.set_kind(other->kind);
  } else if (const auto* assigned = std::get_if<Assigned>(&fact.what)) {
    const bool lost_partitions = consumer.progress().assign(time, *assigned);
    if (!assigned->is_lookup) rebalances.on_assigned(time, lost_partitions);
  } else if (const auto* left = std::get_if<LeftGroup>(&fact.what)) {
    const auto is_long = [&](const Work* work) { return time - work->start >= kAwayFromPolling; };
    rebalances.on_left(time, *left, std::ranges::any_of(work_in_hand(consumer), is_long));
  } else {
    std::visit(
        [&](const auto& what) {
          if constexpr (requires { rebalances.on_wire(time, what); }) rebalances.on_wire(time, what);
        },
        fact.what);
  }
}

}  // namespace whylag::ledger
