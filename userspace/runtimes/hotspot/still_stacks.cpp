#include "runtimes/hotspot/still_stacks.h"

namespace whylag::runtimes::hotspot {
namespace {

// Of JavaThreadState, and the same in every JDK.
constexpr std::int32_t kInNativeCode = 4;
constexpr std::int32_t kBlocked = 10;
constexpr std::uint64_t kMostStackBytes = 1 << 18;
constexpr std::size_t kMostWalkedFrames = 4096;

bool are_same(const wl_frame_registers& one, const wl_frame_registers& other) {
  return one.pc == other.pc && one.sp == other.sp && one.fp == other.fp;
}

}  // namespace

ThreadStatus StillStacks::status_of(const JavaThread& thread) const {
  const wl_hotspot_guide& guide = jvm_.layout.guide;
  const auto& at = jvm_.data.thread;
  const auto fields = jvm_.memory.bytes_at(thread.address, at.size_of);
  const auto word = [&](std::uint64_t offset) { return value_in<Address>(fields, offset); };
  const auto state = value_in<std::int32_t>(fields, at.state);
  if (state != kInNativeCode && state != kBlocked) return {};
  return {state == kBlocked ? ThreadStatus::Place::blocked : ThreadStatus::Place::native_code,
          {word(guide.last_pc_at), word(guide.last_sp_at), word(guide.last_fp_at)},
          word(at.pending_monitor),
          word(at.waiting_monitor)};
}

// Nothing unless two copies of the stack have the same.
template <typename Walk>
std::optional<Frames> StillStacks::frames_in(const StackLinks& first, const StackLinks& second,
                                             const wl_frame_registers& anchor, const Walk& walk) {
  const auto known = std::ranges::find_if(
      walked_, [&](const Walked& each) { return are_same(each.anchor, anchor) && first.has_all(each.links); });
  if (known != walked_.end()) {
    walked_.splice(walked_.begin(), walked_, known);
  } else {
    Frames frames = walk();
    if (frames.frames.empty()) return frames;
    for (walked_frames_ += frames.frames.size(); walked_frames_ > kMostWalkedFrames; walked_.pop_back())
      walked_frames_ -= walked_.back().frames.frames.size();
    walked_.push_front({anchor, first.followed(), std::move(frames)});
  }
  return second.has_all(walked_.front().links) ? std::optional{walked_.front().frames} : std::nullopt;
}

StillStacks::Reading StillStacks::read(const JavaThread& thread) {
  const ThreadStatus status = status_of(thread);
  const Address sp = status.anchor.sp;
  if (status.place == ThreadStatus::Place::java) return {};
  if (sp == 0) return {status, {.is_cut_short = false}};
  if (sp <= thread.stack.begin || sp >= thread.stack.end) return {status};

  // Where the JVM has not saved the program counter, it is the return address under the frame.
  const Address begin = sp - kWordBytes;
  const auto copy = [&] {
    return StackLinks{begin, jvm_.memory.bytes_at(begin, std::min(thread.stack.end - begin, kMostStackBytes))};
  };
  const auto has_stayed = [&] {
    const ThreadStatus now = status_of(thread);
    return now.place == status.place && are_same(now.anchor, status.anchor);
  };
  const Instant copied = std::chrono::steady_clock::now();
  const StackLinks first = copy();
  if (!has_stayed()) return {};
  // It may have left and come back to the same place, which would have torn the first copy.
  const StackLinks second = copy();
  if (!has_stayed()) return {};
  auto frames = frames_in(first, second, status.anchor, [&] {
    return walk_from_anchor(jvm_.memory, jvm_.layout, methods_, sites_, copied, first, status.anchor);
  });
  return frames ? Reading{status, std::move(*frames)} : Reading{};
}

bool StillStacks::add_chunks(const std::vector<StackChunk>& chunks, Frames& frames) {
  for (const StackChunk& chunk : chunks) {
    if (frames.frames.size() >= kMostTaskFrames) break;
    const Address begin = chunk.sp - 2 * kWordBytes;
    if (begin > chunk.size) return false;
    const auto copy = [&] {
      return StackLinks{begin,
                        jvm_.memory.bytes_at(chunk.start + begin, std::min(chunk.size - begin, kMostStackBytes))};
    };
    const Instant copied = std::chrono::steady_clock::now();
    const StackLinks first = copy();
    auto more = frames_in(first, copy(), {0, chunk.sp, chunk.bottom}, [&] {
      return walk_chunk(jvm_.memory, jvm_.layout, methods_, sites_, copied, first, chunk.sp, chunk.bottom);
    });
    if (!more) return false;
    std::ranges::move(more->frames, std::back_inserter(frames.frames));
    if (more->is_cut_short) break;
  }
  frames.is_cut_short = frames.frames.empty() || !starts_virtual_thread(frames.frames.back());
  return true;
}

void StillStacks::shed() {
  methods_.shed();
  sites_.shed();
  walked_.clear();
  walked_frames_ = 0;
}

}  // namespace whylag::runtimes::hotspot
