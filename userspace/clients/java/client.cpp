#include "clients/java/client.h"

#include <bpf/libbpf.h>

#include "probe/servers.h"
#include "probe/translation.h"
#include "runtimes/native/procfs.h"

namespace whylag::clients {
namespace {

constexpr std::size_t kMostAgentClients = 1024;
// Three of most clients' default waits for a fetch, in which a proxy is seen to relay a whole one.
constexpr Duration kProxyTrial = std::chrono::milliseconds{1500};
// A JVM that is still starting is ready in a moment. One that is not recognised never is, so the wait doubles.
constexpr Duration kFirstWaitForJvm = std::chrono::milliseconds{100};

}  // namespace

void JavaClient::detect(const Sign& sign) {
  if (sign.is_of_new_program) {
    consumers_.reset();
    next_opening_ = {};
    between_openings_ = {};
  }
  if (consumers_ && sign.type == WL_EVENT_JAVA_CLIENT) consumers_->look_again();
  ProcessFound& found = subject_.found;
  if (found.runtime == Runtime::other && runtimes::find_mapping(subject_.pid, "/libjvm.so")) {
    found.runtime = Runtime::jvm;
    found.why_unhooked = "it is a JVM. Use --jvm-attach for exact records.";
    found.why_tls_is_unread = "use --tls with --jvm-attach.";
  }
  found.may_consume |= sign.type == WL_EVENT_JAVA_CLIENT && found.runtime == Runtime::jvm;
}

// A refusal is tried again at the next sign: the JVM may have been starting.
void JavaClient::hook(const Sign& sign) {
  const bool is_worth_an_agent = sign.type != WL_EVENT_TLS_CLIENT && sign.type != WL_EVENT_PROCESS_STOPPED;
  if (subject_.found.runtime == Runtime::jvm && subject_.programs.options().jvm_attach && is_worth_an_agent &&
      state_ != State::attaching && !resume_at_ && subject_.found.why_unhooked)
    attach_agent(sign.time);
}

void JavaClient::attach_agent(Instant now) {
  Obstacle& why_unhooked = subject_.found.why_unhooked;
  if (bpf_program__fd(subject_.programs.program(probe::Hooked::agent)) < 0 || !subject_.programs.arm_for_agents(true)) {
    why_unhooked = "the kernel refused the agent's program. See `whylag doctor`.";
  } else if (!subject_.shows_consumer && now - subject_.found_at < kProxyTrial && probe::listens_on_tcp(subject_.pid)) {
    why_unhooked = "it listens on a port, so it gets the agent only once it has been seen to be no Kafka proxy.";
    state_ = State::deferred;
  } else {
    agent_.emplace(subject_.pid, subject_.programs.options(), now);
    state_ = State::attaching;
  }
}

void JavaClient::on_event(Bytes raw, Events& out) {
  const auto header = probe::read_event<wl_header>(raw);
  if (header.type == WL_EVENT_SEND && header.role == WL_ROLE_APPLICATION && consumers_)
    consumers_->on_send(Tid{header.tid}, probe::socket_of_transfer(raw));
  if (header.type == WL_EVENT_AGENT_HOOK) on_agent_event(probe::read_event<wl_record>(raw), out);
  if (header.type != WL_EVENT_AGENT_READY || !agent_) return;
  agent_->on_ready();
  state_ = State::attaching;
  await_agent(probe::event_at(header).time, out);
}

void JavaClient::on_agent_event(const wl_record& record, Events& out) {
  if (record.event.hook == WL_MOMENT_SPENT) return withdraw_agent(probe::event_at(record.event.header).time, out);
  if (record.event.hook != WL_MOMENT_POLL_ENTRY && record.event.hook != WL_MOMENT_POLL_RETURN) return;
  const RecordTaken read = probe::translate_record(record);
  const std::string& group = read.partition.topic;
  if (groups_.size() >= kMostAgentClients) groups_.clear();
  if (group.empty() || std::exchange(groups_[read.client], group) == group) return;
  out.push_back({.time = probe::event_at(record.event.header).time,
                 .pid = subject_.pid,
                 .what = ClientIdentified{read.client, group}});
}

void JavaClient::withdraw_agent(Instant now, Events& out) {
  if (std::exchange(resume_at_, now + kAfterWithdrawal)) return;
  subject_.found.why_unhooked = "to follow each of its Streams records would cost more than --overhead.";
  subject_.tell(now, out);
  out.push_back({.time = now, .pid = subject_.pid, .what = HooksWithdrawn{}});
}

void JavaClient::refresh(Instant now, Events& out) {
  if (resume_at_ && now >= *resume_at_) {
    resume_at_.reset();
    groups_.clear();
    attach_agent(now);
  }
  await_agent(now, out);
  const ProcessFound& found = subject_.found;
  if (found.runtime != Runtime::jvm || !(found.may_consume || subject_.is_watched || subject_.speaks_kafka)) return;
  if (!consumers_) open_consumers(now);
  read_consumers(now, out);
}

Duty JavaClient::duty_of(const runtimes::Task& task) {
  if (!consumers_ && subject_.found.runtime == Runtime::jvm) open_consumers(std::chrono::steady_clock::now());
  return consumers_ ? consumers_->duty_of(task) : Duty::unknown;
}

void JavaClient::open_consumers(Instant now) {
  if (now < next_opening_) return;
  between_openings_ = std::max(kFirstWaitForJvm, 2 * between_openings_);
  next_opening_ = now + between_openings_;
  auto jvm = runtimes::hotspot::open_jvm(subject_.pid, runtimes::open_mapped_file);
  why_unopened_ = obstacle_of(jvm);
  if (jvm && *jvm) consumers_ = std::make_unique<java::Consumers>(std::move(*jvm));
}

void JavaClient::read_consumers(Instant now, Events& out) {
  Events states;
  if (consumers_) consumers_->refresh(now, states);
  ProcessFound& found = subject_.found;
  const bool has_any = consumers_ && consumers_->has_any();
  const bool is_news = has_any && !(found.may_consume && subject_.shows_consumer);
  found.may_consume |= has_any;
  subject_.shows_consumer |= has_any;
  const Obstacle obstacle = consumers_ ? consumers_->why_unread() : why_unopened_;
  const Obstacle why = found.may_consume ? obstacle : std::nullopt;
  // A JVM may have librdkafka too, whose reason is not this one's to take away.
  const bool has_new_reason = std::exchange(why_unread_, why) != why;
  if (has_new_reason) found.why_state_is_unread = why;
  if (is_news || has_new_reason) subject_.tell(now, out);
  std::ranges::move(states, std::back_inserter(out));
}

void JavaClient::await_agent(Instant now, Events& out) {
  if (state_ == State::deferred && now - subject_.found_at >= kProxyTrial) attach_agent(now);
  if (state_ != State::attaching || !agent_->outcome(now)) return;
  state_ = State::settled;
  const Result<>& outcome = *agent_->outcome(now);
  ProcessFound& found = subject_.found;
  found.why_unhooked = obstacle_of(outcome);
  if (subject_.programs.options().tls)
    found.why_tls_is_unread = found.why_unhooked.value_or("the agent saw no Kafka request.");
  subject_.tell(now, out);
}

}  // namespace whylag::clients
