// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// Uprobes on franz-go's and kafka-go's hand-over functions, and on sarama's MarkMessage. An event's handle is its
// goroutine.
#include "arch.h"
#include "hook_events.h"

enum { MOST_GO_HEADERS = 12, MOST_HEADER_TEXT = 127, MOST_FRANZ_STEPS = 1 << 20, LOWEST_POINTER = 1 << 16 };

#define SECONDS_FROM_YEAR_1_TO_1970 62135596800LL

struct go_string {
  __u64 text;
  __u64 length;
};

struct go_slice {
  __u64 first;
  __u64 length;
  __u64 capacity;
};

struct go_time {
  __u64 nanoseconds;
  __s64 seconds;
  __u64 location;
};

struct go_header {
  struct go_string key;
  struct go_slice value;
};

struct kafka_go_message {
  struct go_string topic;
  __s64 partition;
  __s64 offset;
  __s64 high_watermark;
  struct go_slice key_and_value[2];
  struct go_slice headers;
  __u64 writer_data[2];  // from 0.4.40; before that the time is here
  struct go_time time;
};

struct sarama_message {
  struct go_slice headers;  // of pointers
  struct go_time time;
  struct go_time batch_time;
  struct go_slice key_and_value[2];
  struct go_string topic;
  __s32 partition;
  __s64 offset;
};

struct franz_record {
  struct go_slice key_and_value[2];
  struct go_slice headers;
  struct go_time time;
  struct go_string topic;
  __s32 partition;
  __u32 attributes;
  __u64 producer_and_epoch[2];
  __s64 offset;
};

struct franz_partition {
  __s32 partition;
  __u64 error_and_offsets[5];
  struct go_slice records;
};

// Later versions have the topic's ID between its name and its partitions.
enum { FRANZ_TOPIC_BYTES = 40, FRANZ_TOPIC_WITH_ID_BYTES = 56 };

struct franz_iterator {
  struct go_slice fetches;
  __u64 topic;
  __u64 partition;
  __u64 record;
};

static __always_inline __s64 milliseconds_of(const struct go_time* time) {
  const __u64 seconds = time->seconds - SECONDS_FROM_YEAR_1_TO_1970;
  return time->nanoseconds < 1000000000 && seconds < 1ULL << 33 ? (__s64)(seconds * 1000 + time->nanoseconds / 1000000)
                                                                : -1;
}

// As Kafka encodes it, with the length always in two bytes.
static __always_inline void append_text(struct wl_record* record, __u64 text, __u64 whole_length) {
  const __u64 used = at_most(record->topic_length + record->headers_length, WL_RECORD_HEADER_BYTES);
  const __u64 length = at_most(whole_length, MOST_HEADER_TEXT);
  record->text[used] = 0x80 | length << 1;
  record->text[used + 1] = length >> 6;
  bpf_probe_read_user(record->text + used + 2, length, (const void*)text);
  record->headers_length += 2 + length;
}

struct header_walk {
  struct wl_record* record;
  __u64 first;
};

static long append_header(__u32 index, struct header_walk* walk) {
  struct go_header header = {};
  bpf_probe_read_user(&header, sizeof(header), (const void*)(walk->first + index * sizeof(header)));
  append_text(walk->record, header.key.text, header.key.length);
  append_text(walk->record, header.value.first, header.value.length);
  return 0;
}

// Its key is a slice too.
static long append_sarama_header(__u32 index, struct header_walk* walk) {
  __u64 address = 0;
  struct go_slice header[2] = {};
  bpf_probe_read_user(&address, sizeof(address), (const void*)(walk->first + index * sizeof(address)));
  bpf_probe_read_user(header, sizeof(header), (const void*)address);
  append_text(walk->record, header[0].first, header[0].length);
  append_text(walk->record, header[1].first, header[1].length);
  return 0;
}

static __always_inline bool set_text(struct wl_record* record, const struct go_string* topic,
                                     const struct go_slice* headers, bool is_saramas) {
  if (topic->length == 0 || topic->length >= WL_TOPIC_BYTES) return false;
  const __u64 length = at_most(topic->length, WL_TOPIC_BYTES);
  if (bpf_probe_read_user(record->text, length, (const void*)topic->text)) return false;
  const __u64 count = settings.read_payload ? at_most(headers->length, MOST_GO_HEADERS) : 0;
  record->topic_length = length;
  record->text[length] = count << 1;
  record->headers_length = 1;
  struct header_walk walk = {record, headers->first};
  if (is_saramas) {
    bpf_loop(count, append_sarama_header, &walk, 0);
  } else {
    bpf_loop(count, append_header, &walk, 0);
  }
  return true;
}

static __noinline void emit_kafka_go_message(struct wl_record* record, __u64 address) {
  struct kafka_go_message message;
  if (bpf_probe_read_user(&message, sizeof(message), (const void*)address) || (__u64)message.partition >> 31 != 0)
    return;
  record->partition = (__s32)message.partition;
  record->offset = message.offset;
  record->timestamp = milliseconds_of(&message.time);
  if (record->timestamp < 0) record->timestamp = milliseconds_of((const struct go_time*)message.writer_data);
  if (set_text(record, &message.topic, &message.headers, false)) emit_moment(record, WL_MOMENT_RECORD_RETURNED);
}

