// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// One event for each time that a watched thread is off the CPU: block, wake and run, and what it waited on.
#include "arch.h"
#include "call_sums.h"
#include "open_calls.h"
#include "queue_sampler.h"
#include "scope.h"
#include "targets.h"

#include <bpf/bpf_tracing.h>

__u32 snapshot_kind = 0;

enum { FUTEX_WAIT = 0, FUTEX_WAIT_BITSET = 9, FUTEX_COMMAND_MASK = 127, FUTEX_PRIVATE = 128, POLLIN = 0x1 };

struct polled_descriptor {
  int descriptor;
  short events;
  short returned_events;
};

// The queue is kept because the thread may run again on another CPU. This runs at every switch, so it reads with no
// helper.
static __always_inline void note_throttle_clock(struct task_struct* task, struct thread* thread) {
  if (!bpf_core_field_exists(task->se.cfs_rq)) return;
  const struct cfs_rq* queue = task->se.cfs_rq;
  thread->run_queue = (__u64)queue;
  if (bpf_core_field_exists(queue->throttled_clock_self_time)) {
    thread->throttle_clock = queue->throttled_clock_self_time;
  } else if (bpf_core_field_exists(queue->throttled_clock_pelt_time)) {
    thread->throttle_clock = queue->throttled_clock_pelt_time;
  }
}

static long note_mapped_file(struct task_struct* task, struct vm_area_struct* area, struct file** file) {
  *file = BPF_CORE_READ(area, vm_file);
  return 0;
}

static __always_inline void describe_fault(struct task_struct* task, struct thread* thread) {
  struct file* file = 0;
  bpf_find_vma(task, thread->fault_address, note_mapped_file, &file, 0);
  if (file) describe_stored_file(task, file, &thread->wait.target);
}

static __always_inline bool is_network_socket(struct task_struct* task, int descriptor) {
  struct file* file = file_at(task, descriptor);
  if (type_of_file(file) != S_IFSOCK) return false;
  const __u16 family = BPF_CORE_READ(sock_of_file(file), __sk_common.skc_family);
  return family == AF_INET || family == AF_INET6;
}

// A poll of one descriptor is a read or write with a timeout, and a poll of none is a sleep. An application's poll may
// have a second that only interrupts it, as libcurl's does.
// Returns the descriptor, or -1.
static __always_inline int narrow_multiplexed_wait(struct task_struct* task, const struct system_call* call,
                                                   struct wl_wait* wait, __u8 role, bool from_snapshot) {
  const int timeout = timeout_milliseconds(call);
  wait->timeout = timeout > 0 ? timeout * 1000000ULL : 0;
  const __u32 count = is_poll(call->number) ? call->argument[1] : call->argument[0];
  if ((is_poll(call->number) || is_select(call->number)) && count == 0) wait->activity = WL_ACTIVITY_SLEEP;
  const bool is_pair = count == 2 && role == WL_ROLE_APPLICATION;
  if (!is_poll(call->number) || (count != 1 && !is_pair)) return -1;

  struct polled_descriptor pair[2] = {};
  const __u32 size = is_pair ? sizeof(pair) : sizeof(pair[0]);
  const void* address = (const void*)call->argument[0];
  const long failed =
      from_snapshot ? bpf_copy_from_user_task(pair, size, address, task, 0) : bpf_probe_read_user(pair, size, address);
  if (failed) return -1;
  const struct polled_descriptor polled = pair[0];
  if (is_pair && (!is_network_socket(task, polled.descriptor) || is_network_socket(task, pair[1].descriptor)))
    return -1;
  const __u32 type = type_of_file(file_at(task, polled.descriptor));
  const bool reads = polled.events & POLLIN;
  if (type != S_IFSOCK && reads) return -1;
  wait->activity = reads ? WL_ACTIVITY_READ : WL_ACTIVITY_WRITE;
  return polled.descriptor;
}

