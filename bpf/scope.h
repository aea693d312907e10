// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// Which processes may be observed, and which of those are consumers whose threads are followed.
#pragma once

#include "emission.h"

enum { MOST_PID_NAMESPACES = 8, MOST_CGROUP_LEVELS = 24, MOST_LEVELS_IN_POD = 6, MOST_CGROUP_CONTROLLERS = 20 };

// A thread's ID in the probe's PID namespace, or 0 if it has none there.
static __noinline __u32 visible_id(struct task_struct* task) {
  struct pid* pid = BPF_CORE_READ(task, thread_pid);
  const __u32 deepest = BPF_CORE_READ(pid, level);
  const char* numbers = (const char*)pid + bpf_core_field_offset(struct pid, numbers);
  for (__u32 level = 0; level < MOST_PID_NAMESPACES && level <= deepest; level++) {
    const struct upid* id = (const struct upid*)(numbers + (__u64)level * bpf_core_type_size(struct upid));
    if (BPF_CORE_READ(id, ns, ns.inum) == settings.pid_namespace) return BPF_CORE_READ(id, nr);
  }
  return 0;
}

static __always_inline __u32 visible_pid(struct task_struct* task) {
  return visible_id(BPF_CORE_READ(task, group_leader));
}

// The cgroups of the pods in the namespace that the user named.
struct {
  __uint(type, BPF_MAP_TYPE_HASH);
  __uint(map_flags, BPF_F_NO_PREALLOC);
  __uint(max_entries, WL_MOST_PODS);
  __type(key, struct wl_cgroup);
  __type(value, __u8);
} pods SEC(".maps") __weak;

static __noinline struct cgroup* cgroup_of(struct task_struct* task, __u32 hierarchy) {
  struct css_set* set = BPF_CORE_READ(task, cgroups);
  if (hierarchy == 0) return BPF_CORE_READ(set, dfl_cgrp);
  const char* controllers = (const char*)set + bpf_core_field_offset(struct css_set, subsys);
  const __u64 count = bpf_core_enum_value(enum cgroup_subsys_id, CGROUP_SUBSYS_COUNT);
  for (__u64 i = 0; i < MOST_CGROUP_CONTROLLERS && i < count; i++) {
    struct cgroup_subsys_state* controller = 0;
    bpf_probe_read_kernel(&controller, sizeof(void*), controllers + i * sizeof(void*));
    struct cgroup* cgroup = BPF_CORE_READ(controller, cgroup);
    if ((__u32)BPF_CORE_READ(cgroup, root, hierarchy_id) == hierarchy) return cgroup;
  }
  return 0;
}

static __noinline bool in_cgroup_scope(struct task_struct* task) {
  struct cgroup* cgroup = cgroup_of(task, settings.cgroup_hierarchy);
  for (int level = 0; level < MOST_CGROUP_LEVELS && cgroup; level++) {
    if (BPF_CORE_READ(cgroup, kn, id) == scope_cgroup) return true;
    cgroup = BPF_CORE_READ(cgroup, self.parent, cgroup);
  }
  return false;
}

static __noinline bool in_named_pod(struct task_struct* task, __u32 hierarchy) {
  struct cgroup* cgroup = cgroup_of(task, hierarchy);
  for (int level = 0; level < MOST_LEVELS_IN_POD && cgroup; level++) {
    const struct wl_cgroup key = {BPF_CORE_READ(cgroup, kn, id), hierarchy};
    if (bpf_map_lookup_elem(&pods, &key)) return true;
    cgroup = BPF_CORE_READ(cgroup, self.parent, cgroup);
  }
  return false;
}

static __always_inline bool in_scope(struct task_struct* task) {
  if (!settings.whole_host && !is_member(&in_pid_scope, task) && !(settings.has_cgroup && in_cgroup_scope(task))) {
    return false;
  }
  if ((task->flags & PF_KTHREAD) || is_member(&kafka_servers, task)) return false;
  if (settings.only_pods && !in_named_pod(task, 0) &&
      !(settings.pod_hierarchy && in_named_pod(task, settings.pod_hierarchy)))
    return false;
  const __u32 pid = visible_pid(task);
  return pid != 0 && pid != settings.own_pid;
}

