// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// The excerpt of a block of HTTP/2 headers is that block with most of its values emptied. HPACK numbers its table's
// entries by their order alone, so the rest can still be followed.
#pragma once

#include "excerpt_walk.h"

enum { WL_HPACK_PATH = 4, WL_HPACK_SCHEME = 6, WL_HPACK_STATUS = 8, WL_HPACK_LAST_STATUS = 14 };
enum { WL_LONGEST_HEADER_NAME = 40, WL_LONGEST_HEADER_VALUE = 200 };

struct wl_hpack_integer {
  __u32 value;
  __u32 bytes;
};

// One that takes over 3 bytes is as long as anything that is walked.
WL_INLINE struct wl_hpack_integer wl_hpack_integer_ahead(const struct wl_excerpt_walk* walk, __u8 mask) {
  const __u32 first = wl_ahead(walk, 0) & mask;
  const __u32 second = wl_ahead(walk, 1);
  const __u32 third = wl_ahead(walk, 2);
  struct wl_hpack_integer found = {first, 1};
  if (first < mask) return found;
  found.bytes = second < 0x80 ? 2 : third < 0x80 ? 3 : walk->length + 1;
  found.value = first + (second & 0x7f) + (second < 0x80 ? 0 : third << 7);
  return found;
}

WL_INLINE void wl_hpack_field_step(struct wl_excerpt_walk* walk) {
  const __u8 byte = wl_ahead(walk, 0);
  const bool has_no_value = byte >= 0x80 || (byte & 0xe0) == 0x20;
  const __u8 mask = byte >= 0x80 ? 0x7f : byte >= 0x40 ? 0x3f : byte >= 0x20 ? 0x1f : 0x0f;
  const struct wl_hpack_integer name = wl_hpack_integer_ahead(walk, mask);
  walk->wants_value = name.value < WL_HPACK_PATH || (name.value < WL_HPACK_SCHEME && walk->wants_text) ||
                      (name.value >= WL_HPACK_STATUS && name.value <= WL_HPACK_LAST_STATUS);
  const enum wl_excerpt_step literal = name.value == 0 ? WL_STEP_HPACK_NAME : WL_STEP_HPACK_VALUE;
  wl_copy(walk, 0, name.bytes > 3 ? 3 : name.bytes,
          name.bytes > 3 ? WL_STEP_DONE
          : has_no_value ? WL_STEP_HPACK_FIELD
                         : literal);
  walk->excerpt.is_cut |= name.bytes > 3;
}

WL_INLINE void wl_hpack_string(struct wl_excerpt_walk* walk, __u32 longest, enum wl_excerpt_step step_after) {
  const struct wl_hpack_integer length = wl_hpack_integer_ahead(walk, 0x7f);
  if (length.value <= longest && length.bytes <= 3) {
    wl_copy(walk, 0, length.bytes + length.value, step_after);
  } else {
    wl_keep(walk, 0);
    wl_go(walk, (__u64)length.bytes + length.value, step_after);
  }
}

// gRPC's C library spells out even the names that the static table has.
WL_INLINE void wl_hpack_name_step(struct wl_excerpt_walk* walk) {
  const __u32 start = wl_uint32_ahead(walk, 0);
  walk->wants_value = start == 0x0a3a6175 || start == 0x073a6d65 ||
                      start == 0x073a7374 ||                      // :authority, :method, :status
                      (start == 0x053a7061 && walk->wants_text);  // :path
  wl_hpack_string(walk, WL_LONGEST_HEADER_NAME, WL_STEP_HPACK_VALUE);
}

// Only the table knows which name is grpc-status, whose values take two bytes at most.
WL_INLINE void wl_hpack_value_step(struct wl_excerpt_walk* walk) {
  const __u32 longest_other = walk->excerpt.is_request ? 0 : 2;
  wl_hpack_string(walk, walk->wants_value ? (__u32)WL_LONGEST_HEADER_VALUE : longest_other, WL_STEP_HPACK_FIELD);
}
