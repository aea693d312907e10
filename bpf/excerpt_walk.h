// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// A walk over the start of a request or a reply, which keeps some of its bytes. Only those leave the kernel.
// Plain C with no helpers: the unit tests compile it too.
#pragma once

#include "kafka_framing.h"
#include "whylag/kernel_events.h"

enum { WL_WINDOW_BYTES = 256, WL_LOOK_AHEAD = 64, WL_MOST_EXCERPT_STEPS = 1536, WL_LONGEST_VERB = 24 };

enum wl_excerpt_step {
  WL_STEP_DONE,
  WL_STEP_COPY,
  WL_STEP_WORD,
  WL_STEP_HTTP_METHOD,
  WL_STEP_HTTP_PATH,
  WL_STEP_HTTP_HEADERS,
  WL_STEP_HTTP_HOST,
  WL_STEP_HTTP_STATUS,
  WL_STEP_REDIS_COMMAND,
  WL_STEP_REDIS_REPLY,
  WL_STEP_SQL,
  WL_STEP_SQL_COMMENT,
  WL_STEP_SQL_LINE_COMMENT,
  WL_STEP_SQL_TEXT,
  WL_STEP_POSTGRES_MESSAGE,
  WL_STEP_POSTGRES_PORTAL,
  WL_STEP_POSTGRES_NAME,
  WL_STEP_POSTGRES_REPLY,
  WL_STEP_POSTGRES_ERROR,
  WL_STEP_MYSQL_COMMAND,
  WL_STEP_MYSQL_REPLY,
  WL_STEP_MONGODB_COMMAND,
  WL_STEP_MONGODB_COLLECTION,
  WL_STEP_MONGODB_REPLY,
  WL_STEP_MONGODB_ERROR,
  WL_STEP_TLS_HELLO,
  WL_STEP_TLS_CIPHERS,
  WL_STEP_TLS_COMPRESSION,
  WL_STEP_TLS_EXTENSION,
  WL_STEP_HPACK_FIELD,
  WL_STEP_HPACK_NAME,
  WL_STEP_HPACK_VALUE,
};

// It lives in a map, where the verifier does not track its values from one turn of a loop to the next.
struct wl_excerpt_walk {
  __u32 length;
  __u32 at;
  __u32 end;  // of what is being copied
  __u32 next_message;
  __u32 name_hash;
  __u8 step;
  __u8 step_after;  // the copying
  __u8 message_type;
  bool wants_text;  // a path, a statement or a collection
  bool wants_host;
  bool wants_value;
  __u32 window_at;
  __u32 window_end;
  __u8 window[WL_WINDOW_BYTES];
  struct wl_excerpt excerpt;
};

WL_INLINE void wl_begin_walk(struct wl_excerpt_walk* walk, enum wl_excerpt_step step, __u32 length) {
  walk->at = walk->next_message = walk->window_at = walk->window_end = 0;
  walk->length = walk->end = length;
  walk->step = step;
  walk->step_after = WL_STEP_DONE;
  walk->excerpt.length = 0;
  walk->excerpt.is_cut = false;
}

WL_INLINE bool wl_needs_window(const struct wl_excerpt_walk* walk) {
  return walk->at + WL_LOOK_AHEAD > walk->window_end && walk->window_end < walk->length && walk->at < walk->length;
}

// The caller then fills it with this many bytes from `at` on. A look ahead from the last must not wrap around.
WL_INLINE __u32 wl_move_window(struct wl_excerpt_walk* walk) {
  const __u32 left = walk->length - walk->at;
  const __u32 bytes = left < WL_WINDOW_BYTES - WL_LOOK_AHEAD ? left : WL_WINDOW_BYTES - WL_LOOK_AHEAD;
  __builtin_memset(walk->window, 0, sizeof(walk->window));
  walk->window_at = walk->at;
  walk->window_end = walk->at + bytes;
  return bytes;
}

// Up to WL_LOOK_AHEAD bytes ahead. Past the end there are zeros, which the caller leaves in the window.
WL_INLINE __u8 wl_ahead(const struct wl_excerpt_walk* walk, __u32 bytes) {
  return walk->window[(walk->at - walk->window_at + bytes) % WL_WINDOW_BYTES];
}

WL_INLINE __u32 wl_uint16_ahead(const struct wl_excerpt_walk* walk, __u32 bytes) {
  return (__u32)wl_ahead(walk, bytes) << 8 | wl_ahead(walk, bytes + 1);
}

WL_INLINE __u32 wl_uint32_ahead(const struct wl_excerpt_walk* walk, __u32 bytes) {
  return wl_uint16_ahead(walk, bytes) << 16 | wl_uint16_ahead(walk, bytes + 2);
}

WL_INLINE __u32 wl_little_endian_ahead(const struct wl_excerpt_walk* walk, __u32 bytes) {
  return __builtin_bswap32(wl_uint32_ahead(walk, bytes));
}

// The walk ends before a step could run out of room.
WL_INLINE void wl_keep(struct wl_excerpt_walk* walk, __u8 byte) {
  walk->excerpt.bytes[walk->excerpt.length++ % WL_EXCERPT_BYTES] = byte;
}

WL_INLINE void wl_keep_number(struct wl_excerpt_walk* walk, __u32 number) {
  for (int shift = 0; shift < 32; shift += 8) wl_keep(walk, (__u8)(number >> shift));
}

WL_INLINE void wl_keep_and_advance(struct wl_excerpt_walk* walk) {
  wl_keep(walk, wl_ahead(walk, 0));
  ++walk->at;
}

// No further than the end, so that an absurd length cannot wrap around.
WL_INLINE __u32 wl_place_after(const struct wl_excerpt_walk* walk, __u64 bytes) {
  const __u64 place = walk->at + bytes;
  return place <= walk->length ? (__u32)place : walk->length + 1;
}

WL_INLINE void wl_go(struct wl_excerpt_walk* walk, __u64 bytes, enum wl_excerpt_step step) {
  walk->at = wl_place_after(walk, bytes);
  walk->step = step;
}

WL_INLINE void wl_copy(struct wl_excerpt_walk* walk, __u32 skipped, __u32 bytes, enum wl_excerpt_step step_after) {
  wl_go(walk, skipped, bytes > 0 ? WL_STEP_COPY : step_after);
  walk->end = wl_place_after(walk, bytes);
  walk->step_after = step_after;
}

// These are not the protocol's bytes after all.
WL_INLINE void wl_discard(struct wl_excerpt_walk* walk) {
  walk->excerpt.length = 0;
  walk->step = WL_STEP_DONE;
}

WL_INLINE bool wl_is_letter(__u8 byte) { return (__u8)((byte | 0x20) - 'a') < 26; }

WL_INLINE void wl_copy_step(struct wl_excerpt_walk* walk) {
  wl_keep_and_advance(walk);
  if (walk->at >= walk->end) walk->step = walk->step_after;
}

// Keeps letters, and then a NUL unless the bytes end before their message does.
WL_INLINE void wl_word_step(struct wl_excerpt_walk* walk) {
  if (wl_is_letter(wl_ahead(walk, 0)) && walk->at < walk->end) {
    wl_keep_and_advance(walk);
    if (walk->at != walk->next_message) return;
  }
  wl_keep(walk, 0);
  walk->at = walk->next_message;
  walk->step = walk->step_after;
}

WL_INLINE void wl_copy_word(struct wl_excerpt_walk* walk, __u32 skipped, enum wl_excerpt_step step_after) {
  wl_go(walk, skipped, WL_STEP_WORD);
  walk->end = wl_place_after(walk, WL_LONGEST_VERB);
  walk->step_after = step_after;
}
