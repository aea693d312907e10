// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// Walks the bytes of one send or receive, and copies the Kafka frames that whylag decodes.
#pragma once

#include "summaries.h"

enum { MOST_CAPTURE_STEPS = 1 << 17 };

static __always_inline bool read_header_byte(struct capture* capture, const struct stream* stream,
                                             const struct wl_flow* flow, bool is_request) {
  struct wl_connection* kafka = &capture->socket->kafka;
  __u8 byte = 0;
  if (bpf_probe_read_user(&byte, 1, (const void*)stream->piece)) return false;
  const enum wl_header_step step =
      is_request ? wl_request_header_byte(kafka, byte, stream->call_left - 1) : wl_response_header_byte(kafka, byte);
  if (step == WL_HEADER_VALID) {
    if (!is_request) choose_how_to_copy(capture);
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
    if (flow->copy && !is_request && capture->socket->summariser.is_active) {
      summarise(capture, taken);
      return 0;
    }
    if (flow->copy) taken = copy_body(capture, flow, is_request, stream->piece, taken);
    flow->body_left -= taken;
  }
  advance(stream, taken);
  return 0;
}

static long capture_request_step(__u32 step, struct capture* capture) { return capture_step(capture, true); }
static long capture_response_step(__u32 step, struct capture* capture) { return capture_step(capture, false); }

// TCP's sequence numbers reveal bytes that were never shown to the probe, after which a stale frame length could
// expose a frame that must not be copied.
static __always_inline bool follows_gap(struct socket_state* socket, struct sock* sock, bool is_send) {
  struct stream* stream = is_send ? &socket->sent : &socket->received;
  struct tcp_sock* tcp = (struct tcp_sock*)sock;
  const __u32 sequence = is_send ? BPF_CORE_READ(tcp, write_seq) : BPF_CORE_READ(tcp, copied_seq);
  const bool has_gap = sequence - stream->call_left != stream->expected_sequence;
  stream->expected_sequence = sequence;
  return has_gap;
}

// The stream holds the call's buffers and length.
static __always_inline void capture_kafka(struct task_struct* task, struct capture* capture, bool is_request) {
  struct stream* stream = is_request ? &capture->socket->sent : &capture->socket->received;
  struct wl_flow* flow = is_request ? &capture->socket->kafka.requests : &capture->socket->kafka.responses;
  capture->time = bpf_ktime_get_ns();
  const struct thread* thread = known_thread(task);
  capture->pid = thread ? thread->pid : visible_pid(task);
  capture->tid = thread ? thread->tid : visible_id(task);
  if (is_request) {
    bpf_loop(MOST_CAPTURE_STEPS, capture_request_step, capture, 0);
  } else {
    bpf_loop(MOST_CAPTURE_STEPS, capture_response_step, capture, 0);
  }
  if (stream->call_left != 0) wl_lose_step(flow);
}
