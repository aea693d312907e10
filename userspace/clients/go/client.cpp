#include "clients/go/client.h"

#include <algorithm>
#include <array>

#include "probe/translation.h"

namespace whylag::clients {
namespace {

constexpr std::string_view kFranzPoll = "github.com/twmb/franz-go/pkg/kgo.(*Client).PollRecords";
constexpr std::string_view kFranzNext = "github.com/twmb/franz-go/pkg/kgo.(*FetchesRecordIter).prepareNext";
constexpr std::string_view kKafkaGoFetch = "github.com/segmentio/kafka-go.(*Reader).FetchMessage";
constexpr std::string_view kSaramaFeeder = "github.com/IBM/sarama.(*partitionConsumer).responseFeeder";
constexpr std::string_view kOldSaramaFeeder = "github.com/Shopify/sarama.(*partitionConsumer).responseFeeder";
constexpr std::string_view kSaramaMark = "github.com/IBM/sarama.(*consumerGroupSession).MarkMessage";
constexpr std::string_view kOldSaramaMark = "github.com/Shopify/sarama.(*consumerGroupSession).MarkMessage";

// The linker drops what is never called, so a producer has none of a consumer's functions.
constexpr std::array kConsumers{kFranzPoll, kKafkaGoFetch, kSaramaFeeder, kOldSaramaFeeder};
constexpr std::array kFunctions{kFranzPoll, kKafkaGoFetch, kSaramaFeeder, kOldSaramaFeeder,
                                kFranzNext, kSaramaMark,   kOldSaramaMark};

}  // namespace

void GoClient::detect(const Sign& sign) {
  if (!sign.is_of_new_program) return;
  is_hooked_ = false;
  hooks_ = {};
  readers_.reset();
  program_ = GoProgram::of(subject_.pid, kFunctions);
  if (!program_) return;
  subject_.found.runtime = Runtime::go;
  subject_.found.may_consume = std::ranges::any_of(kConsumers, [&](auto name) { return program_->has(name); });
}

void GoClient::hook(const Sign& sign) {
  if (!sign.is_of_new_program || !program_) return;
  const Result<> hooked = hook_hand_overs();
  is_hooked_ = hooked.has_value();
  subject_.found.why_unhooked = obstacle_of(hooked);
}

runtimes::go::GoroutineReader* GoClient::goroutines() {
  auto* reader = dynamic_cast<runtimes::go::GoroutineReader*>(subject_.tasks.get());
  if (reader != nullptr && (!readers_ || readers_->process != reader->process())) readers_.emplace(reader->process());
  return reader;
}

void GoClient::refresh(Instant now, Events& out) {
  if (goroutines() == nullptr) return;
  go::States& states = readers_->states;
  if (states.wants_search(now)) searching_.run(now, [&] { states.search(now); });
  reading_.run(now, [&] {
    for (ClientState& state : states.news(now)) {
      subject_.note_consumer(now, out);
      out.push_back({.time = std::chrono::steady_clock::now(), .pid = subject_.pid, .what = std::move(state)});
    }
  });
  // What it says of librdkafka is left as it is.
  Obstacle why = states.why_unread();
  if (std::exchange(readers_->why_unread, why) == why) return;
  subject_.found.why_state_is_unread = std::move(why);
  subject_.tell(now, out);
}

Duty GoClient::duty_of(const runtimes::Task& task) {
  const auto* reader = goroutines();
  const go::Goroutine* goroutine = reader == nullptr ? nullptr : reader->just_read(task.id);
  if (goroutine == nullptr) return Duty::unknown;
  const Duty duty = readers_->states.duty_of(*goroutine, task);
  return duty == Duty::unknown ? readers_->duties.duty_of(*goroutine) : duty;
}

void GoClient::on_event(Bytes raw, Events& /*out*/) {
  const auto event = probe::read_event<wl_hook_event>(raw);
  if (event.header.type == WL_EVENT_HOOKS_SUSPENDED) has_taken_records_.reset();
  if (event.header.type == WL_EVENT_RECORD ||
      (event.header.type == WL_EVENT_GO_HOOK && event.hook == WL_MOMENT_RECORD_RETURNED))
    has_taken_records_ = true;
}

void GoClient::on_listed(const std::set<TaskId>& takers) {
  if (goroutines() != nullptr) readers_->workers.on_listed(takers, has_taken_records_);
  if (has_taken_records_) has_taken_records_ = false;
}

Employment GoClient::employment_of(const runtimes::Task& task) {
  const auto* reader = goroutines();
  const go::Goroutine* goroutine = reader == nullptr ? nullptr : reader->just_read(task.id);
  return goroutine == nullptr ? Employment::none : readers_->workers.employment_of(*goroutine, task);
}

Result<> GoClient::hook_hand_overs() {
  std::vector<probe::Site> sites;
  program_->add_returns(sites, kFranzPoll, WL_GO_FRANZ_FETCHES);
  program_->add_returns(sites, kKafkaGoFetch, WL_GO_KAFKA_GO_MESSAGE);
  for (const auto mark : {kSaramaMark, kOldSaramaMark}) program_->add_entry(sites, mark, WL_GO_SARAMA_MARK);
  if (sites.empty()) return fail("its Kafka client has no function to hook.");
  program_->add_entry(sites, kFranzPoll, WL_GO_POLL);
  program_->add_entry(sites, kKafkaGoFetch, WL_GO_POLL);
  program_->add_entry(sites, kFranzNext, WL_GO_FRANZ_NEXT);
  return subject_.programs.allows_hooks(probe::Hooked::go).and_then([&] {
    return hooks_.add(subject_.programs.program(probe::Hooked::go), false, subject_.pid, program_->file(), sites);
  });
}

}  // namespace whylag::clients
