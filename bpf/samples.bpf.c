// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// Samples the stacks of watched threads that are on a CPU.
#include "scope.h"
#include "stacks.h"

SEC("perf_event")
int on_cpu_clock(void* context) {
  struct task_struct* task = bpf_get_current_task_btf();
  const struct thread* thread = known_thread(task);
  if (thread && !(task->flags & PF_EXITING) && role_of(task) == WL_ROLE_APPLICATION)
    emit_stack(context, task, thread, WL_EVENT_CPU_SAMPLE);
  return 0;
}
