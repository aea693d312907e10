// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// The life of processes: who is in scope, who starts a Kafka client, and who exits.
#include "arch.h"
#include "scope.h"

#include <bpf/bpf_tracing.h>

char LICENSE[] SEC("license") = "Dual BSD/GPL";

const volatile struct wl_settings settings = {};
__u64 lost_events = 0, ring_full_from = 0, ring_full_until = 0;
__u64 emulated_hit_interval = 0, stepped_hit_interval = 0;
__s64 promised_bytes = 0;
__u32 window_open = 0;
__u64 scope_cgroup = 0;
struct wl_pid_set in_pid_scope = {}, watched = {}, hooks_suspended = {}, kafka_servers = {};

// A scope with more processes than are watched on sight is a whole tree, of which few are consumers.
enum { MOST_ANCESTORS = 64, MOST_WATCHED_ON_SIGHT = 32 };

__u32 named_processes = 0;
__u32 announces_clients = 0;

// The PIDs that the user named.
struct process_set scope_roots SEC(".maps");
// The same as in_pid_scope, by the kernel's PID, for userspace to list.
struct process_set pid_scope SEC(".maps");

static __always_inline void add_to_pid_scope(struct task_struct* task) {
  const __u32 key = task->tgid;
  const __u32 pid = visible_pid(task);
  if (pid == settings.own_pid) return;
  add_member(&in_pid_scope, task);
  if (bpf_map_update_elem(&pid_scope, &key, &pid, BPF_ANY)) count_loss();
}

struct ancestry {
  struct task_struct* task;
  bool reaches_root;
};

static long step_to_parent(__u32 step, struct ancestry* ancestry) {
  struct task_struct* task = ancestry->task;
  const __u32 pid = visible_pid(task);
  ancestry->reaches_root = bpf_map_lookup_elem(&scope_roots, &pid) != 0;
  ancestry->task = BPF_CORE_READ(task, real_parent);
  return pid == 0 || ancestry->reaches_root;
}

// Every librdkafka client starts a thread that names itself rdk:main, and every Java group member one of its own.
static __always_inline void announce_client_thread(struct task_struct* task, const char* name) {
  if (role_named(name) == WL_ROLE_CLIENT_MAIN) announce_process(task, WL_EVENT_CLIENT_STARTED);
  if (is_java_client_thread(name)) announce_process(task, WL_EVENT_JAVA_CLIENT);
}

SEC("iter/task")
int survey_tasks(struct bpf_iter__task* context) {
  struct task_struct* task = context->task;
  if (!task || (task->flags & PF_EXITING)) return 0;
  struct ancestry ancestry = {.task = BPF_CORE_READ(task, group_leader)};
  bpf_loop(MOST_ANCESTORS, step_to_parent, &ancestry, 0);
  if (ancestry.reaches_root) add_to_pid_scope(task);
  if (announces_clients && task->pid == task->tgid && is_member(&kafka_servers, task))
    announce_process(task, WL_EVENT_SERVES_KAFKA);
  if (!in_scope(task)) return 0;
  // A consumer with no hooks may send nothing for seconds, and the user has pointed at this process.
  if (ancestry.reaches_root && task->pid == task->tgid && named_processes < MOST_WATCHED_ON_SIGHT) {
    named_processes++;
    if (window_open) watch(task);
    if (!window_open) announce_process(task, WL_EVENT_PROCESS_NAMED);
  }
  if (announces_clients) announce_client_thread(task, task->comm);
  // A stopped consumer sends nothing to be found by. On a whole host, most stopped processes are something else.
  if (announces_clients && task->pid == task->tgid && !settings.whole_host && is_stopped(task, task->__state))
    announce_process(task, WL_EVENT_PROCESS_STOPPED);
  if (announces_clients && task->pid == task->tgid && is_member(&watched, task) && !is_adopted(task))
    announce_process(task, WL_EVENT_PROCESS_WATCHED);
  return 0;
}

SEC("tp_btf/sched_process_exec")
int BPF_PROG(on_exec, struct task_struct* task) {
  if (is_member(&watched, task) && !is_adopted(task)) announce_process(task, WL_EVENT_PROCESS_WATCHED);
  return 0;
}

static __always_inline void report_thread_start(struct task_struct* starter, struct task_struct* started) {
  struct thread* thread = known_thread(starter);
  if (!thread) return;
  struct wl_thread_start event;
  __builtin_memset(&event, 0, sizeof(event));
  event.header.time = bpf_ktime_get_ns();
  event.header.type = WL_EVENT_THREAD_STARTED;
  event.started = visible_id(started);
  emit(thread, &event.header, sizeof(event));
}

SEC("tp_btf/sched_process_fork")
int BPF_PROG(on_fork, struct task_struct* parent, struct task_struct* child) {
  if (child->tgid == parent->tgid) {
    report_thread_start(parent, child);
    return 0;
  }
  if (is_member(&in_pid_scope, parent)) add_to_pid_scope(child);
  if (is_member(&watched, parent)) adopt(child, parent);
  return 0;
}

SEC("tp_btf/task_rename")
int BPF_PROG(on_rename, struct task_struct* task, const char* name) {
  struct thread* thread = known_thread(task);
  if (thread) thread->role = role_named(name);
  if (in_scope(task)) announce_client_thread(task, name);
  // It has turned out to be a JVM.
  if (role_named(name) == WL_ROLE_COLLECTOR && is_member(&watched, task) && !is_adopted(task))
    announce_process(task, WL_EVENT_PROCESS_WATCHED);
  return 0;
}

SEC("tp_btf/sched_process_exit")
int BPF_PROG(on_exit, struct task_struct* task) {
  struct thread* thread = known_thread(task);
  if (thread) {
    struct wl_header event;
    __builtin_memset(&event, 0, sizeof(event));
    event.time = bpf_ktime_get_ns();
    event.type = WL_EVENT_THREAD_EXIT;
    emit(thread, &event, sizeof(event));
  }
  if (BPF_CORE_READ(task, signal, live.counter) != 0) return 0;

  if (is_member(&watched, task) || is_member(&kafka_servers, task) || in_scope(task)) {
    struct wl_process event;
    __builtin_memset(&event, 0, sizeof(event));
    const int group_status = BPF_CORE_READ(task, signal, group_exit_code);
    event.wait_status = group_status ? group_status : task->exit_code;
    event.out_of_memory = BPF_CORE_READ(task, signal, oom_mm) != 0;
    announce(task, &event, WL_EVENT_PROCESS_EXIT);
  }
  const __u32 key = task->tgid;
  const __u32 pid = visible_pid(task);
  if (is_member(&in_pid_scope, task)) bpf_map_delete_elem(&pid_scope, &key);
  // Its PID may be given to a process outside the scope.
  bpf_map_delete_elem(&scope_roots, &pid);
  if (settings.read_tls) bpf_map_delete_elem(&tls_epochs, &key);
  if (kin_of(key)) bpf_map_delete_elem(&kin, &key);
  remove_member(&in_pid_scope, task);
  remove_member(&watched, task);
  remove_member(&hooks_suspended, task);
  remove_member(&kafka_servers, task);
  return 0;
}
