// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// How a thread's event gets to userspace, after all that the thread has held back.
#pragma once

#include "state.h"

static __always_inline void put_in_ring(struct thread* thread, struct wl_header* event, __u64 size) {
  thread->last_read_of_tls = 0;
  event->pid = thread->pid;
  event->tid = thread->tid;
  event->role = thread->role;
  event->after_loss = thread->lost_event;
  thread->lost_event = bpf_ringbuf_output(&timing_ring, event, size, wakeup_flag(&timing_ring)) != 0;
  if (!thread->lost_event) return;
  count_loss();
  ring_full_until = event->time;
  if (!ring_full_from) ring_full_from = event->time;
}

static __always_inline struct wl_header late_header(enum wl_event_type type, __u64 moment, __u64 now) {
  return (struct wl_header){.time = now, .type = type, .late_us = moment < now ? (now - moment) / 1000 : 0};
}

static __always_inline void tell_of_queue_sample(struct thread* thread, __u64 moment, __u64 now) {
  struct queue_sampler* sampler = &thread->sampler;
  struct wl_record* record = (struct wl_record*)sampler->event;
  if (!sampler->has_news) return;
  sampler->has_news = false;
  record->event.header = late_header(WL_EVENT_QUEUE_SAMPLE, moment, now);
  record->event.call = (struct wl_call){.handle = sampler->handle, .queue = sampler->head};
  put_in_ring(thread, &record->event.header,
              __builtin_offsetof(struct wl_record, text) + at_most(record->topic_length, WL_TOPIC_BYTES));
}

static __always_inline struct socket_sum* current_sum(struct call_sums* sums) {
  return &sums->sockets[sums->current % SUMMED_SOCKETS];
}

// Tells what a round of summing has held back. It is global so that the verifier goes through it once for each program.
__noinline __weak int end_round(struct thread* thread, __u64 now) {
  if (!thread || !__sync_lock_test_and_set(&thread->sums.round_ends_at, 0)) return 0;
  struct call_sums* sums = &thread->sums;
  __u64 moment = sums->answered_at;
  for (int i = 0; i < SUMMED_SOCKETS; ++i) moment -= sums->sockets[i].blocked + sums->sockets[i].runnable;
  for (int i = 0; i < SUMMED_SOCKETS; ++i) {
    struct socket_sum* sum = &sums->sockets[i];
    moment += sum->blocked + sum->runnable;
    sums->event = (struct wl_calls_summed){late_header(WL_EVENT_CALLS_SUMMED, moment, now),
                                           sum->socket,
                                           sum->count,
                                           sum->in_calls,
                                           sum->blocked,
                                           sum->runnable};
    if (sum->count > 0) put_in_ring(thread, &sums->event.header, sizeof(sums->event));
    sums->paid_at += sum->count * settings.record_interval;
    sum->count = sum->in_calls = sum->blocked = sum->runnable = 0;
  }
  if (sums->is_call_open) {
    sums->is_call_open = false;
    sums->told_call_on = current_sum(sums)->socket;
    sums->event = (struct wl_calls_summed){.header = late_header(WL_EVENT_CALLS_SUMMED, sums->request.sent_at, now),
                                           .socket = sums->told_call_on};
    put_in_ring(thread, &sums->event.header, sizeof(sums->event));
  } else {
    sums->request.sent_at = 0;
  }
  tell_of_queue_sample(thread, thread->sampler.sampled_at, now);
  return 0;
}

static __always_inline __u64 throttle_clock(struct cfs_rq* queue) {
  if (bpf_core_field_exists(queue->throttled_clock_self_time)) return BPF_CORE_READ(queue, throttled_clock_self_time);
  if (bpf_core_field_exists(queue->throttled_clock_pelt_time)) return BPF_CORE_READ(queue, throttled_clock_pelt_time);
  return 0;
}

static __always_inline void fill_wait(struct wl_wait* wait, const struct thread* thread, __u64 now) {
  wait->header.type = WL_EVENT_WAIT;
  wait->header.time = now;
  wait->throttled = throttle_clock((struct cfs_rq*)thread->run_queue) - thread->throttle_clock;
}

static __always_inline void emit_wait(struct thread* thread, __u64 now) {
  if (thread->sums.round_ends_at) end_round(thread, now);
  struct wl_wait* wait = &thread->wait;
  fill_wait(wait, thread, now);
  wait->header.late_us = 0;
  put_in_ring(thread, &wait->header, SIZE_WITH_TARGET(wait));
}

static __always_inline void forget_wait(struct thread* thread) {
  struct wl_wait* wait = &thread->wait;
  if (wait->activity != WL_ACTIVITY_RUNNABLE) thread->last_waker = wait->waker;
  // These are cleared here and not when a wait begins, because a wake-up can overtake the switch.
  wait->blocked = 0;
  wait->woken = 0;
  wait->waker = 0;
}

// Some kernels do not show every switch to a thread. Its wait then ends with the first sign that it runs.
__noinline __weak int end_unseen_wait(struct thread* thread, __u64 now) {
  if (!thread) return 0;
  emit_wait(thread, now);
  forget_wait(thread);
  return 0;
}

// Of a thread that is running. The caller has set the header's type and time.
static __always_inline void emit(struct thread* thread, struct wl_header* event, __u64 size) {
  if (thread->wait.blocked) end_unseen_wait(thread, event->time);
  if (thread->sums.round_ends_at) end_round(thread, event->time);
  event->late_us = 0;
  put_in_ring(thread, event, size);
}
