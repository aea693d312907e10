// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// Walks the bytes of one send or receive, and copies the Kafka frames that whylag decodes.
#pragma once

#include "scope.h"
#include "socket_table.h"

enum { SMALL_CHUNK = 256, MEDIUM_CHUNK = 2048, LARGE_CHUNK = 16384, MOST_CAPTURE_STEPS = 1 << 17 };

struct user_vector {
  __u64 base;
  __u64 length;
};

struct capture {
  struct socket_state* socket;
  __u64 inode;
  __u64 time;
  __u32 pid;
  __u32 tid;
  __s16 call_api_key;  // of the last frame that began and was no routine, else -1
  bool saw_consumer_request;
};

static __always_inline bool copy_chunk(const struct capture* capture, const struct wl_flow* flow, bool is_request,
                                       __u64 source, __u64 length, const __u64 capacity) {
  struct wl_chunk* chunk = bpf_ringbuf_reserve(&byte_ring, sizeof(*chunk) + capacity, 0);
  if (!chunk) return false;
  *chunk = (struct wl_chunk){
      .header = {.time = capture->time, .pid = capture->pid, .tid = capture->tid, .type = WL_EVENT_CHUNK},
      .socket = capture->inode,
      .body_length = flow->body_length,
      .body_offset = flow->body_length - flow->body_left,
      .length = length,
      .correlation_id = flow->frame.correlation_id,
      .api_key = flow->frame.api_key,
      .api_version = flow->frame.api_version,
      .client_id_length = flow->client_id_length,
      .is_request = is_request,
  };
  if (length > capacity || bpf_probe_read_user(chunk + 1, length, (const void*)source)) {
    bpf_ringbuf_discard(chunk, BPF_RB_NO_WAKEUP);
    return false;
  }
  bpf_ringbuf_submit(chunk, wakeup_flag(&byte_ring, BYTE_RING_BYTES));
  return true;
}

// A reservation's size must be a constant, hence three of them. Returns the bytes dealt with.
static __always_inline __u64 copy_body(const struct capture* capture, struct wl_flow* flow, bool is_request,
                                       __u64 source, __u64 length) {
  bool copied = false;
  if (length <= SMALL_CHUNK) {
    length = at_most(length, SMALL_CHUNK);
    copied = copy_chunk(capture, flow, is_request, source, length, SMALL_CHUNK);
  } else if (length < LARGE_CHUNK / 2) {
    length = at_most(length, MEDIUM_CHUNK);
    copied = copy_chunk(capture, flow, is_request, source, length, MEDIUM_CHUNK);
  } else {
    length = at_most(length, LARGE_CHUNK);
    copied = copy_chunk(capture, flow, is_request, source, length, LARGE_CHUNK);
  }
  if (!copied) {
    count_loss();
    flow->copy = false;
  }
  return length;
}

static __always_inline bool load_next_piece(struct stream* stream) {
  struct user_vector vector;
  if (!stream->next_vector || bpf_probe_read_user(&vector, sizeof(vector), (const void*)stream->next_vector)) {
    return false;
  }
  stream->piece = vector.base;
  stream->piece_left = vector.length;
  stream->next_vector += sizeof(vector);
  return true;
}

static __always_inline bool read_header_byte(struct capture* capture, const struct stream* stream,
                                             const struct wl_flow* flow, bool is_request) {
  struct wl_connection* kafka = &capture->socket->kafka;
  __u8 byte = 0;
  if (bpf_probe_read_user(&byte, 1, (const void*)stream->piece)) return false;
  const enum wl_header_step step = is_request ? wl_request_header_byte(kafka, byte, stream->call_left - 1)
                                              : wl_response_header_byte(kafka, byte, settings.read_payload);
  if (step == WL_HEADER_VALID) {
    if (!wl_is_consumer_routine(flow->frame.api_key)) {
      capture->call_api_key = flow->frame.api_key;
    } else if (is_request && flow->copy) {
      capture->saw_consumer_request = true;
    }
  }
  return step != WL_HEADER_INVALID;
}

static __always_inline long capture_step(struct capture* capture, bool is_request) {
  struct stream* stream = is_request ? &capture->socket->sent : &capture->socket->received;
  struct wl_flow* flow = is_request ? &capture->socket->kafka.requests : &capture->socket->kafka.responses;
  if (stream->call_left == 0) return 1;
  if (stream->piece_left == 0) return !load_next_piece(stream);

  __u64 taken = 1;
  if (flow->body_left == 0) {
    if (!read_header_byte(capture, stream, flow, is_request)) return 1;
  } else {
    taken = stream->piece_left;
    if (taken > stream->call_left) taken = stream->call_left;
    if (taken > flow->body_left) taken = flow->body_left;
    if (flow->copy) taken = copy_body(capture, flow, is_request, stream->piece, taken);
    flow->body_left -= taken;
  }
  stream->piece += taken;
  stream->piece_left -= taken;
  stream->call_left -= taken;
  return 0;
}

static long capture_request_step(__u32 step, struct capture* capture) { return capture_step(capture, true); }
static long capture_response_step(__u32 step, struct capture* capture) { return capture_step(capture, false); }

// TCP's sequence numbers reveal bytes that were never shown to the probe, after which a stale frame length could
// expose a frame that must not be copied.
static __always_inline void check_sequence(struct socket_state* socket, struct sock* sock, bool is_request) {
  struct stream* stream = is_request ? &socket->sent : &socket->received;
  struct tcp_sock* tcp = (struct tcp_sock*)sock;
  const __u32 sequence = is_request ? BPF_CORE_READ(tcp, write_seq) : BPF_CORE_READ(tcp, copied_seq);
  if (sequence - stream->call_left != stream->expected_sequence) {
    wl_lose_step(is_request ? &socket->kafka.requests : &socket->kafka.responses);
  }
  stream->expected_sequence = sequence;
}

// The stream holds the call's buffers and length.
static __always_inline void capture_kafka(struct task_struct* task, struct capture* capture, bool is_request) {
  struct stream* stream = is_request ? &capture->socket->sent : &capture->socket->received;
  struct wl_flow* flow = is_request ? &capture->socket->kafka.requests : &capture->socket->kafka.responses;
  capture->time = bpf_ktime_get_ns();
  capture->pid = visible_pid(task);
  capture->tid = visible_id(task);
  if (is_request) {
    bpf_loop(MOST_CAPTURE_STEPS, capture_request_step, capture, 0);
  } else {
    bpf_loop(MOST_CAPTURE_STEPS, capture_response_step, capture, 0);
  }
  if (stream->call_left != 0) wl_lose_step(flow);
}
