#include <fcntl.h>
#include <sys/wait.h>

#include <array>
#include <cstdio>

#include "cli/commands.h"
#include "cli/terminal.h"
#include "cli/watching.h"
#include "output/screen.h"

namespace whylag::cli {
namespace {

constexpr Duration kRedrawEvery = std::chrono::seconds{1};

// To report is to end the window, so a forked copy does that and this one goes on collecting.
class Forked {
 public:
  explicit Forked(const std::function<std::string()>& make) {
    std::array<int, 2> ends{-1, -1};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) return;
    answer_ = Descriptor{ends[0]};
    const Descriptor childs_end{ends[1]};
    child_ = fork();
    if (child_ == 0) {
      answer_ = {};
      dprintf(childs_end.get(), "%s", make().c_str());
      _exit(0);
    }
    fcntl(answer_.get(), F_SETFL, O_NONBLOCK);
  }
  Forked(const Forked&) = delete;
  Forked& operator=(const Forked&) = delete;
  ~Forked() {
    answer_ = {};
    if (child_ > 0) waitpid(child_, nullptr, 0);
  }

  // Nothing until the copy has ended.
  std::optional<std::string> answer() {
    std::array<char, 65536> buffer{};
    ssize_t size = 0;
    while ((size = read(answer_.get(), buffer.data(), buffer.size())) > 0)
      text_.append(buffer.data(), static_cast<std::size_t>(size));
    return size < 0 && (errno == EAGAIN || errno == EINTR) ? std::nullopt : std::optional{text_};
  }

 private:
  pid_t child_ = -1;
  Descriptor answer_;
  std::string text_;
};

void show_until_quit(output::Screen& screen, probe::Probe& probe, Watch& watch, Duration window) {
  Instant began = probe.window_start().monotonic;
  Instant next_board = began + kRedrawEvery;
  std::optional<Forked> copy;
  while (!is_interrupted() && screen.read_keys()) {
    watch.collect(kCollectEvery);
    const Instant now = probe::now();
    if (!copy && now >= next_board) {
      copy.emplace([&watch, rest = probe.peek()] {
        return output::pack(output::make_board(watch.close(rest), output::Screen::width()));
      });
      next_board = now + kRedrawEvery;
      if (now - began >= window) {
        watch.restart(began = now);
        // A window that has only begun says less than the one that has just ended.
        next_board += window / 10;
      }
    }
    const auto answer = copy ? copy->answer() : std::nullopt;
    if (!answer) continue;
    copy.reset();
    if (auto board = output::unpack_board(*answer)) screen.show(std::move(*board));
  }
}

}  // namespace

ExitStatus run_top(const TopOptions& top) {
  const ReportOptions& options = top.report;
  if (const auto usable = output::Screen::check(); !usable) return complain(usable.error(), ExitStatus::bad_usage);
  const auto scope = scope_of(options);
  if (!scope) return complain(scope.error(), ExitStatus::could_not_observe);
  const auto lookups = open_lookups(options);
  if (!lookups) return complain(lookups.error(), ExitStatus::bad_usage);
  const auto probe = start_probe(*scope, options);
  if (!probe) return complain(probe.error(), ExitStatus::could_not_observe);
  const auto screen = output::Screen::open();
  if (!screen) return complain(screen.error(), ExitStatus::bad_usage);

  Watch watch{**probe, options, lookups->get()};
  show_until_quit(**screen, **probe, watch, options.duration);
  return ExitStatus::reported;
}

}  // namespace whylag::cli