static __always_inline void describe_stop(struct wl_wait* wait) {
  clear_target(&wait->target);
  wait->activity = WL_ACTIVITY_STOPPED;
  wait->timeout = 0;
  wait->futex = 0;
  wait->timed = false;
  wait->uninterruptible = true;
}

static __always_inline void begin_wait(struct task_struct* task, struct thread* thread, __u32 state, __u64 now,
                                       bool from_snapshot) {
  struct wl_wait* wait = &thread->wait;
  thread->seen_by_scheduler = true;
  thread->is_frozen = (state & TASK_FROZEN) != 0;
  note_throttle_clock(task, thread);
  clear_target(&wait->target);
  wait->blocked = now;
  wait->timeout = 0;
  wait->futex = 0;
  wait->timed = false;
  wait->io_wait = state != 0 && BPF_CORE_READ_BITFIELD_PROBED(task, in_iowait);
  wait->uninterruptible = (state & TASK_UNINTERRUPTIBLE) != 0;
  if (state == 0) {
    // The saved system call may be a stale one.
    wait->activity = WL_ACTIVITY_RUNNABLE;
    wait->woken = now;
    wait->waker = 0;
    return;
  }

  // The saved system call is the one that was interrupted.
  if (is_stopped(task, state)) {
    describe_stop(wait);
    return;
  }

  struct system_call call;
  read_system_call(task, &call);
  const enum wl_activity activity = activity_of(call.number);
  int descriptor = -1;
  wait->activity = activity;
  switch (activity) {
    case WL_ACTIVITY_READ:
    case WL_ACTIVITY_WRITE:
    case WL_ACTIVITY_SYNC:
    case WL_ACTIVITY_FILE_LOCK:
    case WL_ACTIVITY_CONNECT: descriptor = (int)call.argument[0]; break;
    case WL_ACTIVITY_MULTIPLEX:
      descriptor = narrow_multiplexed_wait(task, &call, wait, thread->role, from_snapshot);
      break;
    case WL_ACTIVITY_FUTEX:
      wait->futex = call.argument[0];
      wait->timed = call.argument[3] != 0;
      break;
    case WL_ACTIVITY_FAULT:
      if (wait->io_wait && !from_snapshot) describe_fault(task, thread);
      break;
    default: break;
  }
  if (descriptor >= 0) describe_descriptor(task, descriptor, &wait->target);
}

static __always_inline void end_wait(struct thread* thread, __u64 now) {
  struct wl_wait* wait = &thread->wait;
  if (!thread->sums.round_ends_at || !sum_wait(&thread->sums, wait, now)) {
    emit_wait(thread, now);
    tell_of_queue_sample(thread, now, now);
  }
  forget_wait(thread);
}

// A pause ends when the collector's threads park, which must be known before their next collection.
static __always_inline void tell_of_parking(struct thread* thread) {
  struct wl_wait* wait = &thread->wait;
  wait->snapshot = WL_SNAPSHOT_INTERIM;
  emit_wait(thread, wait->blocked);
  wait->snapshot = 0;
}

// In a round, one read of a reply is like the last.
static __always_inline bool waits_as_before(struct task_struct* task, struct thread* thread, __u32 state, __u64 now) {
  struct call_sums* sums = &thread->sums;
  struct wl_wait* wait = &thread->wait;
  if (!sums->is_call_open || state != TASK_INTERRUPTIBLE || is_stopped(task, state)) return false;
  struct system_call call;
  read_system_call(task, &call);
  const __u64 descriptor = activity_of(call.number) == WL_ACTIVITY_READ ? call.argument[0] : ~1ULL;
  const bool is_same = descriptor == sums->read_descriptor && wait->activity == WL_ACTIVITY_READ &&
                       wait->target.descriptor == (__s32)descriptor && wait->target.inode == current_sum(sums)->socket;
  sums->read_descriptor = descriptor;
  if (is_same) wait->blocked = now;
  return is_same;
}

