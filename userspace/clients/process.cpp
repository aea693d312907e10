#include "clients/process.h"

#include <cstring>

#include "clients/go/client.h"
#include "clients/hosts.h"
#include "clients/java/client.h"
#include "clients/librdkafka/client.h"
#include "clients/node/client.h"
#include "clients/packages.h"
#include "clients/python/client.h"
#include "clients/stacks.h"
#include "clients/tasks.h"
#include "clients/tls/client.h"
#include "probe/translation.h"

namespace whylag::clients {
namespace {

// A process that has shown no consumer is watched at no charge for about as many events as a start-up makes.
constexpr std::uint64_t kFreeEvents = 2000;
// Taking breakpoints out one by one is slow, and a Go client's hooks and the wire take time to agree.
constexpr Duration kQuickRetry = std::chrono::seconds{10};
constexpr Duration kSlowRetry = std::chrono::minutes{5};

// A later kind has the last word on why there are no hooks: a Go program may have librdkafka linked in.
std::vector<std::unique_ptr<Client>> every_kind_of_client(Subject& subject) {
  std::vector<std::unique_ptr<Client>> clients;
  clients.push_back(std::make_unique<GoClient>(subject));
  clients.push_back(std::make_unique<JavaClient>(subject));
  clients.push_back(std::make_unique<NodeClient>(subject));
  auto librdkafka = std::make_unique<LibrdkafkaClient>(subject);
  clients.push_back(std::make_unique<PythonClient>(subject, *librdkafka));
  clients.push_back(std::move(librdkafka));
  clients.push_back(std::make_unique<TlsClient>(subject));
  return clients;
}

class Process final : public probe::Follower {
 public:
  Process(const probe::Programs& programs, const wl_process& first_sign, std::shared_ptr<runtimes::SymbolFiles> files)
      : subject_{programs, Pid{first_sign.header.pid}, first_sign.kernel_pid, probe::event_at(first_sign.header).time},
        stacks_(subject_, std::move(files)) {}

  void on_sign(const wl_process& raw, Events& out) override {
    const auto* command = static_cast<const char*>(raw.command);
    subject_.found.command.assign(command, strnlen(command, sizeof(raw.command)));
    const Sign sign{static_cast<wl_event_type>(raw.header.type), probe::event_at(raw.header).time, Tid{raw.header.tid},
                    examine_executable()};
    subject_.is_watched |= sign.type == WL_EVENT_PROCESS_WATCHED;
    for (const auto& client : clients_) client->detect(sign);
    const bool may_be_silent =
        sign.type == WL_EVENT_JAVA_CLIENT || sign.type == WL_EVENT_TLS_CLIENT || sign.type == WL_EVENT_PROCESS_STOPPED;
    subject_.shows_consumer |= subject_.found.may_consume && may_be_silent;
    for (const auto& client : clients_) client->hook(sign);
    stacks_.refresh(sign.time);
    subject_.tell(sign.time, out);
  }

  void on_event(Bytes raw, Events& out) override {
    const auto type = probe::read_event<wl_header>(raw).type;
    events_ += type == WL_EVENT_EXCERPT || type == WL_EVENT_LINK ? 0 : 1;
    subject_.speaks_kafka |= type == WL_EVENT_CHUNK;
    if (type == WL_EVENT_CPU_SAMPLE || type == WL_EVENT_CALL_STACK) stacks_.on_stack(raw, out);
    tasks_.on_event(raw);
    hosts_.on_event(raw, out);
    for (const auto& client : clients_) client->on_event(raw, out);
  }

  void refresh(Instant now, Events& out) override {
    const std::size_t first_told = out.size();
    for (const auto& client : clients_) client->refresh(now, out);
    tasks_.refresh(now, out, first_told);
    stacks_.refresh(now);
    if (resume_hooks_at_ && now >= *resume_hooks_at_) resume_hooks();
  }

  [[nodiscard]] bool shows_consumer() const override { return subject_.shows_consumer; }
  [[nodiscard]] bool has_client_at_work() const override { return subject_.speaks_kafka || subject_.shows_consumer; }
  [[nodiscard]] bool may_have_agent() const override { return subject_.found.runtime == Runtime::jvm; }
  [[nodiscard]] bool is_attaching() const override { return std::ranges::any_of(clients_, &Client::is_attaching); }

  [[nodiscard]] bool is_bystander(Instant now) const override {
    if (!subject_.is_watched || subject_.speaks_kafka || subject_.shows_consumer || subject_.found.may_consume ||
        std::ranges::any_of(clients_, &Client::awaits_evidence))
      return false;
    const Duration age = now - subject_.found_at;
    return age > kLongestSilence || events_ > kFreeEvents + age / subject_.programs.options().budget.record_interval();
  }

  Breakpoints release_spent_hooks(Instant now) override {
    Breakpoints spent;
    for (const auto& client : clients_) spent.take(client->release_spent_hooks(now));
    if (resume_hooks_at_ || !subject_.programs.are_hooks_suspended(subject_.kernel_pid)) return spent;
    const bool is_quick = probe::multi_links_work() && subject_.found.runtime != Runtime::go;
    resume_hooks_at_ = now + (is_quick ? kQuickRetry : kSlowRetry);
    for (const auto& client : clients_) spent.take(client->release_record_hooks());
    return spent;
  }

  Breakpoints release_all_hooks() override {
    Breakpoints all;
    for (const auto& client : clients_) all.take(client->release_all_hooks());
    return all;
  }

  void shed() override {
    stacks_.shed();
    tasks_.shed();
  }

 private:
  // Returns whether it is a new one. An exec of the same file shows only in where the stack has been put.
  bool examine_executable() {
    ProcessFound& found = subject_.found;
    std::string executable = runtimes::executable_of(subject_.pid);
    const std::uint64_t stack = runtimes::start_of_stack(subject_.pid);
    const bool is_same_file =
        executable.empty() || executable == found.executable || executable == found.executable + " (deleted)";
    if (stack_ && is_same_file && (stack == 0 || stack == stack_)) return false;
    stack_ = stack;
    found = {.command = found.command,
             .executable = std::move(executable),
             .why_unhooked = "its Kafka client has no function to hook.",
             .may_consume = has_kafka_package(subject_.pid),
             .why_tls_is_unread = "use --tls."};
    stacks_.forget_program();
    tasks_.forget_program();
    return true;
  }

  // If the hooks cannot be put back, they stay suspended and that is tried again.
  void resume_hooks() {
    resume_hooks_at_.reset();
    const auto restores = [](const auto& client) { return client->restore_record_hooks().has_value(); };
    if (std::ranges::all_of(clients_, restores)) subject_.programs.resume_hooks(subject_.kernel_pid);
  }

  Subject subject_;
  std::vector<std::unique_ptr<Client>> clients_ = every_kind_of_client(subject_);
  Stacks stacks_;
  Hosts hosts_{subject_};
  Tasks tasks_{subject_, clients_};
  std::optional<Instant> resume_hooks_at_;
  std::uint64_t events_ = 0;
  std::optional<std::uint64_t> stack_;  // of the program that was last examined
};

}  // namespace

probe::Follow follow_all_clients() {
  return [files = std::make_shared<runtimes::SymbolFiles>()](const probe::Programs& programs, const wl_process& sign) {
    return std::make_unique<Process>(programs, sign, files);
  };
}

}  // namespace whylag::clients
