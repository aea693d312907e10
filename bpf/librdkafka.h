// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// Reads librdkafka's messages from a consumer's memory.
#pragma once

#include "state.h"

enum { MOST_TOPIC_NAME_BYTES = 249, LARGEST_OPERATION_PREFIX = 1024 };
enum { TOPIC_NAME_OFFSET = 0x58, TIMESTAMP_CREATE_TIME = 1, TIMESTAMP_LOG_APPEND_TIME = 2 };

// rd_kafka_message_t, and the private fields that follow it in librdkafka 1.5 to 2.16.
struct client_message {
  __s32 error;
  __u64 topic;
  __s32 partition;
  __u64 payload;
  __u64 payload_length;
  __u64 key;
  __u64 key_length;
  __s64 offset;
  __u64 operation;

  __u64 list_link[2];
  __u32 flags;
  __u32 timestamp_type;
  __s64 timestamp;
  __u64 parsed_headers;
  __u32 status;
  __s32 broker;
  __s32 headers_length;
  __u64 headers;
};

struct client_string {
  __s32 length;
  __u64 text;
};

static __always_inline __u64 read_pointer(__u64 address) {
  __u64 pointer = 0;
  bpf_probe_read_user(&pointer, sizeof(pointer), (const void*)address);
  return pointer;
}

// A consumed message lies inside the operation that it points to. A producer's delivery report does not.
static __always_inline bool is_consumed_record(__u64 address, const struct client_message* message) {
  return message->error == 0 && message->offset >= 0 && address - message->operation < LARGEST_OPERATION_PREFIX;
}

static __always_inline __u64 copy_topic_name(const struct client_message* message, struct wl_record* record) {
  struct client_string name = {};
  bpf_probe_read_user(&name, sizeof(name), (const void*)read_pointer(message->topic + TOPIC_NAME_OFFSET));
  if (name.length <= 0 || name.length > MOST_TOPIC_NAME_BYTES) return 0;
  const __u64 length = at_most(name.length, WL_TOPIC_BYTES);
  return bpf_probe_read_user(record->text, length, (const void*)name.text) ? 0 : length;
}

static __always_inline void place_message(const struct client_message* message, struct wl_record* record) {
  const bool has_timestamp =
      message->timestamp_type == TIMESTAMP_CREATE_TIME || message->timestamp_type == TIMESTAMP_LOG_APPEND_TIME;
  record->offset = message->offset;
  record->partition = message->partition;
  record->timestamp = has_timestamp ? message->timestamp : -1;
}

static __always_inline __u64 describe_message(const struct client_message* message, struct wl_record* record) {
  place_message(message, record);
  const __u64 topic_length = at_most(copy_topic_name(message, record), WL_TOPIC_BYTES);
  record->topic_length = topic_length;
  return topic_length;
}
