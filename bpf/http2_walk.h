// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// Walks the bytes of one send or receive on an HTTP/2 connection, from one frame's header to the next.
#pragma once

#include "kafka_capture.h"

enum { MOST_FRAME_STEPS = 2048 };

// The stream is at the start of a HEADERS frame's body.
static __always_inline void note_header_block(struct socket_state* socket, const struct wl_http2_flow* flow,
                                              const struct stream* stream, bool is_send) {
  const __u32 bytes = stream->call_left < flow->body_left ? stream->call_left : flow->body_left;
  const __u8 flags = flow->header[4];
  const __u32 priority_bytes = flags & WL_HTTP2_PRIORITY ? 5 : 0;
  if (socket->header_block_count >= MOST_HEADER_BLOCKS || (flags & WL_HTTP2_PADDED) || bytes < priority_bytes) return;
  socket->header_blocks[socket->header_block_count++ % MOST_HEADER_BLOCKS] = (struct excerpt_source){
      .bytes = {stream->piece, stream->piece_left, stream->next_vector, bytes, 0},
      .skipped = priority_bytes,
      .stream = (__u32)wl_int32(flow->header + 5),
      .sequence = flow->header_blocks,
      .is_request = is_send,
      .is_cut = bytes < flow->body_left || !(flags & WL_HTTP2_END_HEADERS),
      .is_told_if_empty = true,
  };
}

static __always_inline long frame_step(struct socket_state* socket, bool is_send) {
  struct stream* stream = is_send ? &socket->sent : &socket->received;
  struct wl_http2_flow* flow = is_send ? &socket->http2.sent : &socket->http2.received;
  if (stream->call_left == 0) return 1;
  if (stream->piece_left == 0) return !load_next_piece(stream);

  __u64 taken = stream->piece_left < stream->call_left ? stream->piece_left : stream->call_left;
  __u8 start[WL_GRPC_PREFIX_BYTES] = {};
  if (flow->body_left == 0) {
    taken = 1;
    if (bpf_probe_read_user(start, 1, (const void*)stream->piece) ||
        !wl_frame_header_byte(&socket->http2, flow, start[0], is_send))
      return 1;
  } else {
    if (taken > flow->body_left) taken = flow->body_left;
    if (socket->protocol != WL_PROTOCOL_GRPC && taken >= sizeof(start) &&
        !bpf_probe_read_user(start, sizeof(start), (const void*)stream->piece) && wl_is_grpc_data(flow->header, start))
      socket->protocol = WL_PROTOCOL_GRPC;
    if (flow->header[3] == WL_HTTP2_HEADERS && flow->body_left == wl_http2_body_bytes(flow->header))
      note_header_block(socket, flow, stream, is_send);
    wl_skip_frame_body(flow, taken);
  }
  advance(stream, taken);
  return 0;
}

static long sent_frame_step(__u32 step, struct socket_state** socket) { return frame_step(*socket, true); }
static long received_frame_step(__u32 step, struct socket_state** socket) { return frame_step(*socket, false); }

// The stream holds the call's buffers and length. Returns whether they hold more than the connection's upkeep.
static __always_inline bool walk_frames(struct socket_state* socket, bool is_send, bool follows_gap) {
  struct wl_http2_flow* flow = is_send ? &socket->http2.sent : &socket->http2.received;
  flow->told.count = 0;
  flow->told.is_partial = false;
  socket->header_block_count = 0;
  flow->header_blocks += follows_gap;
  if (follows_gap && (flow->body_left != 0 || flow->header_bytes != 0)) wl_lose_frames(flow);
  if (is_send) {
    bpf_loop(MOST_FRAME_STEPS, sent_frame_step, &socket, 0);
  } else {
    bpf_loop(MOST_FRAME_STEPS, received_frame_step, &socket, 0);
  }
  if ((is_send ? socket->sent.call_left : socket->received.call_left) != 0) wl_lose_frames(flow);
  return flow->told.count > 0 || flow->told.is_partial;
}
