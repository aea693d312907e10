// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// Uprobes on librdkafka's hand-over functions. The attach cookie says which kind of function was hit.
#include "arch.h"
#include "budget.h"
#include "queue_sampler.h"

enum { MOST_BATCH_RECORDS = 1 << 20, FEWEST_FROM_ONE_QUEUE = 100 };
enum { FIRST_SEARCHED_WORD = 5, LAST_IN_OPERATION = 9, LAST_IN_PARTITION = 20 };

__u32 has_cpu_samples = 0;

struct client_queue {
  __u64 queue;
  __u64 handle;
};

struct poller {
  struct wl_call poll;
  struct wl_call event_poll;  // apart, because a callback inside a poll may serve a producer's queue
  __u64 stack_at_entry[WL_HOOK_APPLICATION_CALLBACK + 1];
  bool has_polled;
  __u64 from_one_queue;
  struct record_budget budget;
  struct wl_record record;
};

struct {
  __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
  __uint(map_flags, BPF_F_NO_PREALLOC);
  __type(key, int);
  __type(value, struct poller);
} pollers SEC(".maps");

// Headers follow the value in the fetched batch, which confirms the private layout.
static __always_inline __u64 copy_headers(const struct client_message* message, __u8* destination) {
  if (!settings.read_payload || message->headers_length <= 0) return 0;
  if (message->payload_length && message->headers != message->payload + message->payload_length) return 0;
  const __u64 length = at_most(message->headers_length, WL_RECORD_HEADER_BYTES);
  return bpf_probe_read_user(destination, length, (const void*)message->headers) ? 0 : length;
}

// A message gets its topic only as it leaves the queue. One that has left shows where its operation's partition has it.
static __noinline bool learn_layout(struct operation_layout* layout, __u64 address,
                                    const struct client_message* message) {
  for (__u64 outer = FIRST_SEARCHED_WORD; outer <= LAST_IN_OPERATION; outer++) {
    const __u64 partition = read_pointer(message->operation + outer * sizeof(__u64));
    for (__u64 inner = FIRST_SEARCHED_WORD; partition && inner <= LAST_IN_PARTITION; inner++) {
      const __u64 field = partition + inner * sizeof(__u64);
      if (read_pointer(field) != message->topic || (__s32)read_pointer(field + sizeof(__u64)) != message->partition)
        continue;
      *layout = (struct operation_layout){address - message->operation, outer * sizeof(__u64), inner * sizeof(__u64)};
      return true;
    }
  }
  return false;
}

// An operation that has been taken still links back to its queue's head. A thread that goes from queue to queue cannot
// be followed by any one head, and nor can any thread without CPU samples: those keep their hooks.
static __always_inline bool may_stay_hooked(struct task_struct* task, struct poller* poller, struct thread* thread,
                                            __u64 address, const struct client_message* message) {
  if (is_member(&hooks_suspended, task)) return false;
  struct queue_sampler* sampler = &thread->sampler;
  const __u64 head = read_pointer(message->operation + sizeof(__u64));
  poller->from_one_queue = head == sampler->head ? poller->from_one_queue + 1 : 0;
  sampler->head = head;
  sampler->operation = message->operation;
  if (affords_record(&poller->budget, poller->record.event.header.time) ||
      poller->from_one_queue < FEWEST_FROM_ONE_QUEUE || !has_cpu_samples)
    return true;
  poller->from_one_queue = 0;
  if (!learn_layout(&sampler->layout, address, message)) return true;
  const struct wl_client process = {0, task->tgid};
  bpf_map_update_elem(&queue_heads, &process, &sampler->layout, BPF_ANY);
  suspend_hooks(task);
  return false;
}

// The caller has filled the record's hook event.
static __noinline void emit_record(struct poller* poller, __u64 address) {
  struct client_message message;
  if (bpf_probe_read_user(&message, sizeof(message), (const void*)address)) return;
  if (!is_consumed_record(address, &message)) return;
  struct task_struct* task = bpf_get_current_task_btf();
  struct thread* thread = watched_thread(task);
  if (!thread) return;

  struct wl_record* record = &poller->record;
  if (!may_stay_hooked(task, poller, thread, address, &message)) return;
  record->event.header.type = WL_EVENT_RECORD;
  const __u64 topic_length = describe_message(&message, record);
  const __u64 headers_length = at_most(copy_headers(&message, record->text + topic_length), WL_RECORD_HEADER_BYTES);
  record->headers_length = headers_length;
  emit(thread, &record->event.header, __builtin_offsetof(struct wl_record, text) + topic_length + headers_length);
}

static long emit_batch_record(__u32 index, struct poller** poller) {
  emit_record(*poller, read_pointer((*poller)->poll.argument + index * sizeof(__u64)));
  return is_member(&hooks_suspended, bpf_get_current_task_btf());
}

static __always_inline void set_hook_event(struct poller* poller, enum wl_hook hook, const struct wl_call* call) {
  poller->record.event.header.time = bpf_ktime_get_ns();
  poller->record.event.hook = hook;
  poller->record.event.call = *call;
}

