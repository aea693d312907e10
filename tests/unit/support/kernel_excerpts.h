// Walks a request or a reply as the BPF program does, and gives the excerpt that would leave the kernel.
#pragma once

#include <algorithm>

#include "bpf/excerpts.h"
#include "whylag/events.h"

namespace whylag::test {

inline Excerpt excerpt_of(Bytes message, Protocol protocol, bool is_request, bool wants_text) {
  wl_excerpt_walk walk{};
  wl_begin_walk(&walk, wl_first_step(static_cast<wl_protocol>(protocol), is_request),
                static_cast<__u32>(message.size()));
  walk.wants_text = wants_text;
  walk.wants_host = true;
  walk.excerpt.is_request = is_request ? 1 : 0;
  for (int step = 0; step < WL_MOST_EXCERPT_STEPS && wl_may_step(&walk); ++step) {
    if (!wl_needs_window(&walk)) {
      wl_excerpt_step(&walk);
      continue;
    }
    const Bytes window = message.subspan(walk.at, wl_move_window(&walk));
    std::ranges::copy(window, std::begin(walk.window));
  }
  const Bytes kept = Bytes{walk.excerpt.bytes}.first(walk.excerpt.length);
  return {.socket = 1,
          .peer = "10.0.0.1:1",
          .protocol = protocol,
          .is_request = is_request,
          .bytes = {kept.begin(), kept.end()},
          .is_cut = walk.excerpt.is_cut != 0 || walk.step != WL_STEP_DONE};
}

}  // namespace whylag::test
