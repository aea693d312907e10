// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// Uprobes on OpenSSL, BoringSSL and Go's crypto/tls. The attach cookie says which function was hit.
#include "arch.h"
#include "tls_capture.h"

struct goroutine {
  __u64 address;
  __u64 process;
};

// A goroutine may return on another thread.
struct {
  __uint(type, BPF_MAP_TYPE_LRU_HASH);
  __uint(max_entries, 16384);
  __type(key, struct goroutine);
  __type(value, struct tls_call);
} go_tls_calls SEC(".maps");

static __always_inline bool is_in_go(enum wl_tls_hook hook) {
  return hook == WL_TLS_GO_READ || hook == WL_TLS_GO_WRITE || hook == WL_TLS_GO_CLOSE;
}

static __always_inline bool writes(enum wl_tls_hook hook) {
  return hook == WL_TLS_WRITE || hook == WL_TLS_WRITE_EX || hook == WL_TLS_GO_WRITE;
}

SEC("uprobe")
int on_tls_entry(struct pt_regs* regs) {
  const enum wl_tls_hook hook = hook_of(regs);
  const struct function_call native = read_function_call(regs);
  const struct go_call go = read_go_call(regs);
  struct task_struct* task = bpf_get_current_task_btf();
  struct tls_thread* thread = tls_thread_of(task);
  if (!thread) return 0;
  if (!affords_tls_call(&thread->paid_at, regs)) {
    suspend_tls(task);
    return 0;
  }

  struct tls_call call = {native.argument[0], native.argument[1], native.argument[3], native.stack, hook};
  if (is_in_go(hook)) call = (struct tls_call){go.word[0], go.word[1], 0, 0, hook};
  call.session = session_id(task, call.session);
  // With a memory BIO the socket is read before SSL_read, and written at some time after SSL_write.
  if (writes(hook) || is_in_go(hook)) thread->has_socket = false;

  if (hook == WL_TLS_FREE || hook == WL_TLS_GO_CLOSE) {
    bpf_map_delete_elem(&sockets, &call.session);
  } else if (is_in_go(hook)) {
    const struct goroutine key = {go.goroutine, task->tgid};
    bpf_map_update_elem(&go_tls_calls, &key, &call, BPF_ANY);
  } else {
    thread->call = call;
  }
  return 0;
}

// Returns the bytes moved. The session is 0 if the call's entry was not seen.
static __always_inline int end_call(struct pt_regs* regs, struct task_struct* task, struct tls_thread* thread,
                                    struct tls_call* call) {
  const enum wl_tls_hook hook = hook_of(regs);
  int length = (int)read_function_call(regs).result;
  if (is_in_go(hook)) {
    const struct goroutine key = {read_go_call(regs).goroutine, task->tgid};
    const struct tls_call* entered = bpf_map_lookup_elem(&go_tls_calls, &key);
    if (entered) *call = *entered;
    bpf_map_delete_elem(&go_tls_calls, &key);
    return length;
  }
  if (hook == (int)WL_ANY_RETURN && read_function_call(regs).stack != thread->call.stack) return 0;
  *call = thread->call;
  thread->call.session = 0;
  if (length == 1 && (call->hook == WL_TLS_READ_EX || call->hook == WL_TLS_WRITE_EX)) {
    bpf_probe_read_user(&length, sizeof(length), (const void*)call->length_at);
  }
  return length;
}

// In Go this sits on each return instruction: a return probe would corrupt a stack that moves.
SEC("uretprobe")
int on_tls_return(struct pt_regs* regs) {
  struct task_struct* task = bpf_get_current_task_btf();
  struct tls_thread* thread = is_anothers_return_probe(regs, task) ? 0 : tls_thread_of(task);
  if (!thread) return 0;

  struct tls_call call = {};
  const int length = end_call(regs, task, thread, &call);
  if (call.session == 0) return 0;
  const bool is_send = writes(call.hook);
  claim_socket(thread, call.session, is_send);
  if (length <= 0) return 0;
  if (is_send) {
    on_plaintext(task, call.session, call.buffer, length, true);
  } else {
    on_plaintext(task, call.session, call.buffer, length, false);
  }
  return 0;
}