static __noinline void emit_sarama_message(struct wl_record* record, __u64 address) {
  struct sarama_message message;
  if (bpf_probe_read_user(&message, sizeof(message), (const void*)address) || message.partition < 0) return;
  record->partition = message.partition;
  record->offset = message.offset;
  record->timestamp = milliseconds_of(&message.time);
  if (set_text(record, &message.topic, &message.headers, true)) emit_moment(record, WL_MOMENT_RECORD_MARKED);
}

static __always_inline struct go_slice slice_at(__u64 address) {
  struct go_slice slice = {};
  bpf_probe_read_user(&slice, sizeof(slice), (const void*)address);
  return slice;
}

// Returns the record at the place and moves past it. At the end of a list it only moves on, and returns 0.
static __noinline __u64 step_through_fetches(struct franz_place* place, __s32* partition_number) {
  const struct go_slice topics = slice_at(place->fetches + place->fetch * sizeof(topics));
  if (place->topic >= topics.length) {
    *place = (struct franz_place){place->fetches, place->fetch_count, place->fetch + 1, 0, 0, 0};
    return 0;
  }
  const bool has_id = slice_at(topics.first + FRANZ_TOPIC_WITH_ID_BYTES - sizeof(topics)).first >= LOWEST_POINTER;
  const __u64 stride = has_id ? FRANZ_TOPIC_WITH_ID_BYTES : FRANZ_TOPIC_BYTES;
  const struct go_slice partitions = slice_at(topics.first + (place->topic + 1) * stride - sizeof(partitions));
  struct franz_partition partition;
  if (place->partition >= partitions.length ||
      bpf_probe_read_user(&partition, sizeof(partition),
                          (const void*)(partitions.first + place->partition * sizeof(partition)))) {
    place->topic++;
    place->partition = 0;
    return 0;
  }
  if (place->record >= partition.records.length) {
    place->partition++;
    place->record = 0;
    return 0;
  }
  __u64 address = 0;
  bpf_probe_read_user(&address, sizeof(address),
                      (const void*)(partition.records.first + place->record++ * sizeof(address)));
  *partition_number = partition.partition;
  return address;
}

// A record names its own partition too, which confirms the layout.
static __always_inline void emit_franz_record(struct hook_state* state, enum wl_moment moment) {
  struct wl_record* record = &state->record;
  struct franz_record read;
  const __u64 address = step_through_fetches(&state->place, &record->partition);
  if (bpf_probe_read_user(&read, sizeof(read), (const void*)address) || read.partition != record->partition) return;
  record->offset = read.offset;
  record->timestamp = milliseconds_of(&read.time);
  if (set_text(record, &read.topic, &read.headers, false)) emit_moment(record, moment);
}

static long emit_returned_record(__u32 step, struct hook_state** state) {
  if ((*state)->place.fetch >= (*state)->place.fetch_count) return 1;
  emit_franz_record(*state, WL_MOMENT_RECORD_RETURNED);
  return 0;
}

// The iterator's Next is inlined. It steps past its record and then calls the hooked function.
static __noinline void emit_reached_record(struct hook_state* state, __u64 address) {
  struct franz_iterator at;
  if (bpf_probe_read_user(&at, sizeof(at), (const void*)address) || at.record == 0) return;
  state->place = (struct franz_place){at.fetches.first, at.fetches.length, 0, at.topic, at.partition, at.record - 1};
  emit_franz_record(state, WL_MOMENT_RECORD_REACHED);
}

SEC("uprobe")
int on_go_hook(struct pt_regs* regs) {
  const enum wl_go_hook hook = hook_of(regs);
  const struct go_call call = read_go_call(regs);
  struct task_struct* task = bpf_get_current_task_btf();
  struct hook_state* state =
      is_member(&hooks_suspended, task) ? 0 : begin_hook_event(task, WL_EVENT_GO_HOOK, call.goroutine);
  if (!state) return 0;
  count_hit(&state->budget, regs, hook == WL_GO_POLL);
  if (hook != WL_GO_POLL && !affords_record(&state->budget, state->record.event.header.time)) {
    suspend_hooks(task);
    return 0;
  }

  if (hook == WL_GO_SARAMA_MARK) {
    emit_sarama_message(&state->record, call.word[1]);
    return 0;
  }
  if (hook == WL_GO_FRANZ_NEXT) {
    emit_reached_record(state, call.word[0]);
    return 0;
  }
  emit_moment(&state->record, hook == WL_GO_POLL ? WL_MOMENT_POLL_ENTRY : WL_MOMENT_POLL_RETURN);
  if (hook == WL_GO_KAFKA_GO_MESSAGE) emit_kafka_go_message(&state->record, call.stack);
  if (hook == WL_GO_FRANZ_FETCHES) {
    state->place = (struct franz_place){call.word[0], call.word[1], 0, 0, 0, 0};
    bpf_loop(MOST_FRANZ_STEPS, emit_returned_record, &state, 0);
  }
  return 0;
}
