// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// Samples the stacks of watched threads that are on a CPU.
#include "arch.h"
#include "queue_sampler.h"
#include "scope.h"
#include "stacks.h"

#include "hotspot_stack.h"
#include "node_stack.h"
#include "python_stack.h"

// A thread that the JVM does not know would otherwise search all of them at each sample.
enum { BETWEEN_FRUITLESS_SEARCHES = 1000000000 };

static __always_inline void find_java_links(const struct wl_hotspot_guide* guide, struct task_struct* task,
                                            struct thread* thread, struct wl_stack_links* links) {
  const struct wl_frame_registers registers = read_frame_registers(user_registers(task));
  if (!wl_stack_base_above(guide, thread->java_thread, registers.sp)) {
    const __u64 now = bpf_ktime_get_ns();
    if (now < thread->next_java_thread_search) return;
    thread->java_thread = wl_find_java_thread(guide, registers.sp);
    if (!thread->java_thread) thread->next_java_thread_search = now + BETWEEN_FRUITLESS_SEARCHES;
  }
  wl_find_java_links(guide, thread->java_thread, &registers, links);
}

__noinline int find_stack_links(struct wl_stack_links* links) {
  struct task_struct* task = bpf_get_current_task_btf();
  const __u32 key = task->tgid;
  const struct wl_stack_guide* guide = bpf_map_lookup_elem(&stack_guides, &key);
  struct thread* thread = known_thread(task);
  if (!links || !guide || !thread) return 0;
  if (guide->runtime == WL_RUNTIME_PYTHON) {
    wl_find_python_links(&guide->python, posix_thread_of(task), links);
  } else if (guide->runtime == WL_RUNTIME_NODE) {
    const struct wl_frame_registers registers = read_frame_registers(user_registers(task));
    wl_find_node_links(&guide->node, &registers, links);
  } else {
    find_java_links(&guide->hotspot, task, thread, links);
  }
  return 0;
}

SEC("perf_event")
int on_cpu_clock(void* context) {
  struct task_struct* task = bpf_get_current_task_btf();
  struct thread* thread = known_thread(task);
  if (!thread || (task->flags & PF_EXITING) || thread->role != WL_ROLE_APPLICATION) return 0;
  const __u64 now = bpf_ktime_get_ns();
  if (thread->wait.blocked) end_unseen_wait(thread, now);
  end_round(thread, now);
  sample_and_tell(task, thread, now);
  emit_stack(context, thread, WL_EVENT_CPU_SAMPLE);
  return 0;
}
