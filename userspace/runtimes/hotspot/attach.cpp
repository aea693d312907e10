#include "runtimes/hotspot/attach.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>

#include <array>
#include <csignal>
#include <thread>

#include "runtimes/hotspot/counters.h"
#include "runtimes/native/procfs.h"

namespace whylag::runtimes {
namespace {

using namespace std::chrono_literals;

constexpr int kOldestJava = 11;
constexpr std::size_t kLargestCounters = std::size_t{2} << 20U;
constexpr auto kPatience = 10s;

template <typename Condition>
bool wait_for(Condition condition, const std::stop_token& stop) {
  const auto deadline = std::chrono::steady_clock::now() + kPatience;
  while (!condition()) {
    if (stop.stop_requested() || std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(20ms);
  }
  return true;
}

// Through its own mapping, so that a file left by an earlier JVM with the same PID is never believed.
std::optional<JvmCounters> counters_of(const Jvm& jvm) {
  const auto mapping = find_mapping(jvm.pid, "/hsperfdata_");
  if (!mapping || !mapping->file_name().starts_with(jvm.own_pid)) return std::nullopt;
  std::vector<std::uint8_t> bytes(std::min<std::size_t>(mapping->end - mapping->begin, kLargestCounters));
  if (pread(open_mapped_file(jvm.pid, *mapping).get(), bytes.data(), bytes.size(), 0) <= 0) return std::nullopt;
  return read_jvm_counters(bytes);
}

bool catches_sigquit(Pid pid) {
  const auto mask = status_words(pid, "SigCgt");
  return !mask.empty() && (std::strtoull(mask.front().c_str(), nullptr, 16) >> (SIGQUIT - 1U) & 1U) != 0;
}

Descriptor connect_to(const Jvm& jvm) {
  Descriptor channel{socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  const timeval patience{kPatience.count(), 0};
  for (const int way : {SO_RCVTIMEO, SO_SNDTIMEO})
    setsockopt(channel.get(), SOL_SOCKET, way, &patience, sizeof(patience));
  sockaddr_un address{.sun_family = AF_UNIX};
  fmt::format_to_n(static_cast<char*>(address.sun_path), sizeof(address.sun_path) - 1, "/proc/self/fd/{}/.java_pid{}",
                   jvm.temporary_directory.get(), jvm.own_pid);
  ucred peer{};
  socklen_t size = sizeof(peer);
  const bool is_the_jvm = connect(channel.get(), reinterpret_cast<const sockaddr*>(&address), sizeof(address)) == 0 &&
                          getsockopt(channel.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
                          peer.pid == static_cast<pid_t>(jvm.pid);
  return is_the_jvm ? std::move(channel) : Descriptor{};
}

// SIGQUIT starts the listener if the trigger file is there. It kills a JVM that has no handler for it.
Result<Descriptor> start_listener(const Jvm& jvm, const std::stop_token& stop) {
  if (!jvm.is_known_to_allow_attach) {
    return fail(
        "the JVM publishes no hsperfdata, so attaching is not provably safe. Start it with -XX:+StartAttachListener.");
  }
  if (!catches_sigquit(jvm.pid)) {
    return fail("the JVM has no attach socket and no handler for SIGQUIT, as with -Xrs, so attaching would kill it.");
  }
  const std::string trigger = ".attach_pid" + jvm.own_pid;
  const int directory = jvm.temporary_directory.get();
  unlinkat(directory, trigger.c_str(), 0);
  if (!Descriptor{openat(directory, trigger.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR)}) {
    return fail(fmt::format("the JVM's /tmp/{} cannot be made: {}.", trigger, describe_errno(errno)));
  }
  syscall(SYS_pidfd_send_signal, jvm.handle.get(), SIGQUIT, nullptr, 0);
  Descriptor channel;
  wait_for([&] { return static_cast<bool>(channel = connect_to(jvm)); }, stop);
  unlinkat(directory, trigger.c_str(), 0);
  if (!channel) return fail("the JVM did not open its attach socket.");
  return channel;
}

}  // namespace

Result<Jvm> examine_jvm(Pid pid, const std::stop_token& stop) {
  Jvm jvm{.pid = pid, .handle = open_process(pid)};
  const auto pids = status_words(pid, "NSpid");
  const auto uids = status_words(pid, "Uid");
  const auto gids = status_words(pid, "Gid");
  if (!jvm.handle || pids.empty() || uids.size() < 2 || gids.size() < 2) return fail("the JVM has exited.");
  jvm.own_pid = pids.back();
  jvm.uid = static_cast<uid_t>(std::stoul(uids[1]));
  jvm.gid = static_cast<gid_t>(std::stoul(gids[1]));
  jvm.temporary_directory = open_in_root(pid, "/tmp", O_PATH | O_DIRECTORY);
  if (!jvm.temporary_directory) return fail(fmt::format("the JVM's /tmp cannot be opened: {}.", describe_errno(errno)));

  std::optional<JvmCounters> counters;
  if (!wait_for([&] { return !(counters = counters_of(jvm)) || counters->has_started; }, stop))
    return fail("the JVM has not finished starting.");
  if (counters && !counters->allows_attach) return fail("the JVM runs with -XX:+DisableAttachMechanism.");
  if (counters && counters->version < kOldestJava) return fail("the agent needs Java 11 or later.");
  jvm.is_known_to_allow_attach = counters.has_value();
  return jvm;
}

// The C library's wrappers would change every thread.
Result<> act_as(const Jvm& jvm) {
  if (geteuid() == jvm.uid && getegid() == jvm.gid) return {};
  if (syscall(SYS_setgroups, 0, nullptr) == 0 && syscall(SYS_setresgid, -1, jvm.gid, -1) == 0 &&
      syscall(SYS_setresuid, -1, jvm.uid, -1) == 0)
    return {};
  return fail("whylag cannot act as the JVM's user. That takes CAP_SETUID and CAP_SETGID.");
}

Result<> load_agent(const Jvm& jvm, const std::string& argument, const std::stop_token& stop) {
  Result<Descriptor> channel = connect_to(jvm);
  if (!*channel) channel = start_listener(jvm, stop);
  if (!channel) return fail(channel.error());

  const std::string request = fmt::format("1{0}load{0}instrument{0}false{0}{1}{0}", '\0', argument);
  send(channel->get(), request.data(), request.size(), MSG_NOSIGNAL);
  std::array<char, 256> buffer{};
  const ssize_t size = recv(channel->get(), buffer.data(), buffer.size(), MSG_WAITALL);
  if (size <= 0) return fail("the JVM did not answer the request to load the agent.");
  std::string_view answer{buffer.data(), static_cast<std::size_t>(size)};
  if (answer.starts_with("0\nreturn code: 0")) return {};
  answer.remove_prefix(answer.find('\n') + 1);
  return fail(fmt::format("the JVM refused the agent: {}", answer.substr(0, answer.find('\n'))));
}

}  // namespace whylag::runtimes
