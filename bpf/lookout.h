// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// While a librdkafka consumer's marks are suspended, the head of its queue says how far it has got. That is read when
// the handler blocks, is woken or is sampled, and so costs nothing for each record.
#pragma once

#include "librdkafka.h"

enum { MOST_OTHER_OPERATIONS = 3, OPERATION_TYPE_OFFSET = 16, OPERATION_FETCH = 1 };

// For a handler that has had no record to show its queue. Userspace fills in the heads, and under the handle 0 is
// the process's operation_layout.
struct {
  __uint(type, BPF_MAP_TYPE_LRU_HASH);
  __uint(max_entries, 4096);
  __type(key, struct wl_client);
  __type(value, __u64);
} queue_heads SEC(".maps") __weak;

static __always_inline bool find_head(struct lookout* lookout) {
  struct wl_client client = {lookout->handle, bpf_get_current_pid_tgid() >> 32};
  const __u64* head = lookout->head ? &lookout->head : bpf_map_lookup_elem(&queue_heads, &client);
  client.handle = 0;
  const struct operation_layout* layout = bpf_map_lookup_elem(&queue_heads, &client);
  if (!head || !layout) return false;
  lookout->head = *head;
  lookout->layout = *layout;
  return true;
}

// The current task shares the handler's memory. An operation begins with its link to the next.
static __noinline void look_out(struct lookout* lookout) {
  if (!lookout->layout.message && (!(lookout->head || lookout->handle) || !find_head(lookout))) return;
  struct wl_record* record = (struct wl_record*)lookout->event;
  struct client_message message = {.offset = -1};
  __u64 operation = read_pointer(lookout->head);
  for (int others = 0; operation; others++) {
    if (others > MOST_OTHER_OPERATIONS) return;
    if ((__u32)read_pointer(operation + OPERATION_TYPE_OFFSET) == OPERATION_FETCH) break;
    operation = read_pointer(operation);
  }
  if (operation && bpf_probe_read_user(&message, sizeof(message), (const void*)(operation + lookout->layout.message)))
    return;
  if (operation == lookout->operation &&
      (!operation || (message.offset == record->offset && message.partition == record->partition)))
    return;
  if (operation) {
    // Another thread may be taking the operation and freeing it.
    const __u64 topic = read_pointer(operation + lookout->layout.partition) + lookout->layout.topic_in_partition;
    if (message.offset < 0 || (__s32)read_pointer(topic + sizeof(__u64)) != message.partition) return;
    message.topic = read_pointer(topic);
    if (!message.topic) return;
  }
  lookout->operation = operation;
  lookout->has_news = true;
  record->offset = -1;
  record->topic_length = 0;
  if (operation) describe_message(&message, record);
}

static __always_inline void tell_of_glimpse(struct thread* thread, __u64 now) {
  struct lookout* lookout = &thread->lookout;
  struct wl_record* record = (struct wl_record*)lookout->event;
  if (!lookout->has_news) return;
  lookout->has_news = false;
  record->mark.header.type = WL_EVENT_GLIMPSE;
  record->mark.header.time = now;
  record->mark.call = (struct wl_call){.handle = lookout->handle, .queue = lookout->head};
  emit(thread, &record->mark.header,
       __builtin_offsetof(struct wl_record, text) + at_most(record->topic_length, WL_TOPIC_BYTES));
}

static __always_inline void glimpse(struct task_struct* current, struct thread* thread, __u64 now) {
  if (!is_member(&unmarked, current)) return;
  look_out(&thread->lookout);
  tell_of_glimpse(thread, now);
}
