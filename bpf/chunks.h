// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// Copies pieces of Kafka frames to userspace.
#pragma once

#include "budget.h"
#include "socket_table.h"

enum { SMALL_CHUNK = 256, MEDIUM_CHUNK = 2048, LARGE_CHUNK = 16384 };

struct capture {
  struct socket_state* socket;
  __u64 inode;
  __u64 time;
  __u32 pid;
  __u32 tid;
  __s16 call_api_key;  // of the last frame that began and was no routine, else -1
  bool saw_consumer_request;
  bool has_call_bytes;  // the stream holds its buffers, and they are of a protocol that has excerpts
  bool has_frames;      // of HTTP/2, which have been walked
};

static __always_inline struct wl_chunk chunk_at(const struct capture* capture, const struct wl_flow* flow,
                                                bool is_request, __u32 length) {
  return (struct wl_chunk){
      .header = {.time = capture->time, .pid = capture->pid, .tid = capture->tid, .type = WL_EVENT_CHUNK},
      .socket = capture->inode,
      .body_length = flow->body_length,
      .body_offset = flow->body_length - flow->body_left,
      .length = length,
      .covers = length,
      .correlation_id = flow->frame.correlation_id,
      .api_key = flow->frame.api_key,
      .api_version = flow->frame.api_version,
      .client_id_length = flow->client_id_length,
      .is_request = is_request,
      .broker = capture->socket->peer,
  };
}

static __always_inline bool copy_chunk(const struct capture* capture, const struct wl_flow* flow, bool is_request,
                                       __u64 source, __u64 length, const __u64 capacity) {
  struct wl_chunk* chunk = bpf_ringbuf_reserve(&byte_ring, sizeof(*chunk) + capacity, 0);
  if (!chunk) return false;
  *chunk = chunk_at(capture, flow, is_request, length);
  if (length > capacity || bpf_probe_read_user(chunk + 1, length, (const void*)source)) {
    bpf_ringbuf_discard(chunk, BPF_RB_NO_WAKEUP);
    return false;
  }
  bpf_ringbuf_submit(chunk, wakeup_flag(&byte_ring));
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
  if (!is_request && flow->frame.api_key == WL_API_FETCH) __sync_fetch_and_sub(&promised_bytes, length);
  if (!copied) {
    count_loss();
    flow->copy = false;
  }
  return length;
}
