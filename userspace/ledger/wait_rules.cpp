#include "ledger/wait_rules.h"

#include <unistd.h>

namespace whylag::ledger {
namespace {

using Type = Target::Type;

// A journal or a container runtime often puts a socket behind stdout.
bool is_blocked_output(const Wait& wait) {
  const Target& target = wait.target;
  if (wait.activity != Activity::write) return false;
  const bool is_standard = target.descriptor == STDOUT_FILENO || target.descriptor == STDERR_FILENO;
  return target.type == Type::pipe || target.type == Type::terminal ||
         (is_standard && target.type == Type::local_socket);
}

std::string name_of_output(const Target& target) {
  if (target.descriptor == STDOUT_FILENO) return "stdout";
  if (target.descriptor == STDERR_FILENO) return "stderr";
  return target.type == Type::terminal ? "terminal" : "pipe:[" + std::to_string(target.inode) + "]";
}

}  // namespace

std::optional<Reason> reason_of_plain_wait(const Wait& wait, Reasons& reasons) {
  const Target& target = wait.target;
  // On a journalled file system most of an fsync's wait is not marked as I/O, so any wait on a stored file counts.
  if (target.type == Type::file) return reasons.find(Cause::disk, target.name);
  if (is_blocked_output(wait)) return reasons.find(Cause::pipe, name_of_output(target));
  if (target.type == Type::network || target.type == Type::local_socket) return reason_of_call(target, {}, reasons);
  if (wait.io_wait || (wait.uninterruptible && wait.activity == Activity::path)) return reasons.find(Cause::disk);
  if (wait.uninterruptible) return Reason::unknown;
  if (wait.activity == Activity::sleep) return Reason::sleep;
  if (wait.activity == Activity::futex || wait.activity == Activity::multiplex) return std::nullopt;
  return Reason::unknown;
}

Reason reason_of_call(const Target& peer, std::optional<std::int16_t> api_key, Reasons& reasons) {
  constexpr std::int16_t kProduce = 0;
  std::string_view purpose = peer.accepted ? kInbound : "";
  if (peer.protocol == Protocol::kafka && api_key == kProduce) purpose = "produce";
  if (peer.protocol == Protocol::kafka && api_key && is_commit_api(*api_key)) purpose = "commit";
  return reasons.find(Cause::call, peer.name, peer.protocol == Protocol::unknown ? "" : name_of(peer.protocol),
                      purpose);
}

}  // namespace whylag::ledger
