// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// What the headers of a partition's fetched batches say, with no byte of any record. Plain C, for both sides.
#pragma once

#include <linux/types.h>

enum { WL_BATCH_HEADER_BYTES = 61 };

struct wl_records {
  __s64 first_offset;
  __s64 next_offset;  // 0 if no batch was whole
  __s64 first_timestamp;
  __s64 last_timestamp;
  __u64 count;
};

static inline __attribute__((always_inline)) __u32 wl_field32(const __u8* bytes) {
  return (__u32)bytes[0] << 24 | (__u32)bytes[1] << 16 | (__u32)bytes[2] << 8 | bytes[3];
}

static inline __attribute__((always_inline)) __u64 wl_field64(const __u8* bytes) {
  return (__u64)wl_field32(bytes) << 32 | wl_field32(bytes + 4);
}

// `left` is what remains of the records, this header included. Returns the batch's size, or `left` if it is cut off or
// in a format from before Kafka 0.11.
static inline __attribute__((always_inline)) __u32 wl_add_batch(struct wl_records* records, const __u8* header,
                                                                __u32 left) {
  enum { LENGTH = 8, MAGIC = 16, ATTRIBUTES = 22, LAST_DELTA = 23, FIRST_TIME = 27, LAST_TIME = 35, COUNT = 57 };
  enum { LOG_APPEND_TIME = 0x08, CONTROL = 0x20 };
  const __u64 size = (__u64)wl_field32(header + LENGTH) + LENGTH + 4;
  if (size > left || size < WL_BATCH_HEADER_BYTES || header[MAGIC] != 2) return left;
  records->next_offset = (__s64)(wl_field64(header) + wl_field32(header + LAST_DELTA) + 1);
  if (header[ATTRIBUTES] & CONTROL) return (__u32)size;
  records->last_timestamp = (__s64)wl_field64(header + LAST_TIME);
  if (records->count == 0) {
    records->first_offset = (__s64)wl_field64(header);
    records->first_timestamp =
        header[ATTRIBUTES] & LOG_APPEND_TIME ? records->last_timestamp : (__s64)wl_field64(header + FIRST_TIME);
  }
  records->count += wl_field32(header + COUNT);
  return (__u32)size;
}
