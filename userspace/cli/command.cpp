#include "cli/command.h"

#include <fmt/format.h>
#include <grp.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <thread>

#include "cli/invoker.h"

namespace whylag::cli {
namespace {

using namespace std::chrono_literals;

constexpr Duration kGracePeriod = 10s;

// NOLINTBEGIN(concurrency-mt-unsafe): the forked child has one thread.
bool become(const User& user) {
  if (user.name.empty()) {
    if (setgroups(0, nullptr) != 0) return false;
  } else {
    if (initgroups(user.name.c_str(), user.gid) != 0) return false;
    setenv("USER", user.name.c_str(), 1);
    setenv("LOGNAME", user.name.c_str(), 1);
    setenv("HOME", user.home.c_str(), 1);
  }
  return setgid(user.gid) == 0 && setuid(user.uid) == 0;
}
// NOLINTEND(concurrency-mt-unsafe)

[[noreturn]] void run_when_released(int channel, std::vector<std::string>& arguments) {
  char go = 0;
  if (read(channel, &go, 1) != 1) _exit(1);
  std::vector<char*> pointers;
  pointers.reserve(arguments.size() + 1);
  for (std::string& argument : arguments) pointers.push_back(argument.data());
  pointers.push_back(nullptr);
  const auto user = sudo_user();
  if (dup2(STDERR_FILENO, STDOUT_FILENO) >= 0 && (!user || become(*user))) execvp(pointers.front(), pointers.data());
  const int error = errno;
  send(channel, &error, sizeof(error), MSG_NOSIGNAL);
  _exit(127);
}

}  // namespace

Result<std::unique_ptr<Command>> Command::prepare(std::vector<std::string> arguments) {
  std::unique_ptr<Command> command{new Command};
  command->name_ = arguments.front();
  std::array<int, 2> ends{-1, -1};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0) command->child_ = fork();
  command->channel_ = Descriptor{ends[0]};
  const Descriptor childs_end{ends[1]};
  if (command->child_ < 0) return fail("cannot start a process: " + describe_errno(errno) + ".");
  if (command->child_ == 0) {
    command->channel_ = {};
    run_when_released(childs_end.get(), arguments);
  }
  return command;
}

Command::~Command() {
  channel_ = {};
  stop([this] {
    const bool is_running = child_ > 0 && waitpid(child_, nullptr, WNOHANG) == 0;
    return is_running ? std::vector{Pid{static_cast<std::uint32_t>(child_)}} : std::vector<Pid>{};
  });
}

Result<> Command::release() {
  // A successful exec closes the child's end.
  int error = 0;
  send(channel_.get(), "!", 1, MSG_NOSIGNAL);
  if (recv(channel_.get(), &error, sizeof(error), MSG_WAITALL) <= 0) return {};
  return fail(fmt::format("cannot run '{}': {}. Check its path: sudo resets PATH.", name_, describe_errno(error)));
}

void Command::stop(const std::function<std::vector<Pid>()>& still_running) {
  const auto signal_all = [&](int signal) {
    for (const Pid pid : still_running()) {
      if (pid != Pid{}) kill(static_cast<pid_t>(pid), signal);
    }
  };
  signal_all(SIGTERM);
  const auto deadline = std::chrono::steady_clock::now() + kGracePeriod;
  while (!still_running().empty() && std::chrono::steady_clock::now() < deadline) std::this_thread::sleep_for(20ms);
  signal_all(SIGKILL);
}

}  // namespace whylag::cli
