// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#pragma once

#include "state.h"

// By the kernel's PID.
struct {
  __uint(type, BPF_MAP_TYPE_HASH);
  __uint(map_flags, BPF_F_NO_PREALLOC);
  __uint(max_entries, MOST_PROCESSES);
  __type(key, __u32);
  __type(value, struct wl_stack_guide);
} stack_guides SEC(".maps") __weak;

// Of the current thread. It is global, so that the verifier goes through it once for each program.
extern int find_stack_links(struct wl_stack_links* links);

static __always_inline void* reserve_stack(struct thread* thread, __u64 size) {
  void* event = bpf_ringbuf_reserve(&timing_ring, size, 0);
  if (event) return event;
  thread->lost_event = true;
  count_loss();
  return 0;
}

static __always_inline void walk_frame_pointers(void* context, struct thread* thread, enum wl_event_type type,
                                                struct wl_stack* stack) {
  stack->header = (struct wl_header){.time = bpf_ktime_get_ns(),
                                     .pid = thread->pid,
                                     .tid = thread->tid,
                                     .type = type,
                                     .role = thread->role,
                                     .after_loss = thread->lost_event};
  thread->lost_event = false;
  const long bytes = bpf_get_stack(context, stack->frames, sizeof(stack->frames), BPF_F_USER_STACK);
  stack->depth = bytes > 0 ? (__u64)bytes / sizeof(stack->frames[0]) : 0;
}

static __always_inline void emit_stack(void* context, struct thread* thread, enum wl_event_type type) {
  const __u32 key = bpf_get_current_pid_tgid() >> 32;
  if (!bpf_map_lookup_elem(&stack_guides, &key)) {
    struct wl_stack* stack = reserve_stack(thread, sizeof(*stack));
    if (!stack) return;
    walk_frame_pointers(context, thread, type, stack);
    bpf_ringbuf_submit(stack, BPF_RB_NO_WAKEUP);
    return;
  }
  struct wl_guided_stack* stack = reserve_stack(thread, sizeof(*stack));
  if (!stack) return;
  walk_frame_pointers(context, thread, type, &stack->native);
  __builtin_memset(&stack->links, 0, __builtin_offsetof(struct wl_stack_links, words));
  find_stack_links(&stack->links);
  bpf_ringbuf_submit(stack, wakeup_flag(&timing_ring));
}