SEC("tp_btf/sched_switch")
int BPF_PROG(on_switch, bool preempted, struct task_struct* previous, struct task_struct* next, unsigned int state) {
  struct thread* leaving = watched_thread(previous);
  if (leaving) {
    const __u64 now = bpf_ktime_get_ns();
    if (leaving->wait.blocked) end_unseen_wait(leaving, now);
    sample_and_tell(previous, leaving, now);
    if (preempted || !waits_as_before(previous, leaving, state, now))
      begin_wait(previous, leaving, preempted ? 0 : state, now, false);
    if (leaving->sums.round_ends_at && !is_part_of_round(&leaving->sums, &leaving->wait)) end_round(leaving, now);
    const bool parks = leaving->wait.activity == WL_ACTIVITY_FUTEX || leaving->wait.activity == WL_ACTIVITY_STOPPED;
    if (leaving->role == WL_ROLE_COLLECTOR && parks) tell_of_parking(leaving);
  }
  struct thread* arriving = known_thread(next);
  if (arriving && arriving->wait.blocked) end_wait(arriving, bpf_ktime_get_ns());
  return 0;
}

// A timer or a packet wakes its thread from an interrupt, in which the current task is a bystander.
// A real waker is in a system call that can end this wait.
static __always_inline bool is_waking_on_purpose(struct task_struct* waker, const struct wl_wait* wait) {
  if (waker->flags & PF_EXITING) return true;
  struct system_call call;
  read_system_call(waker, &call);
  const enum wl_activity activity = activity_of(call.number);
  const __u64 command = call.argument[1] & FUTEX_COMMAND_MASK;
  const bool wakes_futex = activity == WL_ACTIVITY_FUTEX && command != FUTEX_WAIT && command != FUTEX_WAIT_BITSET;
  const bool has_overtaken_switch = !wait->blocked;
  if (has_overtaken_switch) return wakes_futex || activity == WL_ACTIVITY_WRITE;
  // A waiter may have been requeued, and each process has its own address for a shared futex.
  const bool may_be_its_futex = call.argument[0] == wait->futex || !(call.argument[1] & FUTEX_PRIVATE) || !wait->timed;
  if (wait->activity == WL_ACTIVITY_FUTEX) return wakes_futex && may_be_its_futex;
  const bool has_run_out = wait->timeout && wait->woken - wait->blocked >= wait->timeout;
  return activity == WL_ACTIVITY_WRITE && !has_run_out;
}

// A child that is exiting is no longer watched by the time that it wakes its parent.
static __always_inline bool are_kin(struct task_struct* waker, const struct task_struct* woken) {
  if (waker->tgid == woken->tgid) return true;
  if (waker->flags & PF_EXITING) return BPF_CORE_READ(waker, real_parent, tgid) == woken->tgid && kin_of(woken->tgid);
  const struct wl_kin* wakers = is_member(&watched, waker) ? kin_of(waker->tgid) : 0;
  const struct wl_kin* own = wakers ? kin_of(woken->tgid) : 0;
  return own && own->consumer == wakers->consumer;
}

SEC("tp_btf/sched_waking")
int BPF_PROG(on_waking, struct task_struct* task) {
  struct thread* thread = known_thread(task);
  if (!thread) return 0;
  struct wl_wait* wait = &thread->wait;
  wait->woken = bpf_ktime_get_ns();
  wait->waker = 0;
  note_throttle_clock(task, thread);
  if ((task->__state & TASK_FROZEN) && !thread->is_frozen && wait->blocked) {
    // It was frozen in its sleep, at some time since the last snapshot, which has told of the wait until then.
    if (wait->blocked < thread->last_snapshot) wait->blocked = thread->last_snapshot;
    describe_stop(wait);
  }

  struct task_struct* current = bpf_get_current_task_btf();
  if (!are_kin(current, task) || !is_waking_on_purpose(current, wait)) return 0;
  if (is_member(&hooks_suspended, task) && wait->blocked && current->tgid == task->tgid) sample_queue(&thread->sampler);
  const struct thread* waker = known_thread(current);
  wait->waker = waker ? waker->tid : visible_id(current);
  wait->waker_of_waker = waker ? waker->last_waker : 0;
  return 0;
}

