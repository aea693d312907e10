#pragma once

#include <memory>

#include "output/board.h"
#include "whylag/result.h"

struct screen;

namespace whylag::output {

// The live view's terminal: a list of consumers, and three tabs for the one that is chosen.
class Screen {
 public:
  static Result<> check();
  static Result<std::unique_ptr<Screen>> open();
  Screen(const Screen&) = delete;
  Screen& operator=(const Screen&) = delete;
  ~Screen();

  void show(Board board);
  // Handles the keys that have been pressed. False once the user has quit.
  bool read_keys();
  [[nodiscard]] static std::size_t width();

 private:
  explicit Screen(screen* terminal);
  void press(int key);
  void draw();
  void draw_list() const;
  void draw_tab(const BoardRow& row);

  screen* terminal_;
  Board board_{"whylag   watching"};
  std::size_t chosen_ = 0;
  bool has_chosen_ = false;  // until then the worst consumer is
  std::optional<std::size_t> tab_;
  int scrolled_ = 0;
  bool has_colour_ = false;
};

}  // namespace whylag::output
