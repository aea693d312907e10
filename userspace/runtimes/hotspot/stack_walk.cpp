#include "runtimes/hotspot/stack_walk.h"

#include "runtimes/native/machine_code.h"

namespace whylag::runtimes::hotspot {
namespace {

// Stubs and calls from native code take a step and give no frame.
constexpr std::size_t kMostStepsForAFrame = 4;
constexpr std::uint64_t kLongestPrologue = 256;
constexpr std::size_t kLongestEpilogue = 24;
// A saved frame pointer and a return address.
constexpr std::uint64_t kLinkBytes = 2 * kWordBytes;

class Walk {
 public:
  Walk(const Memory& memory, const Layout& layout, Methods& methods, Sites& sites, Instant sampled,
       const StackLinks& stack, const wl_frame_registers& top, std::size_t most_frames)
      : memory_(memory),
        layout_(layout),
        methods_(methods),
        sites_(sites),
        sampled_(sampled),
        stack_(stack),
        at_(top),
        most_frames_(most_frames) {}

  Frames run(bool has_left_java) && {
    Progress progress = has_left_java ? resume_at(at_) : leave_running_frame();
    for (std::size_t step = 0; progress == Progress::going && step < most_steps() && frames_.size() <= most_frames_;
         ++step) {
      const Address sp = at_.sp;
      progress = leave_calling_frame();
      if (progress == Progress::going && at_.sp <= sp) progress = Progress::lost;
      if (!frames_.empty() && starts_virtual_thread(frames_.back())) progress = Progress::whole;
    }
    return std::move(*this).finish(progress);
  }

  // In the heap a saved frame pointer counts words from its own place, and an interpreted frame's pointers count them
  // from the frame's. The last frame returns nowhere.
  Frames run_frozen(Address bottom) && {
    constexpr std::uint32_t kLocalsSlot = 7;
    const auto from = [this](Address base, Address place) { return base + stack_.at(place) * kWordBytes; };
    Progress progress = Progress::going;
    Address link = at_.sp - kLinkBytes;
    for (std::size_t step = 0; progress == Progress::going && step < most_steps() && frames_.size() <= most_frames_;
         ++step) {
      at_.pc = stack_.at(link + kWordBytes);
      const auto site = sites_.returned_to(sampled_, at_.pc);
      const bool is_interpreted = site && site->blob.kind == Blob::Kind::interpreter;
      const Address fp = at_.fp = is_interpreted ? from(link, link) : 0;
      const Address end = is_interpreted ? from(fp, slot(kLocalsSlot)) + kWordBytes : 0;
      const Address callers_sp = is_interpreted ? from(fp, slot(layout_.guide.sender_sp_slot)) : 0;
      progress = leave_calling_frame();
      if (is_interpreted) at_.sp = callers_sp;
      const Address callees_link = std::exchange(link, is_interpreted ? fp : at_.sp - kLinkBytes);
      if (progress == Progress::lost || link <= callees_link) return {};
      if ((is_interpreted ? end : at_.sp + kLinkBytes) >= bottom) progress = Progress::whole;
    }
    return std::move(*this).finish(progress);
  }

 private:
  enum class Progress : std::uint8_t { going, whole, cut_short, lost };

  Frames finish(Progress progress) && {
    const std::size_t kept =
        std::min<std::size_t>(progress == Progress::lost ? certain_ : frames_.size(), most_frames_);
    const bool is_whole = progress == Progress::whole && kept == frames_.size();
    frames_.resize(kept);
    return {std::move(frames_), !is_whole};
  }

  // The frame may be half built, or half gone.
  Progress leave_running_frame() {
    auto site = sites_.running_at(sampled_, at_.pc);
    const bool is_in_java = site && (site->blob.is_method() || site->blob.kind == Blob::Kind::interpreter);
    if (!is_in_java) {
      if (!leave_leaf_call(site && site->blob.kind == Blob::Kind::dispatch_stub)) return Progress::lost;
      site = sites_.running_at(sampled_, at_.pc);
      if (!site) return Progress::lost;
    }
    Progress progress = Progress::lost;
    if (site->blob.is_method()) {
      frames_ = std::move(site->frames);
      progress = leave_running_method(site->blob);
    } else if (site->blob.kind == Blob::Kind::interpreter && at_.sp <= slot(layout_.guide.bytecode_slot) &&
               !has_return_address(at_.sp, at_.fp)) {
      progress = leave_interpreted_frame();
    }
    if (!frames_.empty()) frames_.front().line = 0;
    certain_ = is_in_java ? frames_.size() : 0;
    return progress;
  }

  // Java code calls stubs, and small functions of the JVM's, without saving where it is. Those keep frame pointers, but
  // one that does not leaves the pointer at some older frame: the sign of that is a return address on the way there.
  bool leave_leaf_call(bool is_frameless) {
    if (is_frameless) return return_from(at_.sp + kWordBytes, at_.fp) == Progress::going;
    for (std::size_t step = 0; step < most_steps() && at_.fp >= at_.sp; ++step) {
      const bool has_skipped = has_return_address(at_.sp, at_.fp);
      if (return_from(at_.fp + kLinkBytes, stack_.at(at_.fp)) != Progress::going) break;
      if (at_.pc != 0) return !has_skipped;
    }
    return false;
  }

