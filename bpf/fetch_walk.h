// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// Follows a Fetch response's lengths, to find its records. Plain C with no helpers: the unit tests compile it too.
#pragma once

#include "kafka_framing.h"
#include "whylag/record_summary.h"

enum {
  WL_OLDEST_WALKED_FETCH = 4,
  WL_FIRST_FLEXIBLE_FETCH = 12,
  WL_FIRST_FETCH_BY_ID = 13,
  WL_NEWEST_WALKED_FETCH = 18
};

enum wl_fetch_field {
  WL_FIELD_TAG_COUNT,
  WL_FIELD_TAG,
  WL_FIELD_TAG_SIZE,
  WL_FIELD_TOPICS,
  WL_FIELD_TOPIC_NAME,
  WL_FIELD_PARTITIONS,
  WL_FIELD_ABORTED,
  WL_FIELD_RECORDS,
  WL_FIELD_END,
};

// What comes next is `records_left` bytes of records, then `plain_left` bytes that hold no length, then `field`.
struct wl_fetch_walk {
  __u32 records_left;
  __u32 plain_left;
  __u32 topics_left;
  __u32 partitions_left;
  __u32 tags_left;
  __u32 value;
  __u8 value_bytes;
  __u8 field;
  __u8 after_tags;  // the field whose elements the tags belong to, or WL_FIELD_END for the response's header
  __u8 version;
};

WL_INLINE void wl_begin_topic(struct wl_fetch_walk* walk) {
  const bool has_id = walk->version >= WL_FIRST_FETCH_BY_ID;
  walk->field = WL_FIELD_END;
  if (walk->topics_left == 0) return;
  walk->topics_left--;
  walk->plain_left += has_id ? 16 : 0;
  walk->field = has_id ? WL_FIELD_PARTITIONS : WL_FIELD_TOPIC_NAME;
}

WL_INLINE void wl_begin_partition(struct wl_fetch_walk* walk) {
  if (walk->partitions_left > 0) {
    walk->partitions_left--;
    walk->plain_left += walk->version >= 5 ? 30 : 22;  // index, error, and two or three offsets
    walk->field = WL_FIELD_ABORTED;
  } else if (walk->version >= WL_FIRST_FLEXIBLE_FETCH) {
    walk->field = WL_FIELD_TAG_COUNT;
    walk->after_tags = WL_FIELD_TOPICS;
  } else {
    wl_begin_topic(walk);
  }
}

WL_INLINE void wl_end_tag(struct wl_fetch_walk* walk) {
  if (walk->tags_left > 0) {
    walk->tags_left--;
    walk->field = WL_FIELD_TAG;
  } else if (walk->after_tags == WL_FIELD_PARTITIONS) {
    wl_begin_partition(walk);
  } else if (walk->after_tags == WL_FIELD_TOPICS) {
    wl_begin_topic(walk);
  } else {
    walk->plain_left += walk->version >= 7 ? 10 : 4;  // throttle, and error and session
    walk->field = WL_FIELD_TOPICS;
  }
}

WL_INLINE void wl_begin_fetch_walk(struct wl_fetch_walk* walk, __u8 version) {
  __builtin_memset(walk, 0, sizeof(*walk));
  walk->version = version;
  walk->after_tags = WL_FIELD_END;
  if (version < WL_FIRST_FLEXIBLE_FETCH) wl_end_tag(walk);
}

// Returns whether the field is whole. Null then reads as 0.
WL_INLINE bool wl_add_to_value(struct wl_fetch_walk* walk, __u8 byte) {
  if (walk->value_bytes == 0) walk->value = 0;
  if (walk->version >= WL_FIRST_FLEXIBLE_FETCH) {
    walk->value |= (__u32)(byte & 0x7f) << (7 * walk->value_bytes++ & 31);
    if (byte & 0x80) return false;
    if (walk->field > WL_FIELD_TAG_SIZE && walk->value > 0) walk->value--;
  } else {
    walk->value = walk->value << 8 | byte;
    if (++walk->value_bytes < (walk->field == WL_FIELD_TOPIC_NAME ? 2 : 4)) return false;
    if ((__s32)walk->value < 0) walk->value = 0;
  }
  walk->value_bytes = 0;
  return true;
}

WL_INLINE void wl_fetch_field_byte(struct wl_fetch_walk* walk, __u8 byte) {
  if (!wl_add_to_value(walk, byte)) return;
  const __u32 value = walk->value;
  const bool is_flexible = walk->version >= WL_FIRST_FLEXIBLE_FETCH;
  switch (walk->field) {
    case WL_FIELD_TAG: walk->field = WL_FIELD_TAG_SIZE; return;
    case WL_FIELD_TOPICS:
      walk->topics_left = value;
      wl_begin_topic(walk);
      return;
    case WL_FIELD_TOPIC_NAME:
      walk->plain_left = value;
      walk->field = WL_FIELD_PARTITIONS;
      return;
    case WL_FIELD_PARTITIONS:
      walk->partitions_left = value;
      wl_begin_partition(walk);
      return;
    case WL_FIELD_ABORTED:
      walk->plain_left = value * (is_flexible ? 17 : 16) + (walk->version >= 11 ? 4 : 0);  // and the preferred replica
      walk->field = WL_FIELD_RECORDS;
      return;
    case WL_FIELD_RECORDS:
      walk->records_left = value;
      walk->field = WL_FIELD_TAG_COUNT;
      walk->after_tags = WL_FIELD_PARTITIONS;
      if (is_flexible) return;
      break;
    case WL_FIELD_TAG_COUNT: walk->tags_left = value; break;
    default: walk->plain_left = value;
  }
  wl_end_tag(walk);
}
