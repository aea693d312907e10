// A real JVM that runs Stacks.java. A test stops its threads with ptrace, where the probe has the kernel's interrupt.
#pragma once

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>

#include <set>
#include <sstream>
#include <thread>

#include "runtimes/hotspot/stack_reader.h"
#include "runtimes/native/procfs.h"
#include "support/directory.h"
#include "support/kernel_links.h"

namespace whylag::test {

// The directories in WHYLAG_JDKS, or else those that the system has.
inline std::set<std::string> installed_jdks() {
  std::set<std::string> homes;
  if (const char* named = secure_getenv("WHYLAG_JDKS")) {
    std::istringstream list{named};
    for (std::string home; std::getline(list, home, ':');) homes.insert(home);
    return homes;
  }
  for (const auto& home : std::filesystem::directory_iterator{"/usr/lib/jvm"}) {
    if (exists(home.path() / "bin/javac")) homes.insert(canonical(home.path()));
  }
  return homes;
}

inline int version_of_jdk(const std::string& home) {
  constexpr std::string_view kKey = "JAVA_VERSION=\"";
  std::ifstream release{home + "/release"};
  for (std::string line; std::getline(release, line);) {
    if (line.starts_with(kKey)) return std::stoi(line.substr(kKey.size()));
  }
  return 0;
}

using Pipe = std::unique_ptr<FILE, int (*)(FILE*)>;

// Up to the line `last`, or to the end.
inline std::vector<std::string> lines_from(const Pipe& pipe, std::string_view last = "\n") {
  std::vector<std::string> lines;
  for (std::array<char, 1024> line{}; fgets(line.data(), line.size(), pipe.get()) != nullptr;) {
    lines.emplace_back(line.data(), std::strcspn(line.data(), "\n"));
    if (lines.back() == last) break;
  }
  return lines;
}

inline Pipe run_in_shell(const std::string& command) { return {popen(command.c_str(), "re"), pclose}; }

class ChildJvm {
 public:
  ChildJvm(const std::string& home, const std::string& options, const std::string& mode) : home_(home) {
    static const TemporaryDirectory classes;
    const std::string own = fmt::format("{}/{}", classes.path(), std::hash<std::string>{}(home));
    output_ = run_in_shell(fmt::format(
        "echo $$; mkdir {1} 2>/dev/null && {0}/bin/javac -J-XX:TieredStopAtLevel=1 -d {1} {2}/runtimes/Stacks.java;"
        "exec {0}/bin/java -Xmx64m -cp {1} {3} Stacks {4} $PPID",
        home, own, WHYLAG_UNIT_SOURCES, options, mode));
    said_ = lines_from(output_, "ready");
    pid_ = Pid{static_cast<std::uint32_t>(std::stoul(said_.at(0)))};
    if (const auto library = runtimes::find_mapping(pid_, "/libjvm.so")) {
      const Descriptor file{open(library->path.c_str(), O_RDONLY | O_CLOEXEC)};
      reader_ = runtimes::hotspot::StackReader::open(pid_, file, *library);
    }
  }
  ChildJvm(const ChildJvm&) = delete;
  ChildJvm& operator=(const ChildJvm&) = delete;
  ~ChildJvm() { kill(static_cast<pid_t>(pid_), SIGKILL); }

  [[nodiscard]] bool is_recognised() const { return reader_ != nullptr; }
  [[nodiscard]] const std::vector<std::string>& said() const { return said_; }
  [[nodiscard]] std::vector<std::string> jstack() const {
    return lines_from(run_in_shell(fmt::format("{}/bin/jstack {}", home_, static_cast<pid_t>(pid_))));
  }

  [[nodiscard]] wl_stack_links interrupt(pid_t thread) const {
    if (ptrace(PTRACE_SEIZE, thread, 0, 0) != 0) throw std::system_error(errno, std::generic_category(), "ptrace");
    ptrace(PTRACE_INTERRUPT, thread, 0, 0);
    int status = 0;
    waitpid(thread, &status, __WALL);
    user_regs_struct registers{};
    ptrace(PTRACE_GETREGS, thread, 0, &registers);
    const auto links =
        links_of(runtimes::Memory{pid_}, reader_->guide(), {registers.rip, registers.rsp, registers.rbp});
    // It may have stopped for a signal of its own, which it must still get.
    ptrace(PTRACE_DETACH, thread, 0, status >> 16 == PTRACE_EVENT_STOP ? 0L : long{WSTOPSIG(status)});
    return links;
  }

  [[nodiscard]] runtimes::Frames frames_of(const wl_stack_links& links) const {
    return reader_->read(std::chrono::steady_clock::now(), links);
  }

 private:
  std::string home_;
  Pipe output_{nullptr, pclose};
  std::vector<std::string> said_;
  Pid pid_{};
  std::unique_ptr<runtimes::FrameReader> reader_;
};

}  // namespace whylag::test
