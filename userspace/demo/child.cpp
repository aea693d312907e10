#include "demo/child.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <csignal>

namespace whylag::demo {

void Channel::send(const std::string& message) const {
  ::send(socket_.get(), message.data(), message.size(), MSG_NOSIGNAL);
}

std::optional<std::string> Channel::receive(std::chrono::milliseconds timeout) const {
  pollfd readable{socket_.get(), POLLIN, 0};
  std::array<char, 256> message{};
  if (poll(&readable, 1, static_cast<int>(timeout.count())) != 1) return std::nullopt;
  const ssize_t size = recv(socket_.get(), message.data(), message.size(), 0);
  return size > 0 ? std::optional{std::string(message.data(), static_cast<std::size_t>(size))} : std::nullopt;
}

Result<std::unique_ptr<Child>> Child::start(const char* name, const std::function<void(const Channel&)>& run) {
  std::array<int, 2> ends{-1, -1};
  const pid_t pid = socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) == 0 ? fork() : -1;
  Channel parents_end{Descriptor{ends[0]}};
  const Channel childs_end{Descriptor{ends[1]}};
  if (pid < 0) return fail("cannot start the demo's processes: " + describe_errno(errno) + ".");
  if (pid > 0) return std::make_unique<Child>(pid, std::move(parents_end));

  prctl(PR_SET_PDEATHSIG, SIGKILL);
  prctl(PR_SET_NAME, name);
  // Ctrl-C is for the report, which should find the consumer still running.
  setpgid(0, 0);
  run(childs_end);
  _exit(0);
}

Child::~Child() {
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

}  // namespace whylag::demo
