// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// Uprobes on librdkafka's hand-over functions. The attach cookie says which kind of function was hit.
#include "arch.h"
#include "scope.h"

enum { MOST_BATCH_RECORDS = 1 << 20, MOST_TOPIC_NAME_BYTES = 249, LARGEST_OPERATION_PREFIX = 1024 };

// rd_kafka_message_t, and the private fields that follow it in librdkafka 1.5 to 2.16.
struct client_message {
  __s32 error;
  __u64 topic;
  __s32 partition;
  __u64 payload;
  __u64 payload_length;
  __u64 key;
  __u64 key_length;
  __s64 offset;
  __u64 operation;

  __u64 list_link[2];
  __u32 flags;
  __u32 timestamp_type;
  __s64 timestamp;
  __u64 parsed_headers;
  __u32 status;
  __s32 broker;
  __s32 headers_length;
  __u64 headers;
};

struct client_string {
  __s32 length;
  __u64 text;
};

struct client_queue {
  __u64 queue;
  __u64 handle;
};

enum { TOPIC_NAME_OFFSET = 0x58, TIMESTAMP_CREATE_TIME = 1, TIMESTAMP_LOG_APPEND_TIME = 2 };

struct poller {
  struct wl_call poll;
  struct wl_call event_poll;  // apart, because a callback inside a poll may serve a producer's queue
  bool has_polled;
  struct wl_record record;
};

struct {
  __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
  __uint(map_flags, BPF_F_NO_PREALLOC);
  __type(key, int);
  __type(value, struct poller);
} pollers SEC(".maps");

static __always_inline __u64 read_pointer(__u64 address) {
  __u64 pointer = 0;
  bpf_probe_read_user(&pointer, sizeof(pointer), (const void*)address);
  return pointer;
}

// A consumed message lies inside the operation that it points to. A producer's delivery report does not.
static __always_inline bool is_consumed_record(__u64 address, const struct client_message* message) {
  return message->error == 0 && message->offset >= 0 && address - message->operation < LARGEST_OPERATION_PREFIX;
}

static __always_inline __u64 copy_topic_name(const struct client_message* message, struct wl_record* record) {
  struct client_string name = {};
  bpf_probe_read_user(&name, sizeof(name), (const void*)read_pointer(message->topic + TOPIC_NAME_OFFSET));
  if (name.length <= 0 || name.length > MOST_TOPIC_NAME_BYTES) return 0;
  const __u64 length = at_most(name.length, WL_TOPIC_BYTES);
  return bpf_probe_read_user(record->text, length, (const void*)name.text) ? 0 : length;
}

// Headers follow the value in the fetched batch, which confirms the private layout.
static __always_inline __u64 copy_headers(const struct client_message* message, __u8* destination) {
  if (!settings.read_payload || message->headers_length <= 0) return 0;
  if (message->payload_length && message->headers != message->payload + message->payload_length) return 0;
  const __u64 length = at_most(message->headers_length, WL_RECORD_HEADER_BYTES);
  return bpf_probe_read_user(destination, length, (const void*)message->headers) ? 0 : length;
}

// The caller has filled the record's mark.
static __noinline void emit_record(struct poller* poller, __u64 address) {
  struct client_message message;
  if (bpf_probe_read_user(&message, sizeof(message), (const void*)address)) return;
  if (!is_consumed_record(address, &message)) return;
  struct task_struct* task = bpf_get_current_task_btf();
  struct thread* thread = watched_thread(task);
  if (!thread) return;

  struct wl_record* record = &poller->record;
  const bool has_timestamp =
      message.timestamp_type == TIMESTAMP_CREATE_TIME || message.timestamp_type == TIMESTAMP_LOG_APPEND_TIME;
  record->mark.header.type = WL_EVENT_RECORD;
  record->offset = message.offset;
  record->partition = message.partition;
  record->timestamp = has_timestamp ? message.timestamp : -1;
  const __u64 topic_length = at_most(copy_topic_name(&message, record), WL_TOPIC_BYTES);
  const __u64 headers_length = at_most(copy_headers(&message, record->text + topic_length), WL_RECORD_HEADER_BYTES);
  record->topic_length = topic_length;
  record->headers_length = headers_length;
  emit(task, thread, &record->mark.header, __builtin_offsetof(struct wl_record, text) + topic_length + headers_length);
}

static long emit_batch_record(__u32 index, struct poller** poller) {
  emit_record(*poller, read_pointer((*poller)->poll.argument + index * sizeof(__u64)));
  return 0;
}

static __always_inline void set_mark(struct poller* poller, enum wl_hook hook, const struct wl_call* call) {
  poller->record.mark.header.time = bpf_ktime_get_ns();
  poller->record.mark.hook = hook;
  poller->record.mark.call = *call;
}

static __always_inline void emit_mark(struct task_struct* task, struct poller* poller, enum wl_event_type type) {
  struct thread* thread = watched_thread(task);
  if (!thread) return;
  poller->record.mark.header.type = type;
  emit(task, thread, &poller->record.mark.header, sizeof(struct wl_mark));
}

static __always_inline struct wl_call call_on_queue(__u64 address, __u64 argument) {
  struct client_queue queue = {};
  bpf_probe_read_user(&queue, sizeof(queue), (const void*)address);
  return (struct wl_call){.handle = queue.handle, .queue = queue.queue, .argument = argument};
}

static __always_inline struct poller* current_poller(struct task_struct* task) {
  if (!is_member(&watched, task) && !in_scope(task)) return 0;
  struct poller* poller = bpf_task_storage_get(&pollers, task, 0, BPF_LOCAL_STORAGE_GET_F_CREATE);
  if (!poller) count_loss();
  return poller;
}

SEC("uprobe")
int on_hook_entry(struct pt_regs* regs) {
  const struct function_call function = read_function_call(regs);
  const __u64* argument = function.argument;
  const enum wl_hook hook = bpf_get_attach_cookie(regs);
  struct task_struct* task = bpf_get_current_task_btf();
  struct poller* poller = current_poller(task);
  if (!poller) return 0;

  struct wl_call call = {};
  switch (hook) {
    case WL_HOOK_MESSAGE_DESTROY:
      // Names the record of a poll that began before the hooks were in place, and so returned unseen.
      if (poller->has_polled) return 0;
      set_mark(poller, hook, &call);
      emit_record(poller, argument[0]);
      return 0;
    case WL_HOOK_APPLICATION_CALLBACK:
      set_mark(poller, hook, &poller->poll);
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
  set_mark(poller, hook, &call);
  emit_mark(task, poller, WL_EVENT_HOOK_ENTRY);
  return 0;
}

SEC("uretprobe")
int on_hook_return(struct pt_regs* regs) {
  const __u64 result = read_function_call(regs).result;
  const enum wl_hook hook = bpf_get_attach_cookie(regs);
  struct task_struct* task = bpf_get_current_task_btf();
  struct poller* poller = current_poller(task);
  if (!poller) return 0;

  const bool is_event = hook == WL_HOOK_QUEUE_POLL || hook == WL_HOOK_EVENT_MESSAGE;
  if (!is_event) poller->has_polled = window_open;
  set_mark(poller, hook, is_event ? &poller->event_poll : &poller->poll);
  if (hook != WL_HOOK_EVENT_MESSAGE) emit_mark(task, poller, WL_EVENT_HOOK_RETURN);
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
