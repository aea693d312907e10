#include "analysis/waits/wait_classifier.h"

#include <unistd.h>

#include "analysis/waits/call_tracker.h"

namespace whylag::analysis {
namespace {

using Type = Target::Type;
using Certainty = Classified::Certainty;

// A journal or a container runtime often puts a socket behind stdout.
bool is_blocked_output(const Wait& wait) {
  const Target& target = wait.target;
  const bool is_standard = target.descriptor == STDOUT_FILENO || target.descriptor == STDERR_FILENO;
  return wait.activity == Activity::write && (target.type == Type::pipe || target.type == Type::terminal ||
                                              (is_standard && target.type == Type::local_socket));
}

std::string name_of_output(const Target& target) {
  if (target.descriptor == STDOUT_FILENO) return "stdout";
  if (target.descriptor == STDERR_FILENO) return "stderr";
  return target.type == Type::terminal ? "terminal" : "pipe:[" + std::to_string(target.inode) + "]";
}

// For a child's exit, or for what another process or thread will write.
bool awaits_process(const Wait& wait) {
  const Target& target = wait.target;
  const bool is_private = target.type == Type::pipe || (target.type == Type::local_socket && target.name.empty());
  return wait.activity == Activity::child || (wait.activity == Activity::read && is_private);
}

// Nothing for a futex or a multiplexer, whose meaning depends on what else happened.
std::optional<Occupation> by_system_call(const Wait& wait, Reasons& reasons) {
  const Target& target = wait.target;
  const auto blocked = [](Reason reason) { return Occupation{reason, Posture::blocked}; };
  if (wait.activity == Activity::stopped) return blocked(reason::stopped);
  if (wait.activity == Activity::file_lock)
    return blocked(target.type == Type::file ? reasons.find(Cause::lock, target.name) : reason::lock);
  // On a journalled file system most of an fsync's wait is not marked as I/O, so any wait on a stored file counts.
  if (target.type == Type::file) return blocked(reasons.find(Cause::disk, target.name));
  if (awaits_process(wait)) return std::nullopt;
  if (is_blocked_output(wait)) return blocked(reasons.find(Cause::pipe, name_of_output(target)));
  if (target.type == Type::network || target.type == Type::local_socket)
    return Occupation{reason_of_call(target, {}, reasons), Posture::on_socket};
  if (wait.io_wait || (wait.uninterruptible && wait.activity == Activity::path)) return blocked(reason::disk);
  if (wait.uninterruptible) return blocked(reason::unknown);
  if (wait.activity == Activity::sleep) return blocked(reason::sleep);
  if (wait.activity == Activity::futex || wait.activity == Activity::multiplex) return std::nullopt;
  return blocked(reason::unknown);
}

}  // namespace

Classified classify(const Wait& wait, const WaitEvidence& evidence, Reasons& reasons) {
  if (const auto plain = by_system_call(wait, reasons)) return {*plain};
  if (evidence.is_on_client_queue)
    return {{.reason = reason::idle, .posture = Posture::awaiting_records, .futex = wait.futex}};

  const bool is_futex = wait.activity == Activity::futex;
  const bool ran_out =
      !wait.in_progress && wait.timeout > Duration::zero() && wait.woken - wait.blocked >= wait.timeout / 100 * 99;
  const auto parked = [&](Reason reason, Certainty certainty = Certainty::final) {
    const Posture posture = wait.activity == Activity::multiplex ? Posture::multiplexing : Posture::on_futex;
    return Classified{{reason, posture, wait.timed, wait.waker.value_or(Tid{}),
                       is_futex ? wait.futex : wait.target.inode, evidence.stated.has_value(), ran_out},
                      certainty};
  };
  if (!is_futex && !evidence.awaited.empty()) return parked(evidence.awaited.front());
  // Whoever ends the wait for a lock will show what its holder was doing.
  if (evidence.stated && (evidence.stated->cause == Cause::lock || evidence.stated == reason::unknown) && !wait.waker)
    return parked(*evidence.stated, wait.in_progress ? Certainty::until_it_ends : Certainty::until_what_follows);
  if (evidence.stated) return parked(*evidence.stated);
  if (evidence.end_of_chain)
    return parked(*evidence.end_of_chain, wait.in_progress ? Certainty::until_it_ends : Certainty::final);
  if (wait.waker) return parked(evidence.lock);
  if (wait.in_progress)
    return parked(is_futex && !wait.timed ? reason::lock : reason::unknown, Certainty::until_it_ends);
  if (is_futex) return wait.timed ? parked(reason::sleep, Certainty::until_what_follows) : parked(reason::unknown);
  return parked(ran_out ? reason::sleep : reason::unknown, Certainty::until_what_follows);
}

}  // namespace whylag::analysis
