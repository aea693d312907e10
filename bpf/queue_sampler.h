// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// While a librdkafka consumer's hooks are suspended, the head of its queue says how far it has got. That is read when
// the handler blocks, is woken or is sampled, and so costs nothing for each record.
#pragma once

#include "emission.h"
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

static __always_inline bool find_head(struct queue_sampler* sampler) {
  struct wl_client client = {sampler->handle, bpf_get_current_pid_tgid() >> 32};
  const __u64* head = sampler->head ? &sampler->head : bpf_map_lookup_elem(&queue_heads, &client);
  client.handle = 0;
  const struct operation_layout* layout = bpf_map_lookup_elem(&queue_heads, &client);
  if (!head || !layout) return false;
  sampler->head = *head;
  sampler->layout = *layout;
  return true;
}

// The current task shares the handler's memory. An operation begins with its link to the next.
static __noinline void sample_queue(struct queue_sampler* sampler) {
  if (!sampler->layout.message && (!(sampler->head || sampler->handle) || !find_head(sampler))) return;
  struct wl_record* record = (struct wl_record*)sampler->event;
  struct client_message message = {.offset = -1};
  __u64 operation = read_pointer(sampler->head);
  for (int others = 0; operation; others++) {
    if (others > MOST_OTHER_OPERATIONS) return;
    if ((__u32)read_pointer(operation + OPERATION_TYPE_OFFSET) == OPERATION_FETCH) break;
    operation = read_pointer(operation);
  }
  if (operation && bpf_probe_read_user(&message, sizeof(message), (const void*)(operation + sampler->layout.message)))
    return;
  if (operation == sampler->operation &&
      (!operation || (message.offset == record->offset && message.partition == record->partition)))
    return;
  const __u64 partition = operation ? read_pointer(operation + sampler->layout.partition) : 0;
  const bool is_same_partition = partition && partition == sampler->partition &&
                                 message.partition == record->partition && record->topic_length > 0 &&
                                 message.offset > record->offset;
  if (operation && !is_same_partition) {
    // Another thread may be taking the operation and freeing it.
    const __u64 topic = partition + sampler->layout.topic_in_partition;
    if (message.offset < 0 || (__s32)read_pointer(topic + sizeof(__u64)) != message.partition) return;
    message.topic = read_pointer(topic);
    if (!message.topic) return;
  }
  sampler->operation = operation;
  sampler->partition = partition;
  sampler->has_news = true;
  if (is_same_partition) return place_message(&message, record);
  record->offset = -1;
  record->topic_length = 0;
  if (operation) describe_message(&message, record);
}

// In a round of summing, only the last sample is told.
static __always_inline void sample_and_tell(struct task_struct* current, struct thread* thread, __u64 now) {
  if (!is_member(&hooks_suspended, current)) return;
  const bool had_news = thread->sampler.has_news;
  const __s64 offset = ((struct wl_record*)thread->sampler.event)->offset;
  sample_queue(&thread->sampler);
  if (!had_news || offset != ((struct wl_record*)thread->sampler.event)->offset) thread->sampler.sampled_at = now;
  if (!thread->sums.round_ends_at) tell_of_queue_sample(thread, now, now);
}
