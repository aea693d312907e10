// A real JVM, Python or Node. A test stops its threads with ptrace, where the probe has the kernel's interrupt.
#pragma once

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>

#include <set>
#include <sstream>
#include <thread>

#include "runtimes/frames.h"
#include "support/kernel_links.h"

namespace whylag::test {

// Those in an environment variable, between colons.
inline std::set<std::string> paths_in(const char* variable, std::set<std::string> otherwise) {
  const char* named = secure_getenv(variable);
  if (named == nullptr) return otherwise;
  std::set<std::string> paths;
  std::istringstream list{named};
  for (std::string path; std::getline(list, path, ':');) paths.insert(path);
  return paths;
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

// To open the very file that is mapped takes a capability.
inline Descriptor open_by_path(Pid /*pid*/, const runtimes::Mapping& mapping) {
  return Descriptor{open(mapping.path.c_str(), O_RDONLY | O_CLOEXEC)};
}

class ChildRuntime {
 public:
  // The command is given the test's PID, to end with it, and says "ready" in the end.
  explicit ChildRuntime(const std::string& command)
      : output_(run_in_shell(fmt::format("echo $$; exec {} $PPID", command))),
        said_(lines_from(output_, "ready")),
        pid_{static_cast<std::uint32_t>(std::stoul(said_.at(0)))},
        reader_(runtimes::open_frame_reader(pid_, open_by_path)) {}
  ChildRuntime(const ChildRuntime&) = delete;
  ChildRuntime& operator=(const ChildRuntime&) = delete;
  ~ChildRuntime() { kill(pid(), SIGKILL); }

  [[nodiscard]] bool is_recognised() const { return reader_ != nullptr; }
  [[nodiscard]] const std::vector<std::string>& said() const { return said_; }
  [[nodiscard]] pid_t pid() const { return static_cast<pid_t>(pid_); }

  [[nodiscard]] wl_stack_links interrupt(pid_t thread) const {
    if (ptrace(PTRACE_SEIZE, thread, 0, 0) != 0) throw std::system_error(errno, std::generic_category(), "ptrace");
    ptrace(PTRACE_INTERRUPT, thread, 0, 0);
    int status = 0;
    waitpid(thread, &status, __WALL);
    user_regs_struct registers{};
    ptrace(PTRACE_GETREGS, thread, 0, &registers);
    const auto links = links_of(runtimes::Memory{pid_}, reader_->guide(), {registers.rip, registers.rsp, registers.rbp},
                                registers.fs_base);
    // It may have stopped for a signal of its own, which it must still get.
    ptrace(PTRACE_DETACH, thread, 0, status >> 16 == PTRACE_EVENT_STOP ? 0L : long{WSTOPSIG(status)});
    return links;
  }

  [[nodiscard]] runtimes::Frames frames_of(const wl_stack_links& links) const {
    return reader_->read(std::chrono::steady_clock::now(), links);
  }

 private:
  Pipe output_;
  std::vector<std::string> said_;
  Pid pid_;
  std::unique_ptr<runtimes::FrameReader> reader_;
};

}  // namespace whylag::test
