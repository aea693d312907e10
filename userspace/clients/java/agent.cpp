#include "clients/java/agent.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <cmath>

#include "runtimes/hotspot/attach.h"
#include "runtimes/native/procfs.h"

extern "C" {
extern const char whylag_agent_jar;
extern const std::size_t whylag_agent_jar_size;
}

namespace whylag::clients {
namespace {

// These agree with Agent.java.
constexpr std::string_view kAgentThread = "whylag-v1";
constexpr const char* kJar = "agent.jar";
constexpr const char* kLease = "lease";
constexpr char kWantsHeaders = 1;
constexpr char kWantsTls = 2;
constexpr int kIntervalShift = 2;

constexpr Duration kLongestAttach = std::chrono::seconds{20};

tl::unexpected<Error> unwritable() {
  return fail(fmt::format("the agent cannot be put in the JVM's /tmp: {}.", describe_errno(errno)));
}

// Another user must not be able to swap the jar.
Result<Descriptor> open_private_directory(const runtimes::Jvm& jvm, const std::string& name) {
  if (mkdirat(jvm.temporary_directory.get(), name.c_str(), S_IRWXU) != 0 && errno != EEXIST) return unwritable();
  Descriptor directory{
      openat(jvm.temporary_directory.get(), name.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)};
  struct stat status {};
  if (fstat(directory.get(), &status) != 0 || status.st_uid != jvm.uid || (status.st_mode & (S_IRWXG | S_IRWXO)) != 0) {
    return fail(fmt::format("the JVM's /tmp/{} is not a directory private to its user. Remove it.", name));
  }
  return directory;
}

// A new file, because the JVM may have the old one open.
Result<> write_jar(const Descriptor& directory) {
  unlinkat(directory.get(), kJar, 0);
  const Descriptor jar{openat(directory.get(), kJar, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR)};
  if (!jar || write(jar.get(), &whylag_agent_jar, whylag_agent_jar_size) != static_cast<ssize_t>(whylag_agent_jar_size))
    return unwritable();
  return {};
}

Result<Descriptor> take_lease(Pid pid, char wants, const std::stop_token& stop) {
  const auto jvm = runtimes::examine_jvm(pid, stop);
  if (!jvm) return fail(jvm.error());
  const bool has_agent = runtimes::has_thread_named(pid, kAgentThread);
  const std::string name = fmt::format(".{}-{}", kAgentThread, jvm->own_pid);
  const auto directory = runtimes::act_as(*jvm).and_then([&] { return open_private_directory(*jvm, name); });
  if (!directory) return fail(directory.error());
  // If it is held, another whylag is loading the agent.
  const bool may_load = flock(directory->get(), LOCK_EX | LOCK_NB) == 0;

  const bool is_new = mkfifoat(directory->get(), kLease, S_IRUSR | S_IWUSR) == 0;
  // For reading too, so that it opens at once and never raises SIGPIPE.
  Descriptor lease{openat(directory->get(), kLease, O_RDWR | O_NONBLOCK | O_NOFOLLOW | O_NOCTTY | O_CLOEXEC)};
  struct stat status {};
  if (!lease || fstat(lease.get(), &status) != 0 || !S_ISFIFO(status.st_mode) || write(lease.get(), &wants, 1) != 1)
    return unwritable();
  if (!may_load || (has_agent && !is_new)) return lease;

  const auto loaded = write_jar(*directory).and_then([&] {
    return runtimes::load_agent(*jvm, fmt::format("/tmp/{0}/{1}=/tmp/{0}", name, kJar), stop);
  });
  if (loaded) return lease;
  for (const char* file : {kJar, kLease}) unlinkat(directory->get(), file, 0);
  unlinkat(jvm->temporary_directory.get(), name.c_str(), AT_REMOVEDIR);
  return fail(loaded.error());
}

}  // namespace

JvmAgent::JvmAgent(Pid pid, const probe::Options& options, Instant now) : deadline_(now + kLongestAttach) {
  std::packaged_task attempt{take_lease};
  attempt_ = attempt.get_future();
  const auto wants =
      static_cast<char>((options.payload ? kWantsHeaders : 0) | (options.tls ? kWantsTls : 0) |
                        std::lround(std::log2(options.budget.record_interval().count())) << kIntervalShift);
  thread_ = std::jthread{
      [pid, wants, attempt = std::move(attempt)](const std::stop_token& stop) mutable { attempt(pid, wants, stop); }};
}

const std::optional<Result<>>& JvmAgent::outcome(Instant now) {
  if (attempt_.valid() && attempt_.wait_for(Duration::zero()) == std::future_status::ready) {
    auto lease = attempt_.get();
    if (lease) lease_ = std::move(*lease);
    if (!lease) outcome_ = fail(lease.error());
  }
  if (!outcome_ && now > deadline_) outcome_ = fail("the agent did not answer. It needs /dev/null in the JVM's root.");
  return outcome_;
}

}  // namespace whylag::clients
