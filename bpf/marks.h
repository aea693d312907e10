// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// Where the Go hooks and the JVM agent build their marks.
#pragma once

#include "budget.h"

// A place in a franz-go Fetches. It lives in the map, where the verifier does not track it through a loop.
struct franz_place {
  __u64 fetches;
  __u64 fetch_count;
  __u64 fetch;
  __u64 topic;
  __u64 partition;
  __u64 record;
};

struct marker {
  struct wl_record record;
  struct franz_place place;
  struct record_budget budget;
};

struct {
  __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
  __uint(map_flags, BPF_F_NO_PREALLOC);
  __type(key, int);
  __type(value, struct marker);
} markers SEC(".maps") __weak;

// Null outside the scope. The mark has no text yet.
static __always_inline struct marker* begin_mark(struct task_struct* task, enum wl_event_type type, __u64 handle) {
  if (!is_member(&watched, task) && !in_scope(task)) return 0;
  watch(task);
  struct marker* marker = bpf_task_storage_get(&markers, task, 0, BPF_LOCAL_STORAGE_GET_F_CREATE);
  if (!marker) {
    count_loss();
    return 0;
  }
  marker->record.mark.header.type = type;
  marker->record.mark.header.time = bpf_ktime_get_ns();
  marker->record.mark.call.handle = handle;
  marker->record.count = 1;
  marker->record.topic_length = 0;
  marker->record.headers_length = 0;
  return marker;
}

static __always_inline void emit_moment(struct wl_record* record, enum wl_moment moment) {
  struct task_struct* task = bpf_get_current_task_btf();
  struct thread* thread = watched_thread(task);
  if (!thread) return;
  record->mark.hook = moment;
  const __u64 text = at_most(record->topic_length + record->headers_length, sizeof(record->text));
  emit(thread, &record->mark.header, __builtin_offsetof(struct wl_record, text) + text);
}
