#include "probe/client_process.h"

#include <bpf/libbpf.h>
#include <poll.h>

#include <cstring>

#include "probe/events.h"
#include "probe/packages.h"
#include "probe/procfs.h"

namespace whylag::probe {
namespace {

constexpr std::size_t kMostAgentClients = 1024;
constexpr std::uint64_t kFreeEvents = 2000;
// Taking breakpoints out one by one is slow, and a Go client's marks and the wire take time to agree.
constexpr Duration kQuickRetry = std::chrono::seconds{10};
constexpr Duration kSlowRetry = std::chrono::minutes{5};
// Longer than any client's default wait for a fetch.
constexpr Duration kTlsTrial = std::chrono::seconds{15};

}  // namespace

ClientProcess::ClientProcess(const Programs& programs, SymbolFiles& symbol_files, const wl_process& event)
    : programs_(&programs),
      symbol_files_(&symbol_files),
      pid_(Pid{event.header.pid}),
      kernel_pid_(event.kernel_pid),
      handle_(open_process(pid_)),
      found_at_(observation_at(event.header).time),
      librdkafka_(programs, pid_, kernel_pid_) {}

bool ClientProcess::is_running() const {
  pollfd exited{handle_.get(), POLLIN, 0};
  return handle_ && poll(&exited, 1, 0) == 0;
}

void ClientProcess::on_event(const wl_header& event) {
  ++events_;
  speaks_kafka_ |= event.type == WL_EVENT_CHUNK;
}

bool ClientProcess::is_bystander(Instant now) const {
  if (!is_watched_ || speaks_kafka_ || shows_consumer_ || found_.may_consume || found_.uses_librdkafka || tls_hooks_ ||
      agent_)
    return false;
  return now - found_at_ > kTlsTrial ||
         events_ > kFreeEvents + (now - found_at_) / programs_->options().budget.record_interval();
}

void ClientProcess::on_found(const wl_process& event, Observations& out) {
  const Instant time = observation_at(event.header).time;
  const auto type = event.header.type;
  const auto* command = static_cast<const char*>(event.command);
  found_.command.assign(command, strnlen(command, sizeof(event.command)));
  examine_executable();
  if (found_.runtime == Runtime::other && find_mapping(pid_, "/libjvm.so")) {
    found_.runtime = Runtime::jvm;
    found_.why_unhooked = "it is a JVM. Use --jvm-attach for exact records.";
    found_.why_tls_is_unread = "use --tls with --jvm-attach.";
  }

  if (type == WL_EVENT_CLIENT_STARTED) {
    found_.uses_librdkafka = true;
    const Result<> hooked = librdkafka_.on_started(Tid{event.header.tid});
    found_.why_unhooked = hooked ? "" : hooked.error().message;
  }
  is_watched_ |= type == WL_EVENT_PROCESS_WATCHED;
  found_.may_consume |= type == WL_EVENT_JAVA_CLIENT && found_.runtime == Runtime::jvm;
  shows_consumer_ |= found_.may_consume && (type == WL_EVENT_JAVA_CLIENT || type == WL_EVENT_TLS_CLIENT);

  if (found_.runtime != Runtime::jvm) {
    if (!tls_hooks_) tls_hooked_at_ = time;
    hook_tls();
  } else if (type != WL_EVENT_TLS_CLIENT) {
    attach_agent(time);
  }
  tell(time, out);
}

// At first, and after an exec.
void ClientProcess::examine_executable() {
  std::string executable = executable_of(pid_);
  const bool is_same =
      executable.empty() || executable == found_.executable || executable == found_.executable + " (deleted)";
  if (std::exchange(is_examined_, true) && is_same) return;
  found_ = {.command = found_.command,
            .executable = std::move(executable),
            .why_unhooked = "its Kafka client has no function to hook.",
            .why_tls_is_unread = "use --tls."};
  forget_symbols();
  go_ = GoProgram::of(pid_);
  found_.may_consume = go_ ? go_->has_consumer() : has_kafka_package(pid_);
  if (!go_) return;
  found_.runtime = Runtime::go;
  const Result<> hooked = go_->hook_hand_overs(*programs_, go_hooks_);
  found_.why_unhooked = hooked ? "" : hooked.error().message;
}

void ClientProcess::hook_tls() {
  if (!programs_->options().tls) return;
  if (!tls_hooks_) tls_hooks_.emplace();
  const Result<> hooked = tls_hooks_->attach(*programs_, pid_, go_);
  // If it is a consumer, its plaintext will show it.
  found_.may_consume &= !hooked;
  found_.why_tls_is_unread = hooked ? "--tls saw no Kafka request at its TLS library." : hooked.error().message;
}

// A refusal is tried again at the next sign: the JVM may have been starting.
void ClientProcess::attach_agent(Instant now) {
  if (!programs_->options().jvm_attach || is_attaching_ || found_.why_unhooked.empty()) return;
  if (bpf_program__fd(programs_->program(Hooked::agent)) < 0) {
    found_.why_unhooked = "the kernel refused the agent's program. See `whylag doctor`.";
    return;
  }
  agent_.emplace(pid_, programs_->options(), now);
  is_attaching_ = true;
}

void ClientProcess::on_agent_ready(const wl_header& event, Observations& out) {
  if (!agent_) return;
  agent_->on_ready();
  is_attaching_ = true;
  refresh(observation_at(event).time, out);
}

void ClientProcess::on_agent_mark(const wl_record& record, Observations& out) {
  if (record.mark.hook != WL_MOMENT_POLL_ENTRY && record.mark.hook != WL_MOMENT_POLL_RETURN) return;
  const RecordTaken read = translate_record(record);
  const std::string& group = read.partition.topic;
  if (agent_groups_.size() >= kMostAgentClients) agent_groups_.clear();
  if (group.empty() || std::exchange(agent_groups_[read.client], group) == group) return;
  out.push_back(
      {.time = observation_at(record.mark.header).time, .pid = pid_, .what = ClientIdentified{read.client, group}});
}

void ClientProcess::on_stack(const wl_stack& event, Observations& out) {
  Observation observation = observation_at(event.header);
  Stack stack = symbols_.name(observation.time,
                              std::span{event.frames}.first(std::min<std::size_t>(event.depth, WL_STACK_FRAMES)));
  if (stack.frames.empty() && event.header.type != WL_EVENT_CPU_SAMPLE) return;
  if (event.header.type == WL_EVENT_CPU_SAMPLE) {
    observation.what = CpuSample{std::move(stack)};
  } else {
    observation.what = CallStack{std::move(stack)};
  }
  out.push_back(std::move(observation));
}

void ClientProcess::refresh(Instant now, Observations& out) {
  librdkafka_.refresh(now, out);
  if (resume_marks_at_ && now >= *resume_marks_at_) resume_marks();
  if (!is_attaching_ || !agent_->outcome(now)) return;
  is_attaching_ = false;
  const Result<>& outcome = *agent_->outcome(now);
  found_.why_unhooked = outcome ? "" : outcome.error().message;
  if (programs_->options().tls)
    found_.why_tls_is_unread = outcome ? "the agent saw no Kafka request." : found_.why_unhooked;
  tell(now, out);
}

Breakpoints ClientProcess::release_spent_hooks(Instant now) {
  Breakpoints spent = librdkafka_.release_spent_hook(now);
  if (!resume_marks_at_ && programs_->are_marks_suspended(kernel_pid_)) {
    resume_marks_at_ = now + (multi_links_work() && !go_ ? kQuickRetry : kSlowRetry);
    spent.take(librdkafka_.hooks().release_record_hooks());
    spent.take(std::exchange(go_hooks_, {}));
  }
  if (tls_hooks_ && !speaks_kafka_ && !should_be_watched() && now - tls_hooked_at_ > kTlsTrial && !is_watched_) {
    spent.take(std::exchange(tls_hooks_, std::nullopt)->release());
  }
  return spent;
}

// If the hooks cannot be put back, the marks stay suspended and that is tried again.
void ClientProcess::resume_marks() {
  resume_marks_at_.reset();
  if (go_) go_->hook_hand_overs(*programs_, go_hooks_);
  if (librdkafka_.hooks().restore_record_hooks()) programs_->resume_marks(kernel_pid_);
}

Breakpoints ClientProcess::release_all_hooks() {
  Breakpoints all = librdkafka_.hooks().release_all();
  all.take(std::exchange(go_hooks_, {}));
  if (tls_hooks_) all.take(tls_hooks_->release());
  return all;
}

void ClientProcess::tell(Instant time, Observations& out) const {
  out.push_back({.time = time, .pid = pid_, .what = found_});
}

}  // namespace whylag::probe
