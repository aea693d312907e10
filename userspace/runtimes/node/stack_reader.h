#pragma once

#include "runtimes/checked_cache.h"
#include "runtimes/frames.h"
#include "runtimes/node/layout.h"

namespace whylag::runtimes::node {

// Names the JavaScript functions that the kernel has found on a stack. They have no lines: V8 works those out from the
// source, and only when it is asked.
class StackReader final : public FrameReader {
 public:
  static std::unique_ptr<StackReader> open(Pid pid, OpenFile open_file);
  StackReader(Memory memory, const Layout& layout, std::vector<Mapping> other_code = {})
      : memory_(std::move(memory)), layout_(layout), other_code_(std::move(other_code)) {}
  StackReader(const StackReader&) = delete;
  StackReader& operator=(const StackReader&) = delete;

  [[nodiscard]] const wl_stack_guide& guide() const override { return guide_; }
  [[nodiscard]] bool is_own_code(Address address) const override;
  Frames read(Instant sampled, const wl_stack_links& links) override;
  void shed() override { cache_.clear(); }

 private:
  using Words = std::array<std::uint64_t, WL_NODE_WORDS>;

  std::optional<Frame> read_frame(const Words& words, Witnesses& witnesses) const;
  std::optional<std::string> name_in_scope(Address scope, Witnesses& witnesses) const;
  [[nodiscard]] std::optional<std::uint32_t> type_of(Address object) const;
  // Nothing for an object of another kind.
  [[nodiscard]] std::optional<std::string> text_of(Address string, int depth = 0) const;

  Memory memory_;
  Layout layout_;
  wl_stack_guide guide_{.runtime = WL_RUNTIME_NODE, .node = layout_.guide};
  std::vector<Mapping> other_code_;
  CheckedCache<Words, Frame> cache_{memory_};
};

}  // namespace whylag::runtimes::node
