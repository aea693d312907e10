#include "probe/go_hooks.h"

#include <fcntl.h>

#include <algorithm>
#include <array>

#include "probe/procfs.h"

namespace whylag::probe {
namespace {

constexpr std::string_view kFranzPoll = "github.com/twmb/franz-go/pkg/kgo.(*Client).PollRecords";
constexpr std::string_view kFranzNext = "github.com/twmb/franz-go/pkg/kgo.(*FetchesRecordIter).prepareNext";
constexpr std::string_view kKafkaGoFetch = "github.com/segmentio/kafka-go.(*Reader).FetchMessage";
constexpr std::string_view kTlsRead = "crypto/tls.(*Conn).Read";
constexpr std::string_view kTlsWrite = "crypto/tls.(*Conn).Write";
constexpr std::string_view kTlsClose = "crypto/tls.(*Conn).Close";
constexpr std::string_view kSaramaFeeder = "github.com/IBM/sarama.(*partitionConsumer).responseFeeder";
constexpr std::string_view kOldSaramaFeeder = "github.com/Shopify/sarama.(*partitionConsumer).responseFeeder";
constexpr std::array kConsumers{kFranzPoll, kKafkaGoFetch, kSaramaFeeder, kOldSaramaFeeder};
constexpr std::array kFunctions{kFranzPoll, kKafkaGoFetch, kSaramaFeeder, kOldSaramaFeeder,
                                kFranzNext, kTlsRead,      kTlsWrite,     kTlsClose};

}  // namespace

std::optional<GoProgram> GoProgram::of(Pid pid) {
  GoProgram program;
  program.pid_ = pid;
  program.file_ = Descriptor{open(proc_path(pid, "exe").c_str(), O_RDONLY | O_CLOEXEC)};
  auto functions = find_go_functions(ElfFile{program.file_}, kFunctions);
  if (!functions) return std::nullopt;
  program.functions_ = std::move(*functions);
  return program;
}

bool GoProgram::has_consumer() const {
  return std::ranges::any_of(kConsumers, [&](std::string_view name) { return functions_.contains(name); });
}

void GoProgram::add_entry(std::vector<Site>& sites, std::string_view function, std::uint64_t cookie) const {
  if (functions_.contains(function)) sites.push_back({functions_.at(function).entry, cookie});
}

// A return probe replaces a return address, which kills a Go program when its stack next grows.
void GoProgram::add_returns(std::vector<Site>& sites, std::string_view function, std::uint64_t cookie) const {
  if (!functions_.contains(function)) return;
  for (const std::uint64_t offset : functions_.at(function).returns) sites.push_back({offset, cookie});
}

Result<> GoProgram::hook_hand_overs(const Programs& programs, Breakpoints& breakpoints) const {
  std::vector<Site> sites;
  add_returns(sites, kFranzPoll, WL_GO_FRANZ_FETCHES);
  add_returns(sites, kKafkaGoFetch, WL_GO_KAFKA_GO_MESSAGE);
  if (sites.empty()) return fail("its Kafka client has no function to hook.");
  add_entry(sites, kFranzPoll, WL_GO_POLL);
  add_entry(sites, kKafkaGoFetch, WL_GO_POLL);
  add_entry(sites, kFranzNext, WL_GO_FRANZ_NEXT);
  return programs.allows_hooks(Hooked::go).and_then([&] {
    return breakpoints.add(programs.program(Hooked::go), false, pid_, file_, sites);
  });
}

Result<bool> GoProgram::hook_tls(const Programs& programs, Breakpoints& breakpoints) const {
  if (!functions_.contains(kTlsRead) || !functions_.contains(kTlsWrite)) return false;
  std::vector<Site> returns;
  add_returns(returns, kTlsRead, WL_TLS_GO_READ);
  add_returns(returns, kTlsWrite, WL_TLS_GO_WRITE);
  std::vector<Site> entries;
  add_entry(entries, kTlsClose, WL_TLS_GO_CLOSE);
  add_entry(entries, kTlsRead, WL_TLS_GO_READ);
  add_entry(entries, kTlsWrite, WL_TLS_GO_WRITE);
  return programs.allows_hooks(Hooked::tls_entry)
      .and_then([&] { return breakpoints.add(programs.program(Hooked::tls_return), false, pid_, file_, returns); })
      .and_then([&] { return breakpoints.add(programs.program(Hooked::tls_entry), false, pid_, file_, entries); })
      .map([] { return true; });
}

}  // namespace whylag::probe
