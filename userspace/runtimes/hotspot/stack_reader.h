#pragma once

#include "runtimes/hotspot/stack_walk.h"
#include "runtimes/native/procfs.h"

namespace whylag::runtimes::hotspot {

class StackReader final : public FrameReader {
 public:
  static std::unique_ptr<StackReader> open(Pid pid, OpenFile open_file);
  StackReader(Memory memory, Layout layout, Mapping library_code = {})
      : memory_(std::move(memory)), layout_(std::move(layout)), library_code_(std::move(library_code)) {}
  StackReader(const StackReader&) = delete;
  StackReader& operator=(const StackReader&) = delete;

  [[nodiscard]] const wl_stack_guide& guide() const override { return guide_; }
  [[nodiscard]] bool is_own_code(Address address) const override;
  Frames read(Instant sampled, const wl_stack_links& links) override;
  void shed() override;

 private:
  Memory memory_;
  Layout layout_;
  wl_stack_guide guide_{WL_RUNTIME_HOTSPOT, layout_.guide};
  Mapping library_code_;
  Methods methods_{memory_, layout_};
  Sites sites_{memory_, layout_, methods_};
};

}  // namespace whylag::runtimes::hotspot