static __always_inline void announce(struct task_struct* task, struct wl_process* event, enum wl_event_type type) {
  event->header.time = bpf_ktime_get_ns();
  event->header.type = type;
  event->header.pid = visible_pid(task);
  event->header.tid = visible_id(task);
  event->kernel_pid = task->tgid;
  BPF_CORE_READ_STR_INTO(&event->command, task, group_leader, comm);
  const __u64 wakeup =
      type == WL_EVENT_PROCESS_EXIT && !is_member(&watched, task) ? wakeup_flag(&timing_ring) : BPF_RB_FORCE_WAKEUP;
  if (bpf_ringbuf_output(&timing_ring, event, sizeof(*event), wakeup)) count_loss();
}

static __always_inline void announce_process(struct task_struct* task, enum wl_event_type type) {
  struct wl_process event;
  __builtin_memset(&event, 0, sizeof(event));
  announce(task, &event, type);
}

// By the kernel's PID. Userspace adds the consumers.
struct {
  __uint(type, BPF_MAP_TYPE_HASH);
  __uint(map_flags, BPF_F_NO_PREALLOC);
  __uint(max_entries, MOST_PROCESSES);
  __type(key, __u32);
  __type(value, struct wl_kin);
} kin SEC(".maps") __weak;

static __always_inline struct wl_kin* kin_of(__u32 kernel_pid) { return bpf_map_lookup_elem(&kin, &kernel_pid); }

static __always_inline bool is_adopted(const struct task_struct* task) {
  const struct wl_kin* known = kin_of(task->tgid);
  return known && known->is_child;
}

// A consumer's child is watched with no more ado: userspace neither examines it nor reads its memory.
static __always_inline void adopt(struct task_struct* child, struct task_struct* parent) {
  const __u32 key = child->tgid;
  const struct wl_kin* parents = kin_of(BPF_CORE_READ(parent, tgid));
  if (!parents || kin_of(key) || (child->flags & PF_EXITING) || !in_scope(child)) return;
  const struct wl_kin own = {parents->consumer, true};
  if (bpf_map_update_elem(&kin, &key, &own, BPF_NOEXIST)) return;
  add_member(&watched, child);
  struct wl_child event;
  __builtin_memset(&event, 0, sizeof(event));
  event.header.time = bpf_ktime_get_ns();
  event.header.type = WL_EVENT_CHILD_ADOPTED;
  event.header.pid = own.consumer;
  event.header.tid = visible_id(parent);
  event.pid = visible_pid(child);
  event.kernel_pid = key;
  if (bpf_ringbuf_output(&timing_ring, &event, sizeof(event), wakeup_flag(&timing_ring))) count_loss();
}

// The caller has checked the scope. A consumer's child may turn out to be a consumer itself.
static __always_inline void watch(struct task_struct* task) {
  const __u32 key = task->tgid;
  if (!window_open || (task->flags & PF_EXITING)) return;
  const bool is_news =
      is_member(&watched, task) ? is_adopted(task) && bpf_map_delete_elem(&kin, &key) == 0 : add_member(&watched, task);
  if (is_news) announce_process(task, WL_EVENT_PROCESS_WATCHED);
}

static __always_inline struct thread* known_thread(struct task_struct* task) {
  return is_member(&watched, task) ? bpf_task_storage_get(&threads, task, 0, 0) : 0;
}

static __always_inline struct thread* watched_thread(struct task_struct* task) {
  if (!is_member(&watched, task) || (task->flags & PF_EXITING)) return 0;
  struct thread* thread = bpf_task_storage_get(&threads, task, 0, BPF_LOCAL_STORAGE_GET_F_CREATE);
  if (!thread) {
    count_loss();
  } else if (thread->tid == 0) {
    thread->pid = visible_pid(task);
    thread->tid = visible_id(task);
    thread->role = role_named(task->comm);
  }
  return thread;
}

// A return probe that is a perf event runs for every process that has one at the same place in the same file.
static __always_inline bool is_anothers_return_probe(struct pt_regs* regs, struct task_struct* task) {
  const __u32 owner = bpf_get_attach_cookie(regs) >> WL_COOKIE_PID_SHIFT;
  if (owner == 0) return false;
  const struct thread* thread = known_thread(task);
  return owner != (thread ? thread->pid : visible_pid(task));
}
