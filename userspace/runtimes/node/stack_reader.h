#pragma once

#include "runtimes/node/heap.h"

namespace whylag::runtimes::node {

// Names the JavaScript functions that the kernel has found on a stack.
class StackReader final : public FrameReader {
 public:
  static std::unique_ptr<StackReader> open(Pid pid, OpenFile open_file);
  StackReader(Memory memory, const Layout& layout, std::vector<Mapping> other_code = {})
      : heap_(std::move(memory), layout), other_code_(std::move(other_code)) {}
  StackReader(const StackReader&) = delete;
  StackReader& operator=(const StackReader&) = delete;

  [[nodiscard]] const wl_stack_guide& guide() const override { return guide_; }
  [[nodiscard]] bool is_own_code(Address address) const override;
  Frames read(Instant sampled, const wl_stack_links& links) override;
  void shed() override { cache_.clear(); }

 private:
  using Words = std::array<std::uint64_t, WL_NODE_WORDS>;

  Heap heap_;
  wl_stack_guide guide_{.runtime = WL_RUNTIME_NODE, .node = heap_.layout().guide};
  std::vector<Mapping> other_code_;
  CheckedCache<Words, Frame> cache_{heap_.memory()};
};

}  // namespace whylag::runtimes::node
