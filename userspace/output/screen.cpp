#include "output/screen.h"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <clocale>
#include <cstdlib>

// Its macros would take over names such as `move` and `erase`.
#define NCURSES_NOMACROS
#include <curses.h>

#include "files/own_files.h"

namespace whylag::output {
namespace {

constexpr int kEscape = 27;
constexpr int kEscapeDelayMilliseconds = 25;
constexpr int kVerdictLines = 7;

enum Ink : short { plain, bad, doubtful, good };

Ink ink_of(State state) {
  if (state == State::healthy) return good;
  if (state == State::unknown) return plain;
  return state == State::starved || state == State::rebalancing ? doubtful : bad;
}

// A line that is too long runs on into the next, which is then drawn over it.
void put_line(int y, const std::string& text, attr_t style = A_NORMAL) {
  if (y < 0 || y >= LINES) return;
  wmove(stdscr, y, 0);
  wclrtobot(stdscr);
  wattrset(stdscr, static_cast<int>(style));
  waddstr(stdscr, ((style & A_REVERSE) != 0 ? fmt::format("{:<{}}", text, COLS) : text).c_str());
  wattrset(stdscr, A_NORMAL);
  if (wmove(stdscr, y + 1, 0) == OK) wclrtobot(stdscr);
}

void put_keys(const std::string& keys) {
  put_line(LINES - 1, keys.substr(0, static_cast<std::size_t>(std::max(COLS - 1, 0))), A_DIM);
}

}  // namespace

Result<> Screen::check() {
  if (isatty(STDIN_FILENO) == 1 && isatty(STDOUT_FILENO) == 1) return {};
  return fail("top needs a terminal. In a script, use `whylag report`.");
}

Result<std::unique_ptr<Screen>> Screen::open() {
  std::setlocale(LC_CTYPE, "");                                          // NOLINT(concurrency-mt-unsafe)
  setenv("TERMINFO_DIRS", (":" + bundled_file("terminfo")).c_str(), 0);  // NOLINT(concurrency-mt-unsafe)
  SCREEN* terminal = newterm(nullptr, stdout, stdin);
  if (terminal == nullptr) return fail("this terminal's type is not known. Set TERM, to xterm for one.");
  return std::unique_ptr<Screen>{new Screen{terminal}};
}

Screen::Screen(screen* terminal) : terminal_(terminal) {
  cbreak();
  noecho();
  curs_set(0);
  keypad(stdscr, true);
  nodelay(stdscr, true);
  set_escdelay(kEscapeDelayMilliseconds);
  const char* no_colour = secure_getenv("NO_COLOR");
  has_colour_ = (no_colour == nullptr || *no_colour == '\0') && has_colors() && start_color() == OK;
  if (has_colour_) {
    use_default_colors();
    init_pair(bad, COLOR_RED, -1);
    init_pair(doubtful, COLOR_YELLOW, -1);
    init_pair(good, COLOR_GREEN, -1);
  }
  draw();
}

Screen::~Screen() {
  endwin();
  delscreen(terminal_);
}

std::size_t Screen::width() { return static_cast<std::size_t>(COLS); }

// The choice follows its consumer as the order changes.
void Screen::show(Board board) {
  const std::string id = has_chosen_ && chosen_ < board_.rows.size() ? board_.rows[chosen_].id : "";
  board_ = std::move(board);
  const auto row = std::ranges::find(board_.rows, id, &BoardRow::id);
  chosen_ = row == board_.rows.end() ? 0 : static_cast<std::size_t>(row - board_.rows.begin());
  if (row == board_.rows.end()) tab_.reset();
  draw();
}

bool Screen::read_keys() {
  // ncurses misses a resize that closely follows another.
  if (winsize size{};
      ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row > 0 && is_term_resized(size.ws_row, size.ws_col)) {
    resizeterm(size.ws_row, size.ws_col);
  }
  for (int key = wgetch(stdscr); key != ERR; key = wgetch(stdscr)) {
    if (key == 'q') return false;
    if (key == KEY_RESIZE) clearok(curscr, true);
    if (key != KEY_RESIZE && !board_.rows.empty()) press(key);
    draw();
  }
  return true;
}

void Screen::press(int key) {
  int down = 0;
  has_chosen_ = true;
  switch (key) {
    case KEY_DOWN:
    case 'j': down = 1; break;
    case KEY_UP:
    case 'k': down = -1; break;
    case KEY_NPAGE: down = LINES - 3; break;
    case KEY_PPAGE: down = 3 - LINES; break;
    case '\n':
    case '\t':
    case KEY_RIGHT: tab_ = tab_ ? (*tab_ + 1) % kTabs.size() : 0; break;
    case KEY_LEFT: tab_ = tab_ > 0U ? std::optional{*tab_ - 1} : std::nullopt; break;
    case kEscape:
    case KEY_BACKSPACE: tab_.reset(); break;
    default: return;
  }
  scrolled_ = tab_ && down != 0 ? scrolled_ + down : 0;
  if (!tab_)
    chosen_ = static_cast<std::size_t>(
        std::clamp(static_cast<int>(chosen_) + down, 0, static_cast<int>(board_.rows.size()) - 1));
}

void Screen::draw() {
  if (tab_) {
    draw_tab(board_.rows.at(chosen_));
  } else {
    draw_list();
  }
  wrefresh(stdscr);
}

void Screen::draw_list() const {
  put_line(0, board_.title, A_BOLD);
  put_line(2, board_.rows.empty() ? "No Kafka consumer has been found yet." : board_.columns);
  const int count = static_cast<int>(board_.rows.size());
  const int room = std::min(count, std::max(LINES - 5 - kVerdictLines, 1));
  const int first = std::max(static_cast<int>(chosen_) - room + 1, 0);
  for (int i = 0; i < room; ++i) {
    const std::size_t index = static_cast<std::size_t>(first) + static_cast<std::size_t>(i);
    const BoardRow& row = board_.rows.at(index);
    put_line(3 + i, row.line,
             (has_colour_ ? static_cast<attr_t>(COLOR_PAIR(ink_of(row.state))) : A_NORMAL) |
                 (index == chosen_ ? A_REVERSE : A_NORMAL));
  }
  if (count > 0) {
    for (int y = 4 + room; const std::string& line : board_.rows.at(chosen_).verdict) put_line(y++, line);
  }
  put_keys("up/down choose   enter details   q quit");
}

void Screen::draw_tab(const BoardRow& row) {
  std::string tabs;
  for (std::size_t i = 0; i < kTabs.size(); ++i)
    tabs += i == *tab_ ? fmt::format("[{}] ", kTabs.at(i)) : fmt::format(" {}  ", kTabs.at(i));
  put_line(0, tabs, A_BOLD);
  const auto& lines = row.tabs.at(*tab_);
  const int count = static_cast<int>(lines.size());
  scrolled_ = std::clamp(scrolled_, 0, std::max(count - (LINES - 3), 0));
  for (int i = scrolled_; i < count && i - scrolled_ < LINES - 3; ++i)
    put_line(2 + i - scrolled_, lines.at(static_cast<std::size_t>(i)));
  put_keys("tab next   up/down scroll   esc back   q quit");
}

}  // namespace whylag::output