SEC("tp_btf/page_fault_user")
int BPF_PROG(on_fault, unsigned long address) {
  struct thread* thread = known_thread(bpf_get_current_task_btf());
  if (thread) thread->fault_address = address;
  return 0;
}

// The field's width differs between kernels.
static __always_inline bool is_on_cpu(struct task_struct* task) { return BPF_CORE_READ_BITFIELD_PROBED(task, on_cpu); }

// cgroup v1 freezes and thaws a sleeping thread without waking it, so no tracepoint shows where one wait became
// another.
static __always_inline bool has_changed_in_its_sleep(struct task_struct* task, const struct thread* thread) {
  const __u32 state = task->__state;
  return state != 0 && thread->wait.blocked && !thread->wait.woken && ((state & TASK_FROZEN) != 0) != thread->is_frozen;
}

// The programs that run often ask only whether it is watched, and it may since have been moved to another cgroup.
// Userspace unwatches it, so an event that is lost is sent again.
static __always_inline void announce_if_out_of_scope(struct task_struct* task) {
  if (!is_member(&watched, task) || (task->flags & PF_EXITING) || in_scope(task)) return;
  announce_process(task, WL_EVENT_LEFT_SCOPE);
}

// Seeds the waits that began before a process was watched, and reports those that have not ended.
SEC("iter.s/task")
int snapshot_tasks(struct bpf_iter__task* context) {
  struct task_struct* task = context->task;
  if (task && snapshot_kind == WL_SNAPSHOT_INTERIM && task->pid == task->tgid) announce_if_out_of_scope(task);
  if (task && snapshot_kind == WL_SNAPSHOT_FORGET && !is_member(&watched, task))
    bpf_task_storage_delete(&threads, task);
  if (task && snapshot_kind != WL_SNAPSHOT_FORGET && task->pid == task->tgid &&
      holds_pid(&watched, BPF_CORE_READ(task, real_parent, tgid)))
    adopt(task, BPF_CORE_READ(task, real_parent));
  struct thread* thread = task && snapshot_kind != WL_SNAPSHOT_FORGET ? watched_thread(task) : 0;
  if (thread && task->pid == task->tgid && !thread->has_told_of_open_calls) {
    thread->has_told_of_open_calls = true;
    tell_of_open_calls(task, thread->pid);
  }
  if (!thread || (thread->seen_by_scheduler && snapshot_kind == WL_SNAPSHOT_NEW_THREADS)) return 0;
  if (!is_on_cpu(task) && (!thread->seen_by_scheduler || has_changed_in_its_sleep(task, thread))) {
    const __u64 began = bpf_ktime_get_ns();
    if (thread->seen_by_scheduler) end_wait(thread, began);
    begin_wait(task, thread, task->__state, began, true);
  }

  // One that is running will end its round by itself.
  const __u64 blocked = thread->wait.blocked;
  if (thread->sums.round_ends_at && (!blocked || bpf_ktime_get_ns() - blocked < LONGEST_SUMMED_NS)) return 0;
  end_round(thread, bpf_ktime_get_ns());

  // A copy, because the thread may be switched meanwhile.
  struct wl_wait* wait = bpf_ringbuf_reserve(&timing_ring, sizeof(*wait), 0);
  if (!wait) {
    count_loss();
    return 0;
  }
  const __u64 now = bpf_ktime_get_ns();
  thread->last_snapshot = now;
  bpf_probe_read_kernel(wait, sizeof(*wait), &thread->wait);
  if (wait->blocked == 0 || is_on_cpu(task)) {
    wait->activity = WL_ACTIVITY_RUNNABLE;
    wait->blocked = now;
  }
  fill_wait(wait, thread, now);
  wait->header.pid = thread->pid;
  wait->header.tid = thread->tid;
  wait->header.role = thread->role;
  wait->header.after_loss = thread->lost_event;
  wait->snapshot = snapshot_kind;
  bpf_ringbuf_submit(wait, 0);
  return 0;
}
