// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// The maps and variables that the programs share.
#pragma once

#include "kernel_types.h"
#include "whylag/kernel_events.h"

extern const volatile struct wl_settings settings;
extern __u64 lost_events;
// When the timing ring first and last had no room, since userspace last looked.
extern __u64 ring_full_from, ring_full_until;
extern __u32 window_open;
// The ID of the one that is now at the path that the user named.
extern __u64 scope_cgroup;
// The processes under --pid; those known to be consumers; and of these, those whose hooks have cost too much.
extern struct wl_pid_set in_pid_scope, watched, hooks_suspended;
// Brokers and proxies, which are out of scope whatever the user named.
extern struct wl_pid_set kafka_servers;

enum { MOST_PROCESSES = 16384 };

// Two rings, so that a large fetch cannot crowd out the scheduler. Userspace sets their size.
struct {
  __uint(type, BPF_MAP_TYPE_RINGBUF);
} timing_ring SEC(".maps") __weak;

struct {
  __uint(type, BPF_MAP_TYPE_RINGBUF);
} byte_ring SEC(".maps") __weak;

// To the PID that the probe sees.
struct process_set {
  __uint(type, BPF_MAP_TYPE_HASH);
  __uint(max_entries, MOST_PROCESSES);
  __type(key, __u32);
  __type(value, __u32);
};

// By the kernel's PID: how often a process's TLS hooks have been suspended and resumed. The kernel makes it odd, and
// userspace even.
struct {
  __uint(type, BPF_MAP_TYPE_HASH);
  __uint(map_flags, BPF_F_NO_PREALLOC);
  __uint(max_entries, MOST_PROCESSES);
  __type(key, __u32);
  __type(value, __u32);
} tls_epochs SEC(".maps") __weak;

// Offsets in librdkafka's private structures, which differ between its versions.
struct operation_layout {
  __u16 message;
  __u16 partition;
  __u32 topic_in_partition;
};

// Where a handler's next record lies while its hooks are suspended, and what was last seen there.
struct queue_sampler {
  __u64 handle;
  __u64 head;
  struct operation_layout layout;
  __u64 operation;
  __u64 partition;  // the client's structure for that of `event`
  __u64 sampled_at;
  bool has_news;
  __u64 event[(__builtin_offsetof(struct wl_record, text) + WL_TOPIC_BYTES) / sizeof(__u64) + 1];
};

enum { SUMMED_SOCKETS = 4, DEFERRED_BYTES = 128 };

// The start of a request that its thread could not afford to name. It stays in the kernel, in case the call is slow.
struct deferred_request {
  __u64 sent_at;  // 0 if there is none
  __u32 length;
  bool is_cut;
  __u8 head[DEFERRED_BYTES];
};

struct socket_sum {
  __u64 socket;
  __u32 calls_in_a_row;  // that the thread both made and read the replies of
  __u32 untold;          // since the socket's own state was last brought up to date
  __u32 count;
  __u32 in_calls;
  __u32 blocked;
  __u32 runnable;
};

// bpf/call_sums.h says how these are used.
struct call_sums {
  __u64 paid_at;
  __u64 round_ends_at;  // 0 between rounds
  __u64 answered_at;
  __u64 told_call_on;  // the socket
  __u64 read_descriptor;
  __u32 current;
  bool is_call_open;
  struct deferred_request request;
  struct socket_sum sockets[SUMMED_SOCKETS];
  struct wl_calls_summed event;
};

// Events are built here and not in per-CPU memory, which a preempted program would lose.
struct thread {
  __u32 pid;
  __u32 tid;
  __u32 last_waker;
  bool lost_event;
  bool seen_by_scheduler;
  bool has_told_of_open_calls;
  bool is_frozen;  // by cgroup v1, when its wait began
  __u8 role;
  __u64 last_snapshot;
  __u64 fault_address;
  __u64 run_queue;
  __u64 throttle_clock;
  __u64 read_inode;
  __u64 read_first_page;
  __u64 read_last_page;
  __u64 names_paid_at;
  __u64 last_read_of_tls;  // the socket, if that read is the last that it has told of
  __u64 java_thread;
  __u64 next_java_thread_search;
  struct wl_wait wait;
  struct wl_io io;
  struct wl_link link;
  struct queue_sampler sampler;
  struct call_sums sums;
};

struct {
  __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
  __uint(map_flags, BPF_F_NO_PREALLOC);
  __type(key, int);
  __type(value, struct thread);
} threads SEC(".maps") __weak;

static __always_inline void count_loss(void) { __sync_fetch_and_add(&lost_events, 1); }

static __always_inline __u64* word_of(struct wl_pid_set* set, const struct task_struct* task) {
  return &set->words[(__u32)task->tgid % WL_MOST_PIDS / 64];
}

