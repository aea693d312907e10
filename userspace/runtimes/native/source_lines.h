#pragma once

#include "runtimes/frames.h"

struct Dwarf;
struct Elf;

namespace whylag::runtimes::native {

// A file's debugging information, which is in memory for as long as this lives. No other file is opened for it.
class SourceLines {
 public:
  explicit SourceLines(const Descriptor& file);
  SourceLines(const SourceLines&) = delete;
  SourceLines& operator=(const SourceLines&) = delete;
  ~SourceLines();

  // Innermost first: the functions that were inlined at this address, and then the one that has them, with no name.
  [[nodiscard]] std::vector<Frame> frames_at(std::uint64_t address) const;

 private:
  Elf* elf_ = nullptr;
  Dwarf* dwarf_ = nullptr;
};

}  // namespace whylag::runtimes::native
