#pragma once

#include "runtimes/checked_cache.h"
#include "runtimes/frames.h"
#include "runtimes/python/objects.h"

namespace whylag::runtimes::python {

// From 3.13 the interpreter may put a frame of its own under a constructor's.
inline bool is_shim(const Frame& frame) { return frame.function == "__init__" && frame.line == 0; }

// Names the frames that the kernel has followed, from their code objects.
class StackReader final : public FrameReader {
 public:
  static std::unique_ptr<StackReader> open(Pid pid, OpenFile open_file);
  StackReader(Memory memory, const Layout& layout, Mapping interpreter = {})
      : memory_(std::move(memory)), layout_(layout), interpreter_(std::move(interpreter)) {}
  StackReader(const StackReader&) = delete;
  StackReader& operator=(const StackReader&) = delete;

  [[nodiscard]] const wl_stack_guide& guide() const override { return guide_; }
  [[nodiscard]] bool is_own_code(Address address) const override { return interpreter_.holds(address); }
  Frames read(Instant sampled, const wl_stack_links& links) override;
  void shed() override { cache_.clear(); }

  using Words = std::array<std::uint64_t, WL_PYTHON_WORDS>;
  std::optional<Frame> frame_at(const Words& words, Instant sampled);
  Objects& objects() { return objects_; }

 private:
  std::optional<Frame> read_frame(const Words& words, Witnesses& witnesses) const;
  [[nodiscard]] std::uint32_t line_of(const Words& words, Witnesses& witnesses) const;

  Memory memory_;
  Layout layout_;
  Objects objects_{memory_, layout_};
  wl_stack_guide guide_{WL_RUNTIME_PYTHON, {}, layout_.guide};
  Mapping interpreter_;
  CheckedCache<Words, Frame> cache_{memory_};
};

}  // namespace whylag::runtimes::python
