#pragma once

#include "runtimes/checked_cache.h"
#include "runtimes/frames.h"
#include "runtimes/node/layout.h"

namespace whylag::runtimes::node {

// Of the file that has V8 in it.
std::optional<Mapping> find_v8(Pid pid);

// V8's objects, by their tagged addresses. The collector may move one at any moment.
class Heap {
 public:
  Heap(Memory memory, const Layout& layout) : memory_(std::move(memory)), layout_(layout) {}

  static Address field(Address object, std::uint64_t offset) { return object - 1 + offset; }

  [[nodiscard]] const Memory& memory() const { return memory_; }
  [[nodiscard]] const Layout& layout() const { return layout_; }
  // Nothing for a small integer.
  [[nodiscard]] std::optional<std::uint32_t> type_of(Address object) const;
  // Nothing for an object of another kind.
  [[nodiscard]] std::optional<std::string> text_of(Address string, int depth = 0) const;
  // Of a function's shared part. It has no line: V8 works those out from the source, and only when it is asked.
  std::optional<Frame> frame_of(Address shared, Address name_or_scope, Witnesses& witnesses) const;

 private:
  std::optional<std::string> name_in_scope(Address scope, Witnesses& witnesses) const;

  Memory memory_;
  Layout layout_;
};

}  // namespace whylag::runtimes::node
