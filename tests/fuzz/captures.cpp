// A capture, all the way to its report. Few changes to a zstd frame survive it, so the input is also what one holds.
#include "support/captures.h"

#include "session/replay.h"

namespace fuzz_captures {

int run(const std::uint8_t* data, std::size_t size) {
  using namespace whylag;
  const std::string input{data, data + size};
  for (const std::string& capture : {test::capture_preamble() + input, test::capture_around(input)}) {
    const auto replayed = session::replay(test::file_holding(capture), {});
    if (replayed ? replayed->report.length < Duration::zero() : replayed.error().message.empty()) std::abort();
  }
  return 0;
}

}  // namespace fuzz_captures
