// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// Follows the frames of an HTTP/2 client's connection, to tell on which streams its requests and replies go. Plain C
// with no helpers: the unit tests compile it too.
#pragma once

#include "kafka_framing.h"
#include "whylag/kernel_events.h"

enum { WL_HTTP2_HEADER_BYTES = 9, WL_HTTP2_PREFACE_BYTES = 24, WL_GRPC_PREFIX_BYTES = 5 };
enum { WL_HTTP2_DATA, WL_HTTP2_HEADERS, WL_HTTP2_RESET = 3, WL_HTTP2_PUSH_PROMISE = 5, WL_HTTP2_LAST_TYPE = 0x10 };
enum { WL_HTTP2_END_STREAM = 1, WL_HTTP2_END_HEADERS = 4, WL_HTTP2_PADDED = 8, WL_HTTP2_PRIORITY = 0x20 };

// One direction of a connection.
struct wl_http2_flow {
  __u32 body_left;
  __u32 stream;         // of the frame, as a wl_streams has it. 0 if it is no part of a call
  __u32 header_blocks;  // and times that the frames were lost, in which there may have been more
  __u8 header_bytes;
  __u8 header[16];
  struct wl_streams told;  // of the present transfer
};

struct wl_http2_connection {
  struct wl_http2_flow sent;
  struct wl_http2_flow received;
  __u32 highest_stream;
};

WL_INLINE __u32 wl_http2_body_bytes(const __u8* header) { return (__u32)wl_int32(header) >> 8; }

// gRPC's headers are compressed, but its DATA frames hold a message behind a flag and its length.
WL_INLINE bool wl_is_grpc_data(const __u8* header, const __u8* body) {
  return header[3] == WL_HTTP2_DATA && body[0] <= 1 &&
         (__u32)wl_int32(body + 1) + WL_GRPC_PREFIX_BYTES == wl_http2_body_bytes(header);
}

WL_INLINE void wl_lose_frames(struct wl_http2_flow* flow) {
  flow->body_left = 0;
  flow->header_bytes = 0;
  flow->told.is_partial = true;
  ++flow->header_blocks;
}

// A stream ends only with the last byte of its frame.
WL_INLINE void wl_tell_of_frame(struct wl_http2_flow* flow) {
  struct wl_streams* told = &flow->told;
  const __u32 stream = flow->body_left == 0 ? flow->stream : flow->stream & ~WL_STREAM_ENDED;
  const __u32 count = told->count;
  if (stream == 0) return;
  if (count > 0 && told->numbers[(count - 1) % WL_MOST_STREAMS] == (stream & ~WL_STREAM_ENDED)) {
    told->numbers[(count - 1) % WL_MOST_STREAMS] = stream;
  } else if (count < WL_MOST_STREAMS) {
    told->numbers[told->count++ % WL_MOST_STREAMS] = stream;
  } else {
    told->is_partial = true;
  }
}

WL_INLINE void wl_skip_frame_body(struct wl_http2_flow* flow, __u32 bytes) {
  flow->body_left -= bytes;
  wl_tell_of_frame(flow);
}

// A reply's headers may come long before its body, so they are news only if they end it.
WL_INLINE __u32 wl_stream_of_frame(const __u8* header, bool is_send) {
  const __u32 number = (__u32)wl_int32(header + 5);
  const bool ends_reply = !is_send && header[3] <= WL_HTTP2_HEADERS && (header[4] & WL_HTTP2_END_STREAM);
  if (ends_reply || header[3] == WL_HTTP2_RESET) return number | WL_STREAM_ENDED;
  return header[3] == WL_HTTP2_DATA || (is_send && header[3] == WL_HTTP2_HEADERS) ? number : 0;
}

// False if the bytes so far are no frame's header.
WL_INLINE bool wl_frame_header_byte(struct wl_http2_connection* connection, struct wl_http2_flow* flow, __u8 byte,
                                    bool is_send) {
  flow->header[flow->header_bytes++ % sizeof(flow->header)] = byte;
  if (flow->header_bytes < WL_HTTP2_HEADER_BYTES) return true;
  flow->header_bytes = 0;
  const __u8* header = flow->header;
  if (is_send && wl_int32(header) == 0x50524920) {  // "PRI "
    flow->body_left = WL_HTTP2_PREFACE_BYTES - WL_HTTP2_HEADER_BYTES;
    flow->stream = 0;
    return true;
  }
  const __u32 number = (__u32)wl_int32(header + 5);
  if (is_send && header[3] <= WL_HTTP2_HEADERS && number > connection->highest_stream && number < WL_STREAM_ENDED)
    connection->highest_stream = number;
  const bool is_of_call = header[3] <= WL_HTTP2_HEADERS || header[3] == WL_HTTP2_RESET;
  flow->body_left = wl_http2_body_bytes(header);
  // Other frames are small, and a mistaken length would hide the frames behind it.
  const bool fits = is_of_call ? number % 2 == 1 : flow->body_left <= 1 << 14;
  if (!fits || header[3] > WL_HTTP2_LAST_TYPE || number > connection->highest_stream) return false;
  flow->stream = wl_stream_of_frame(header, is_send);
  flow->header_blocks += header[3] == WL_HTTP2_HEADERS || header[3] == WL_HTTP2_PUSH_PROMISE;
  wl_tell_of_frame(flow);
  return true;
}
