#include "clients/go/client.h"

#include <algorithm>
#include <array>

namespace whylag::clients {
namespace {

constexpr std::string_view kFranzPoll = "github.com/twmb/franz-go/pkg/kgo.(*Client).PollRecords";
constexpr std::string_view kFranzNext = "github.com/twmb/franz-go/pkg/kgo.(*FetchesRecordIter).prepareNext";
constexpr std::string_view kKafkaGoFetch = "github.com/segmentio/kafka-go.(*Reader).FetchMessage";
constexpr std::string_view kSaramaFeeder = "github.com/IBM/sarama.(*partitionConsumer).responseFeeder";
constexpr std::string_view kOldSaramaFeeder = "github.com/Shopify/sarama.(*partitionConsumer).responseFeeder";
// The linker drops what is never called, so a producer has none of a consumer's functions.
constexpr std::array kConsumers{kFranzPoll, kKafkaGoFetch, kSaramaFeeder, kOldSaramaFeeder};
constexpr std::array kFunctions{kFranzPoll, kKafkaGoFetch, kSaramaFeeder, kOldSaramaFeeder, kFranzNext};

}  // namespace

void GoClient::detect(const Sign& sign) {
  if (!sign.is_of_new_program) return;
  is_hooked_ = false;
  program_ = GoProgram::of(subject_.pid, kFunctions);
  if (!program_) return;
  subject_.found.runtime = Runtime::go;
  subject_.found.may_consume = std::ranges::any_of(kConsumers, [&](auto name) { return program_->has(name); });
}

void GoClient::hook(const Sign& sign) {
  if (!sign.is_of_new_program || !program_) return;
  const Result<> hooked = hook_hand_overs();
  is_hooked_ = hooked.has_value();
  subject_.found.why_unhooked = hooked ? "" : hooked.error().message;
}

Result<> GoClient::hook_hand_overs() {
  std::vector<probe::Site> sites;
  program_->add_returns(sites, kFranzPoll, WL_GO_FRANZ_FETCHES);
  program_->add_returns(sites, kKafkaGoFetch, WL_GO_KAFKA_GO_MESSAGE);
  if (sites.empty()) return fail("its Kafka client has no function to hook.");
  program_->add_entry(sites, kFranzPoll, WL_GO_POLL);
  program_->add_entry(sites, kKafkaGoFetch, WL_GO_POLL);
  program_->add_entry(sites, kFranzNext, WL_GO_FRANZ_NEXT);
  return subject_.programs.allows_hooks(probe::Hooked::go).and_then([&] {
    return hooks_.add(subject_.programs.program(probe::Hooked::go), false, subject_.pid, program_->file(), sites);
  });
}

}  // namespace whylag::clients
