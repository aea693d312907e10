// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// The JVM agent's hook events. It writes each to /dev/null, which costs less than a breakpoint and cannot block or
// fail.
#include "arch.h"
#include "hook_events.h"
#include "tls_capture.h"

#include <bpf/bpf_tracing.h>

#define AGENT_MAGIC 0x317667616c796877ULL  // "whylagv1"
enum { NULL_DEVICE = 1 << 20 | 3 };

// As HookEvents.java writes it. The topic and the headers follow, or a TLS session's plaintext.
struct agent_event {
  __u64 magic;
  __u64 handle;
  __s64 offset;
  __s64 timestamp;
  __s32 partition;
  __u32 moment;
  __u32 topic_length;
  __u32 headers_length;
  __u64 count;
};

static __always_inline void on_agent_plaintext(struct task_struct* task, const struct agent_event* event, __u64 bytes,
                                               __u32 length) {
  struct tls_thread* thread = tls_thread_of(task);
  if (!thread) return;
  const __u64 id = session_id(task, event->handle << 3);
  // A read may be served from the session's buffer, so only a write shows its socket.
  if (event->moment == WL_MOMENT_TLS_WRITE) {
    claim_socket(thread, id, true);
    on_plaintext(task, id, bytes, length, true);
  } else {
    on_plaintext(task, id, bytes, length, false);
  }
}

static __always_inline void on_agent_moment(struct task_struct* task, const struct agent_event* event, __u64 text) {
  struct hook_state* state = begin_hook_event(task, WL_EVENT_AGENT_HOOK, event->handle);
  if (!state) return;
  struct wl_record* record = &state->record;
  const __u64 topic_length = at_most(event->topic_length, WL_TOPIC_BYTES);
  const __u64 headers_length = settings.read_payload ? at_most(event->headers_length, WL_RECORD_HEADER_BYTES) : 0;
  if (bpf_probe_read_user(record->text, topic_length + headers_length, (const void*)text)) return;
  record->offset = event->offset;
  record->timestamp = event->timestamp;
  record->partition = event->partition;
  record->count = event->count;
  record->topic_length = topic_length;
  record->headers_length = headers_length;
  emit_moment(record, event->moment);
}

SEC("tp_btf/sys_exit")
int BPF_PROG(on_agent_write, struct pt_regs* regs, long result) {
  struct agent_event event;
  if (result < (long)sizeof(event) || !is_plain_write(syscall_number(regs))) return 0;
  struct task_struct* task = bpf_get_current_task_btf();
  struct system_call call;
  read_system_call(task, &call);
  struct file* file = file_at(task, call.argument[0]);
  if (type_of_file(file) != S_IFCHR || BPF_CORE_READ(file, f_inode, i_rdev) != NULL_DEVICE || !in_scope(task)) return 0;
  if (bpf_probe_read_user(&event, sizeof(event), (const void*)call.argument[1]) || event.magic != AGENT_MAGIC) return 0;

  const __u64 rest = call.argument[1] + sizeof(event);
  if (event.moment == WL_MOMENT_READY) {
    announce_process(task, WL_EVENT_AGENT_READY);
  } else if (event.moment != WL_MOMENT_TLS_READ && event.moment != WL_MOMENT_TLS_WRITE) {
    on_agent_moment(task, &event, rest);
  } else if (settings.read_tls) {
    on_agent_plaintext(task, &event, rest, result - sizeof(event));
  }
  return 0;
}
