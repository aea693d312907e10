// The stacks of threads that are not running Java code.
#pragma once

#include <list>

#include "runtimes/hotspot/java_threads.h"
#include "runtimes/hotspot/stack_walk.h"
#include "runtimes/hotspot/virtual_threads.h"

namespace whylag::runtimes::hotspot {

// What a JavaThread says of itself.
struct ThreadStatus {
  enum class Place : std::uint8_t { java, native_code, blocked };

  Place place = Place::java;
  wl_frame_registers anchor{};
  Address pending_monitor = 0;
  Address waiting_monitor = 0;
};

class StillStacks {
 public:
  struct Reading {
    ThreadStatus status;
    Frames frames;
  };

  explicit StillStacks(const Jvm& jvm) : jvm_(jvm) {}

  // A thread that moves as it is read is taken to be running.
  Reading read(const JavaThread& thread);
  // Adds the frames of each. It fails if one changes as it is read.
  bool add_chunks(const std::vector<StackChunk>& chunks, Frames& frames);
  void shed();

 private:
  struct Walked {
    wl_frame_registers anchor{};
    std::vector<StackLinks::Link> links;
    Frames frames;
  };

  [[nodiscard]] ThreadStatus status_of(const JavaThread& thread) const;
  template <typename Walk>
  std::optional<Frames> frames_in(const StackLinks& first, const StackLinks& second, const wl_frame_registers& anchor,
                                  const Walk& walk);

  const Jvm& jvm_;
  Methods methods_{jvm_.memory, jvm_.layout};
  Sites sites_{jvm_.memory, jvm_.layout, methods_};
  // A thread waits in few places, and to check each frame's code again costs far more than the copy. Latest first.
  std::list<Walked> walked_;
  std::size_t walked_frames_ = 0;
};

}  // namespace whylag::runtimes::hotspot