  Progress leave_running_method(const Blob& blob) {
    if (at_.pc < blob.frame_complete) {
      const std::uint64_t done = at_.pc - blob.code;
      const auto taken = done > kLongestPrologue ? std::nullopt : stack_taken_by(memory_.bytes_at(blob.code, done));
      if (!taken) return Progress::lost;
      const bool has_own_fp = at_.fp - at_.sp < *taken;
      return return_from(at_.sp + *taken + kWordBytes, has_own_fp ? stack_.at(at_.fp) : at_.fp);
    }
    const auto left = stack_left_before_return(memory_.bytes_at(at_.pc, kLongestEpilogue));
    if (left == 0) return return_from(at_.sp + kWordBytes, at_.fp);
    return leave_frame_of(left ? *left + kWordBytes : blob.frame_bytes);
  }

  Progress leave_calling_frame() {
    if (at_.pc == layout_.call_stub_return_address) return leave_call_from_native_code();
    auto site = sites_.returned_to(sampled_, at_.pc);
    // A frame that awaits deoptimisation returns to a stub of its method's, and holds the address that this replaced.
    if (site && site->blob.kind == Blob::Kind::java_method && site->frames.empty() && at_.pc >= site->blob.stubs) {
      const Address code = site->blob.code;
      site = sites_.returned_to(sampled_, stack_.at(at_.sp + site->blob.original_pc_from_sp));
      if (site && site->blob.code != code) return Progress::lost;
    }
    if (!site || (site->blob.is_method() && site->frames.empty())) return Progress::lost;
    if (site->blob.kind == Blob::Kind::interpreter) return leave_interpreted_frame();
    std::ranges::move(site->frames, std::back_inserter(frames_));
    // Such as the stub that stands for those of a virtual thread's frames that are still in the heap.
    if (site->blob.frame_bytes == 0) return Progress::cut_short;
    return leave_frame_of(site->blob.frame_bytes);
  }

  Progress leave_interpreted_frame() {
    if (at_.fp < at_.sp) return Progress::lost;
    if (stack_.is_past_search(at_.fp + kWordBytes)) return Progress::cut_short;
    const wl_hotspot_guide& guide = layout_.guide;
    auto frame =
        methods_.at_address(sampled_, stack_.at(slot(guide.method_slot)), stack_.at(slot(guide.bytecode_slot)));
    if (!frame) return Progress::lost;
    frames_.push_back(std::move(*frame));
    at_ = {stack_.at(at_.fp + kWordBytes), stack_.at(slot(guide.sender_sp_slot)), stack_.at(at_.fp)};
    return Progress::going;
  }

  // The JVM saved where Java code last was, which is nowhere at the thread's start.
  Progress leave_call_from_native_code() {
    const auto& entry = layout_.entry;
    if (stack_.is_past_search(at_.fp)) return Progress::cut_short;
    const Address wrapper = stack_.at(at_.fp + entry.wrapper_from_fp);
    if (wrapper <= at_.fp) return Progress::lost;
    if (stack_.is_past_search(wrapper + std::max({entry.last_pc, entry.last_sp, entry.last_fp})))
      return Progress::cut_short;
    const Address sp = stack_.at(wrapper + entry.last_sp);
    if (sp == 0) return Progress::whole;
    return resume_at({stack_.at(wrapper + entry.last_pc), sp, stack_.at(wrapper + entry.last_fp)});
  }

  Progress resume_at(wl_frame_registers saved) {
    if (saved.pc == 0) return return_from(saved.sp, saved.fp);
    at_ = saved;
    return Progress::going;
  }

  Progress leave_frame_of(std::uint64_t bytes) {
    return bytes < kLinkBytes ? Progress::lost : return_from(at_.sp + bytes, stack_.at(at_.sp + bytes - kLinkBytes));
  }

  Progress return_from(Address callers_sp, Address callers_fp) {
    at_ = {stack_.at(callers_sp - kWordBytes), callers_sp, callers_fp};
    return stack_.is_past_search(callers_sp - kWordBytes) ? Progress::cut_short : Progress::going;
  }

  [[nodiscard]] std::size_t most_steps() const { return kMostStepsForAFrame * most_frames_; }
  [[nodiscard]] Address slot(std::uint32_t words) const { return at_.fp - words * kWordBytes; }

  [[nodiscard]] bool has_return_address(Address begin, Address end) const {
    return stack_.points_into({layout_.guide.code_begin, layout_.guide.code_end}, begin, end);
  }

  const Memory& memory_;
  const Layout& layout_;
  Methods& methods_;
  Sites& sites_;
  Instant sampled_;
  const StackLinks& stack_;
  wl_frame_registers at_;
  std::size_t most_frames_;
  std::vector<Frame> frames_;
  std::size_t certain_ = 0;  // how many of them need no walk
};

}  // namespace

Frames walk_stack(const Memory& memory, const Layout& layout, Methods& methods, Sites& sites, Instant sampled,
                  const wl_stack_links& links) {
  if (links.count == 0) return {};
  const StackLinks stack{links};
  return Walk{memory, layout, methods, sites, sampled, stack, links.top, WL_STACK_FRAMES}.run(links.has_left_runtime !=
                                                                                              0);
}

Frames walk_from_anchor(const Memory& memory, const Layout& layout, Methods& methods, Sites& sites, Instant copied,
                        const StackLinks& stack, const wl_frame_registers& anchor) {
  return Walk{memory, layout, methods, sites, copied, stack, anchor, kMostTaskFrames}.run(true);
}

Frames walk_chunk(const Memory& memory, const Layout& layout, Methods& methods, Sites& sites, Instant copied,
                  const StackLinks& chunk, Address sp, Address bottom) {
  return Walk{memory, layout, methods, sites, copied, chunk, {0, sp, 0}, kMostTaskFrames}.run_frozen(bottom);
}

}  // namespace whylag::runtimes::hotspot
