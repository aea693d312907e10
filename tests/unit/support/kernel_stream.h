// Walks a connection's bytes as the BPF program does, and gives the chunks that it would copy.
#pragma once

#include <algorithm>
#include <vector>

#include "bpf/kafka_framing.h"
#include "whylag/kafka_facts.h"

namespace whylag::test {

// `call` is what one system call moved.
inline std::vector<Chunk> copied_from(wl_connection& connection, Bytes call, bool is_request) {
  wl_flow& flow = is_request ? connection.requests : connection.responses;
  std::vector<Chunk> chunks;
  while (!call.empty()) {
    const Bytes taken = call.first(flow.body_left == 0 ? 1 : std::min<std::size_t>(flow.body_left, call.size()));
    call = call.subspan(taken.size());
    if (flow.body_left == 0) {
      const auto step = is_request ? wl_request_header_byte(&connection, taken[0], call.size())
                                   : wl_response_header_byte(&connection, taken[0]);
      if (step == WL_HEADER_INVALID) break;
      continue;
    }
    if (flow.copy) {
      chunks.push_back({{},
                        is_request,
                        flow.frame.api_key,
                        flow.frame.api_version,
                        flow.frame.correlation_id,
                        flow.client_id_length,
                        flow.body_length,
                        flow.body_length - flow.body_left,
                        {taken.begin(), taken.end()}});
    }
    flow.body_left -= taken.size();
  }
  return chunks;
}

}  // namespace whylag::test