static __always_inline void emit_hook_event(struct task_struct* task, struct poller* poller, enum wl_event_type type) {
  struct thread* thread = watched_thread(task);
  if (!thread) return;
  poller->record.event.header.type = type;
  if (poller->poll.handle) thread->sampler.handle = poller->poll.handle;
  emit(thread, &poller->record.event.header, sizeof(struct wl_hook_event));
}

static __always_inline struct wl_call call_on_queue(__u64 address, __u64 argument) {
  struct client_queue queue = {};
  bpf_probe_read_user(&queue, sizeof(queue), (const void*)address);
  return (struct wl_call){.handle = queue.handle, .queue = queue.queue, .argument = argument};
}

static __always_inline struct poller* current_poller(struct task_struct* task, enum wl_hook hook) {
  if (is_member(&hooks_suspended, task) && hook != WL_HOOK_ASSIGN && hook != WL_HOOK_CLOSE) return 0;
  if (!is_member(&watched, task) && !in_scope(task)) return 0;
  struct poller* poller = bpf_task_storage_get(&pollers, task, 0, BPF_LOCAL_STORAGE_GET_F_CREATE);
  if (!poller) count_loss();
  return poller;
}

SEC("uprobe")
int on_hook_entry(struct pt_regs* regs) {
  const struct function_call function = read_function_call(regs);
  const __u64* argument = function.argument;
  const enum wl_hook hook = hook_of(regs);
  struct task_struct* task = bpf_get_current_task_btf();
  struct poller* poller = current_poller(task, hook);
  if (!poller) return 0;

  count_hit(&poller->budget, regs, hook != WL_HOOK_EVENT_MESSAGE && hook != WL_HOOK_APPLICATION_CALLBACK);
  poller->stack_at_entry[hook <= WL_HOOK_APPLICATION_CALLBACK ? at_most(hook, WL_HOOK_APPLICATION_CALLBACK) : 0] =
      function.stack;
  struct wl_call call = {};
  switch (hook) {
    case WL_HOOK_EVENT_MESSAGE: return 0;
    case WL_HOOK_MESSAGE_DESTROY:
      // Names the record of a poll that began before the hooks were in place, and so returned unseen.
      if (poller->has_polled) return 0;
      set_hook_event(poller, hook, &call);
      emit_record(poller, argument[0]);
      return 0;
    case WL_HOOK_APPLICATION_CALLBACK:
      set_hook_event(poller, hook, &poller->poll);
      emit_record(poller, argument[0]);
      return 0;
    case WL_HOOK_QUEUE_POLL: poller->event_poll = call = call_on_queue(argument[0], 0); break;
    case WL_HOOK_ASSIGN:
    case WL_HOOK_CLOSE: call = (struct wl_call){.handle = argument[0], .argument = argument[1]}; break;
    default:
      if (hook == WL_HOOK_CONSUMER_POLL) {
        call.handle = argument[0];
      } else if (hook == WL_HOOK_TOPIC_CONSUME || hook == WL_HOOK_TOPIC_BATCH || hook == WL_HOOK_TOPIC_CALLBACK) {
        call.argument = argument[3];
      } else {
        call = call_on_queue(argument[0], argument[2]);
      }
      poller->poll = call;
      poller->has_polled = window_open;
      watch(task);
  }
  set_hook_event(poller, hook, &call);
  emit_hook_event(task, poller, WL_EVENT_HOOK_ENTRY);
  return 0;
}

static __always_inline enum wl_hook hook_entered_with(struct poller* poller, __u64 stack) {
  for (int hook = WL_HOOK_CONSUMER_POLL; hook <= WL_HOOK_APPLICATION_CALLBACK; hook++) {
    if (poller->stack_at_entry[hook] != stack) continue;
    poller->stack_at_entry[hook] = 0;
    return hook;
  }
  return 0;
}

SEC("uretprobe")
int on_hook_return(struct pt_regs* regs) {
  const struct function_call function = read_function_call(regs);
  const __u64 result = function.result;
  enum wl_hook hook = hook_of(regs);
  struct task_struct* task = bpf_get_current_task_btf();
  struct poller* poller = is_anothers_return_probe(regs, task) ? 0 : current_poller(task, hook);
  if (!poller) return 0;
  count_hit(&poller->budget, regs, false);
  if (hook == (int)WL_ANY_RETURN) hook = hook_entered_with(poller, function.stack);
  if (!hook) return 0;

  const bool is_event = hook == WL_HOOK_QUEUE_POLL || hook == WL_HOOK_EVENT_MESSAGE;
  if (!is_event) poller->has_polled = window_open;
  set_hook_event(poller, hook, is_event ? &poller->event_poll : &poller->poll);
  if (hook != WL_HOOK_EVENT_MESSAGE) emit_hook_event(task, poller, WL_EVENT_HOOK_RETURN);
  switch (hook) {
    case WL_HOOK_CONSUMER_POLL:
    case WL_HOOK_QUEUE_CONSUME:
    case WL_HOOK_TOPIC_CONSUME:
    case WL_HOOK_EVENT_MESSAGE:
      if (result) emit_record(poller, result);
      break;
    case WL_HOOK_QUEUE_BATCH:
    case WL_HOOK_TOPIC_BATCH:
      if ((__s64)result > 0) bpf_loop(at_most(result, MOST_BATCH_RECORDS), emit_batch_record, &poller, 0);
      break;
    default: break;
  }
  return 0;
}
