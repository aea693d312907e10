#include "fleet/kubectl.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <csignal>

#include "files/words.h"

namespace whylag::fleet {
namespace {

constexpr std::size_t kLongestOutput = 128 << 20;
constexpr off_t kLongestComplaint = 1000;

}  // namespace

Kubectl::Kubectl(std::vector<std::string> arguments) : errors_(memfd_create("kubectl", MFD_CLOEXEC)) {
  arguments.insert(arguments.begin(), "kubectl");
  std::vector<char*> words(arguments.size() + 1);
  std::ranges::transform(arguments, words.begin(), [](std::string& each) { return each.data(); });
  std::array<int, 2> ends{-1, -1};
  if (errors_ && pipe2(ends.data(), O_CLOEXEC) == 0) pid_ = fork();
  output_ = Descriptor{ends[0]};
  const Descriptor written{ends[1]};
  if (pid_ != 0) return;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  dup2(written.get(), STDOUT_FILENO);
  dup2(errors_.get(), STDERR_FILENO);
  execvp(words.front(), words.data());
  write_all(STDERR_FILENO, "it is not on the PATH. Install it, or give the daemons' URLs with --nodes.");
  _exit(1);
}

Kubectl::~Kubectl() {
  if (pid_ <= 0) return;
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

std::string Kubectl::complaint() const {
  std::string text(kLongestComplaint, '\0');
  const off_t from = std::max<off_t>(lseek(errors_.get(), 0, SEEK_CUR) - kLongestComplaint, 0);
  text.resize(static_cast<std::size_t>(std::max<ssize_t>(pread(errors_.get(), text.data(), text.size(), from), 0)));
  const std::string_view said = trimmed(text);
  return said.empty() ? "" : "kubectl: " + std::string{said.substr(said.rfind('\n') + 1)};
}

Result<std::string> Kubectl::read(Instant deadline, bool is_line_enough) {
  if (pid_ < 0) return fail("kubectl cannot be started: there are too many processes or open files.");
  std::string text;
  std::array<char, 65536> piece{};
  for (ssize_t size = 1; size > 0;) {
    pollfd readable{output_.get(), POLLIN, 0};
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - std::chrono::steady_clock::now());
    if (left.count() <= 0 || poll(&readable, 1, static_cast<int>(left.count())) != 1)
      return fail("kubectl got no answer in time.");
    size = ::read(output_.get(), piece.data(), piece.size());
    text.append(piece.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0)));
    if (text.size() > kLongestOutput) return fail("kubectl printed more than 128 MiB.");
    if (is_line_enough && text.find('\n') != std::string::npos) return text.substr(0, text.find('\n'));
  }
  int status = 0;
  waitpid(std::exchange(pid_, -1), &status, 0);
  if (status == 0 && !is_line_enough) return text;
  return fail(complaint().empty() ? "kubectl ended, and did not say why." : complaint());
}

}  // namespace whylag::fleet
