#include "runtimes/python/layout.h"

namespace whylag::runtimes::python {
namespace {

enum Field : std::uint8_t {
  kInterpreters,
  kFirstThread,
  kThreadId,
  kFrame,
  kCaller,
  kCode,
  kInstruction,
  kOwner,
  kName,
  kFile,
  kFirstLine,
  kLineTable,
  kInstructions,
  kModules,
  kGil,
  kFields
};
using Offsets = std::array<std::uint32_t, kFields>;

constexpr int kFirstThatDescribesItself = 13;
// From 3.13 the runtime begins with a table of offsets, and the numbers are places in that, in words.
constexpr ByVersion<Offsets> kOffsets{{
    {32, 8, 176, 24, 24, 32, 104, 0, 112, 104, 40, 120, 0, 856, 352},
    {32, 8, 176, 24, 24, 32, 96, 0, 112, 104, 40, 120, 0, 856, 352},
    {40, 16, 152, 56, 48, 32, 56, 69, 128, 112, 72, 136, 184, 888, 360},
    {40, 72, 136, 56, 8, 0, 56, 70, 128, 112, 68, 136, 192, 944, 384},
    {5, 9, 24, 23, 29, 30, 31, 33, 37, 35, 39, 38, 43, 11, 14},
    {5, 9, 27, 26, 32, 33, 34, 36, 42, 40, 44, 43, 48, 12, 15},
}};
// The same in all of them.
constexpr std::uint32_t kMainAfterFirstInterpreter = 8;
constexpr std::uint32_t kNextThread = 8;
constexpr std::uint32_t kThreadsInterpreter = 16;

bool describes_itself(const Memory& memory, int minor, Address runtime) {
  const bool is_free_threaded = memory.at(runtime + 2 * kWordBytes) != 0;
  return memory.text_at(runtime, kWordBytes) == "xdebugpy" && !is_free_threaded &&
         memory.at<std::uint8_t>(runtime + kWordBytes + 2) == minor;
}

}  // namespace

std::optional<Layout> layout_of(const Memory& memory, int minor, Address runtime, Address code_type) {
  if (minor < kOldestMinor || minor > kNewestMinor) return std::nullopt;
  Offsets at = kOffsets.at(minor - kOldestMinor);
  if (minor >= kFirstThatDescribesItself) {
    if (!describes_itself(memory, minor, runtime)) return std::nullopt;
    for (std::uint32_t& each : at) each = memory.at<std::uint16_t>(runtime + each * kWordBytes);
  }
  const Address interpreter = memory.at(runtime + at[kInterpreters] + kMainAfterFirstInterpreter);
  const Address threads = interpreter + at[kFirstThread];
  if (interpreter == 0 || memory.at(memory.at(threads) + kThreadsInterpreter) != interpreter) return std::nullopt;
  const wl_python_guide guide{.threads = threads,
                              .next_thread_at = kNextThread,
                              .thread_id_at = at[kThreadId],
                              .frame_at = at[kFrame],
                              .frame_in_cframe_at = minor == 11 ? 8U : 0U,
                              .has_cframe = minor == 11 || minor == 12 ? 1U : 0U,
                              .caller_at = at[kCaller],
                              .code_at = at[kCode],
                              .instruction_at = at[kInstruction],
                              .owner_at = at[kOwner],
                              .name_at = at[kName]};
  // From 3.12 each interpreter points to its GIL.
  const Address gil = minor < 12 ? runtime + at[kGil] : memory.at(interpreter + at[kGil]);
  return Layout{minor,
                guide,
                code_type,
                at[kFile],
                at[kFirstLine],
                at[kLineTable],
                at[kInstructions],
                interpreter,
                interpreter + at[kModules],
                gil};
}

}  // namespace whylag::runtimes::python
