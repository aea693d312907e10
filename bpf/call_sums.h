// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// A thread that makes more calls than its budget pays for has them summed, in rounds. A round begins with the reply to
// a call that was told in full. It ends after 2 ms, or as soon as anything else of the thread's is told, such as a
// long wait. A call that is open then is told as if it had been all along, so a stall keeps its start and its name.
#pragma once

#include "budget.h"

// A wait of a millisecond may be a record's whole cause, and a few quick calls in a row are not yet a flood.
enum { ROUND_NS = 2000000, LONGEST_SUMMED_NS = 1000000, FEWEST_CALLS_IN_A_ROW = 8 };

// SUMMED_SOCKETS if it has none.
static __always_inline __u32 place_of_sum(const struct call_sums* sums, __u64 socket) {
  __u32 place = 0;
  while (place < SUMMED_SOCKETS && sums->sockets[place].socket != socket) ++place;
  return place;
}

// These three return whether they have dealt with it. After the first, the caller fills in the request's head.
static __always_inline bool sum_request(struct call_sums* sums, __u64 socket) {
  const __u32 place = place_of_sum(sums, socket);
  if (place >= SUMMED_SOCKETS || sums->sockets[place].calls_in_a_row < FEWEST_CALLS_IN_A_ROW) return false;
  const __u64 now = bpf_ktime_get_ns();
  if (sums->is_call_open || now >= sums->round_ends_at) return false;
  sums->current = place;
  sums->request.sent_at = now;
  sums->is_call_open = true;
  ++sums->sockets[place].untold;
  return true;
}

static __always_inline bool sum_reply(struct call_sums* sums, __u64 socket) {
  struct socket_sum* sum = current_sum(sums);
  if (sum->socket != socket) return false;
  const __u64 now = bpf_ktime_get_ns();
  if (!sums->is_call_open) return now < sums->round_ends_at;
  if (now - sums->request.sent_at >= LONGEST_SUMMED_NS) return false;
  sums->is_call_open = false;
  sums->answered_at = now;
  sum->in_calls += now - sums->request.sent_at;
  ++sum->count;
  return true;
}

static __always_inline bool is_part_of_round(struct call_sums* sums, const struct wl_wait* wait) {
  return wait->activity == WL_ACTIVITY_RUNNABLE ||
         (sums->is_call_open &&
          (wait->activity == WL_ACTIVITY_MULTIPLEX || wait->target.inode == current_sum(sums)->socket));
}

static __always_inline bool sum_wait(struct call_sums* sums, const struct wl_wait* wait, __u64 now) {
  struct socket_sum* sum = current_sum(sums);
  if (now - wait->blocked >= LONGEST_SUMMED_NS || now >= sums->round_ends_at + LONGEST_SUMMED_NS ||
      !is_part_of_round(sums, wait) || (!sums->is_call_open && sum->count == 0))
    return false;
  const __u64 woken = wait->woken == 0 ? now : wait->woken < wait->blocked ? wait->blocked : wait->woken;
  sum->blocked += woken - wait->blocked;
  sum->runnable += now > woken ? now - woken : 0;
  return true;
}

// The thread has just told of the reply to a call, which another thread may have made.
static __always_inline void note_told_reply(struct call_sums* sums, __u64 socket, __u64 now) {
  __u32 place = place_of_sum(sums, socket);
  if (place >= SUMMED_SOCKETS) {
    place = (sums->current + 1) % SUMMED_SOCKETS;
    sums->sockets[place] = (struct socket_sum){.socket = socket};
  }
  sums->current = place;
  struct socket_sum* sum = current_sum(sums);
  sum->calls_in_a_row = sums->told_call_on == socket ? sum->calls_in_a_row + 1 : 0;
  sums->told_call_on = 0;
  const __u64 credit = RECORDS_ON_CREDIT * settings.record_interval;
  if (try_to_spend(&sums->paid_at, now, settings.record_interval, credit)) return;
  // Its debt has a limit, so that it is told in full again soon after it has slowed down.
  if (sums->paid_at > now + credit + 4ULL * ROUND_NS) sums->paid_at = now + credit + 4ULL * ROUND_NS;
  if (sum->calls_in_a_row < FEWEST_CALLS_IN_A_ROW) return;
  sums->answered_at = now;
  sums->read_descriptor = ~0ULL;
  sums->round_ends_at = now + ROUND_NS;
}
