// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// Where the Go hooks and the JVM agent build their events.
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

struct hook_state {
  struct wl_record record;
  struct franz_place place;
  struct record_budget budget;
};

struct {
  __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
  __uint(map_flags, BPF_F_NO_PREALLOC);
  __type(key, int);
  __type(value, struct hook_state);
} hook_states SEC(".maps") __weak;

// Null outside the scope. The event has no text yet.
static __always_inline struct hook_state* begin_hook_event(struct task_struct* task, enum wl_event_type type,
                                                           __u64 handle) {
  if (!is_member(&watched, task) && !in_scope(task)) return 0;
  watch(task);
  struct hook_state* state = bpf_task_storage_get(&hook_states, task, 0, BPF_LOCAL_STORAGE_GET_F_CREATE);
  if (!state) {
    count_loss();
    return 0;
  }
  state->record.event.header.type = type;
  state->record.event.header.time = bpf_ktime_get_ns();
  state->record.event.call.handle = handle;
  state->record.count = 1;
  state->record.topic_length = 0;
  state->record.headers_length = 0;
  return state;
}

static __always_inline void emit_moment(struct wl_record* record, enum wl_moment moment) {
  struct task_struct* task = bpf_get_current_task_btf();
  struct thread* thread = watched_thread(task);
  if (!thread) return;
  record->event.hook = moment;
  const __u64 text = at_most(record->topic_length + record->headers_length, sizeof(record->text));
  emit(thread, &record->event.header, __builtin_offsetof(struct wl_record, text) + text);
}
