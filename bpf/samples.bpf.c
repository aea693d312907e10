// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// Samples the stacks of watched threads that are on a CPU.
#include "queue_sampler.h"
#include "scope.h"
#include "stacks.h"

SEC("perf_event")
int on_cpu_clock(void* context) {
  struct task_struct* task = bpf_get_current_task_btf();
  struct thread* thread = known_thread(task);
  if (!thread || (task->flags & PF_EXITING) || thread->role != WL_ROLE_APPLICATION) return 0;
  sample_and_tell(task, thread, bpf_ktime_get_ns());
  emit_stack(context, thread, WL_EVENT_CPU_SAMPLE);
  return 0;
}
