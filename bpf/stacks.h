// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#pragma once

#include "state.h"

// By frame pointers.
static __always_inline void emit_stack(void* context, struct thread* thread, enum wl_event_type type) {
  struct wl_stack* stack = bpf_ringbuf_reserve(&timing_ring, sizeof(*stack), 0);
  if (!stack) {
    thread->lost_event = true;
    count_loss();
    return;
  }
  stack->header = (struct wl_header){.time = bpf_ktime_get_ns(),
                                     .pid = thread->pid,
                                     .tid = thread->tid,
                                     .type = type,
                                     .role = thread->role,
                                     .after_loss = thread->lost_event};
  thread->lost_event = false;
  const long bytes = bpf_get_stack(context, stack->frames, sizeof(stack->frames), BPF_F_USER_STACK);
  stack->depth = bytes > 0 ? (__u64)bytes / sizeof(stack->frames[0]) : 0;
  bpf_ringbuf_submit(stack, BPF_RB_NO_WAKEUP);
}