static __always_inline bool holds_pid(const struct wl_pid_set* set, __u32 kernel_pid) {
  return set->words[kernel_pid % WL_MOST_PIDS / 64] >> (kernel_pid & 63) & 1;
}

static __always_inline bool is_member(const struct wl_pid_set* set, const struct task_struct* task) {
  return holds_pid(set, task->tgid);
}

// Returns whether it is new.
static __always_inline bool add_member(struct wl_pid_set* set, const struct task_struct* task) {
  const __u64 bit = 1ULL << (task->tgid & 63);
  return !(__sync_fetch_and_or(word_of(set, task), bit) & bit);
}

static __always_inline void remove_member(struct wl_pid_set* set, const struct task_struct* task) {
  if (is_member(set, task)) __sync_fetch_and_and(word_of(set, task), ~(1ULL << (task->tgid & 63)));
}

// By a signal, a debugger, or either version of the cgroup freezer.
static __always_inline bool is_stopped(struct task_struct* task, __u32 state) {
  if (state & (TASK_STOPPED_OR_TRACED | TASK_FROZEN)) return true;
  return state != 0 && BPF_CORE_READ_BITFIELD_PROBED(task, frozen);
}

static __always_inline __u32 hook_of(struct pt_regs* regs) { return bpf_get_attach_cookie(regs) & ~WL_STEPPED_SITE; }

// Userspace reads on a timer, so it is woken only when a ring starts to fill.
static __always_inline __u64 wakeup_flag(void* ring) {
  return bpf_ringbuf_query(ring, BPF_RB_AVAIL_DATA) > settings.ring_bytes / 8 ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP;
}

// `start` holds a name's first bytes. The prefix is a literal, so this folds to one comparison.
static __always_inline bool starts_with(__u64 start, const char* prefix) {
  const __u64 length = __builtin_strlen(prefix);
  __u64 expected = 0;
  __builtin_memcpy(&expected, prefix, length);
  return (start & ((1ULL << 8 * length) - 1)) == expected;
}

static __always_inline bool is_java_client_thread(const char* name) {
  __u64 start[2] = {};
  bpf_probe_read_kernel_str(start, sizeof(start), name);
  // "kafka-coordinator-heartbeat-thread" and "consumer_background_thread", as the kernel cuts them.
  return (starts_with(start[0], "kafka-c") && starts_with(start[1], "ordinat")) ||
         (starts_with(start[0], "consume") && starts_with(start[1], "_backgr"));
}

// These wake on timers or after a collection, and would pass for workers that sleep once a handler has met them at a
// lock.
static __always_inline bool is_jvm_housekeeper(const char* name) {
  __u64 start[2] = {};
  bpf_probe_read_kernel_str(start, sizeof(start), name);
  // "Reference Handler", "Monitor Deflation Thread", "Service Thread", "Sweeper thread" and "Common-Cleaner".
  return (starts_with(start[0], "Referen") && starts_with(start[1], "e Handl")) ||
         (starts_with(start[0], "Monitor") && starts_with(start[1], "Deflati")) ||
         (starts_with(start[0], "Service") && starts_with(start[1], "Thread")) ||
         (starts_with(start[0], "Sweeper") && starts_with(start[1], "thread")) ||
         (starts_with(start[0], "Common-") && starts_with(start[1], "leaner"));
}

// By librdkafka's and HotSpot's names for their threads. The collector's run only while the application is stopped.
static __noinline enum wl_role role_named(const char* name) {
  __u64 start = 0;
  bpf_probe_read_kernel_str(&start, sizeof(start), name);
  if (starts_with(start, "rdk:ma")) return WL_ROLE_CLIENT_MAIN;
  if (starts_with(start, "rdk:br")) return WL_ROLE_CLIENT_BROKER;
  if (starts_with(start, "rdk:") || is_java_client_thread(name)) return WL_ROLE_CLIENT_OTHER;
  if (starts_with(start, "VM Thre") || starts_with(start, "GC Thre") || starts_with(start, "ParGC T"))
    return WL_ROLE_COLLECTOR;
  const bool is_runtime = starts_with(start, "C1 Comp") || starts_with(start, "C2 Comp") || starts_with(start, "G1 ") ||
                          starts_with(start, "VM ") || is_jvm_housekeeper(name);
  return is_runtime ? WL_ROLE_RUNTIME : WL_ROLE_APPLICATION;
}

// Clamps in a way that the compiler cannot hide from the verifier.
static __always_inline __u64 at_most(__u64 value, __u64 limit) {
  asm volatile("if %[value] <= %[limit] goto +1; %[value] = %[limit]" : [value] "+r"(value) : [limit] "i"(limit));
  return value;
}

#define SIZE_WITH_TARGET(event) \
  (__builtin_offsetof(typeof(*(event)), target.name) + at_most((event)->target.name_length, 2 * WL_PATH_BYTES))
