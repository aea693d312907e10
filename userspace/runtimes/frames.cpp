#include "runtimes/frames.h"

#include <fmt/format.h>

#include "runtimes/hotspot/stack_reader.h"
#include "runtimes/libraries.h"
#include "runtimes/node/stack_reader.h"
#include "runtimes/python/stack_reader.h"

namespace whylag::runtimes {

std::unique_ptr<FrameReader> open_frame_reader(Pid pid, OpenFile open_file) {
  if (auto reader = hotspot::StackReader::open(pid, open_file)) return reader;
  if (auto reader = python::StackReader::open(pid, open_file)) return reader;
  return node::StackReader::open(pid, open_file);
}

Stack join(Stack native, const Frames& own) {
  Stack stack{std::move(native.frames), own.is_cut_short};
  std::erase_if(stack.frames, [](const std::string& name) { return name.starts_with('['); });
  bool is_outside_event_loop = false;
  for (const Frame& frame : own.frames) {
    // The line that started an event loop says nothing of what the loop does.
    is_outside_event_loop |=
        frame.package.ends_with("/asyncio/") && (frame.file == "runners.py" || frame.function.ends_with("run_forever"));
    const bool has_line = frame.line != 0 && !frame.file.empty();
    if (!stack.code && !is_outside_event_loop && has_line && !is_library(frame))
      stack.code = {frame.function, frame.file, frame.line};
    const bool is_launcher =
        frame.function.starts_with("std::") || frame.function.find("$$Lambda") != std::string::npos;
    if (!own.is_cut_short && !is_launcher && !is_library(frame)) stack.entry = frame.function;
    const bool has_place = has_line && !stack.frames.empty();
    stack.frames.push_back(has_place ? fmt::format("{} ({}:{})", frame.function, frame.file, frame.line)
                                     : frame.function);
  }
  return stack;
}

}  // namespace whylag::runtimes
