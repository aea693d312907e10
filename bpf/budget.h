// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// The governor. What whylag does for each record or byte is paid for with time, and may run only so far into debt.
#pragma once

#include "scope.h"

// A rush after a stall stays exact. Hooks that are tried again get less, because they are likely to be too dear still.
enum { RECORDS_ON_CREDIT = 10000, RECORDS_ON_TRIAL = 500, BYTES_ON_CREDIT = 16 << 20, ALWAYS_COPIED_BYTES = 2048 };

// How long it takes to earn a hit of each kind of breakpoint.
extern __u64 emulated_hit_interval, stepped_hit_interval;

// Of the Fetch responses that are being copied, what is yet to come. Userspace forgives it, as some never does.
extern __s64 promised_bytes;

struct record_budget {
  __u64 paid_at;
  __u64 owed_for_hits;
  bool was_spent;
};

// When each process will have paid for the bytes that were copied.
struct {
  __uint(type, BPF_MAP_TYPE_LRU_HASH);
  __uint(max_entries, 4096);
  __type(key, __u32);
  __type(value, __u64);
} byte_budgets SEC(".maps") __weak;

static __always_inline bool try_to_spend(__u64* paid_at, __u64 now, __u64 cost, __u64 credit) {
  const __u64 due = (*paid_at > now ? *paid_at : now) + cost;
  if (due - now > credit) return false;
  *paid_at = due;
  return true;
}

// The next record pays, so polls that come back empty are free: their consumer has time to spare.
static __always_inline void count_hit(struct record_budget* budget, struct pt_regs* regs, bool begins_poll) {
  if (begins_poll) budget->owed_for_hits = 0;
  budget->owed_for_hits += bpf_get_attach_cookie(regs) & WL_STEPPED_SITE ? stepped_hit_interval : emulated_hit_interval;
}

static __always_inline bool affords_record(struct record_budget* budget, __u64 now) {
  if (budget->was_spent) budget->paid_at = now + (RECORDS_ON_CREDIT - RECORDS_ON_TRIAL) * settings.record_interval;
  const __u64 cost =
      budget->owed_for_hits > settings.record_interval ? budget->owed_for_hits : settings.record_interval;
  budget->owed_for_hits = 0;
  budget->was_spent = !try_to_spend(&budget->paid_at, now, cost, RECORDS_ON_CREDIT * settings.record_interval);
  return !budget->was_spent;
}

// It has a breakpoint at each end, and its bytes are walked.
static __always_inline bool affords_tls_call(__u64* paid_at, struct pt_regs* regs) {
  const __u64 entry = bpf_get_attach_cookie(regs) & WL_STEPPED_SITE ? stepped_hit_interval : emulated_hit_interval;
  return try_to_spend(paid_at, bpf_ktime_get_ns(), entry + stepped_hit_interval + settings.record_interval / 3,
                      RECORDS_ON_CREDIT * settings.record_interval);
}

// To name a call costs about a third of the least that a record's hooks do.
static __always_inline bool affords_name(struct thread* thread, __u64 now) {
  return try_to_spend(&thread->names_paid_at, now, settings.record_interval / 3,
                      RECORDS_ON_CREDIT * settings.record_interval);
}

// The hooks do nothing from here on, and userspace takes them out.
static __always_inline void suspend_hooks(struct task_struct* task) {
  if (add_member(&hooks_suspended, task)) announce_process(task, WL_EVENT_HOOKS_SUSPENDED);
}

// Nor is a response copied that would fill the ring.
static __always_inline bool affords_copy(__u64 now, __u64 bytes) {
  if (bytes <= ALWAYS_COPIED_BYTES) return true;
  const __u64 promised = promised_bytes > 0 ? promised_bytes : 0;
  if (bytes + promised + bpf_ringbuf_query(&byte_ring, BPF_RB_AVAIL_DATA) > settings.ring_bytes / 2) return false;
  const __u32 key = bpf_get_current_pid_tgid() >> 32;
  __u64* paid_at = bpf_map_lookup_elem(&byte_budgets, &key);
  if (paid_at)
    return try_to_spend(paid_at, now, bytes * settings.byte_interval, BYTES_ON_CREDIT * settings.byte_interval);
  const __u64 due = now + bytes * settings.byte_interval;
  return bpf_map_update_elem(&byte_budgets, &key, &due, BPF_ANY) == 0;
}
