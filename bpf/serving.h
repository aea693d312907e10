// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// Tells a broker or a proxy by its accepted sockets: it answers a consumer's request. Only the verdict leaves the
// kernel. Plain C with no helpers: the unit tests compile it too.
#pragma once

#include "kafka_framing.h"

struct wl_serving {
  __u32 stated_length;   // if the last receive was of only four bytes, as a broker reads a request's length
  __s32 correlation_id;  // of the last request
  bool was_asked;
};

// `start` holds the first WL_REQUEST_HEADER_BYTES of a receive of `length` bytes, padded with zeros.
WL_INLINE void wl_note_received(struct wl_serving* serving, const __u8* start, __u32 length) {
  const bool follows_length = serving->stated_length == length;
  serving->stated_length = length == 4 ? (__u32)wl_int32(start) : 0;
  if (!follows_length && (length < WL_REQUEST_HEADER_BYTES || (__u32)wl_int32(start) > length - 4)) return;
  const __u8* header = follows_length ? start : start + 4;
  const __u32 stated = follows_length ? length : (__u32)wl_int32(start);
  const __s16 client_id_length = wl_int16(header + 8);
  if (!wl_is_consumer_routine(wl_int16(header)) || (__u16)wl_int16(header + 2) > WL_HIGHEST_PLAUSIBLE_VERSION) return;
  if (client_id_length <= 0 || (__u32)client_id_length + (WL_REQUEST_HEADER_BYTES - 4) > stated) return;
  serving->correlation_id = wl_int32(header + 4);
  serving->was_asked = true;
}

// Anyone can send a request to any port, so only an answer counts. `start` holds a send's first bytes.
WL_INLINE bool wl_is_answer(const struct wl_serving* serving, const __u8* start, __u32 length) {
  const __u32 stated = (__u32)wl_int32(start);
  return serving->was_asked && length >= WL_RESPONSE_HEADER_BYTES && stated > 4 && stated <= WL_LARGEST_FRAME &&
         wl_int32(start + 4) == serving->correlation_id;
}
