// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// Takes the excerpts of a watched process's calls.
#pragma once

#include "budget.h"
#include "excerpts.h"
#include "socket_table.h"

enum { MOST_PIECE_STEPS = 192, ALWAYS_NAMED_NS = 1000000 };

struct excerpting {
  struct excerpt_source source;
  // While the window is being filled.
  struct stream rest;
  __u32 to_skip;
  __u32 filled;
  struct wl_excerpt_walk walk;
};

// Apart from `threads`, since most threads make no calls.
struct {
  __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
  __uint(map_flags, BPF_F_NO_PREALLOC);
  __type(key, int);
  __type(value, struct excerpting);
} excerptings SEC(".maps") __weak;

static long fill_from_piece(__u32 step, struct excerpting** context) {
  struct excerpting* state = *context;
  struct stream* rest = &state->rest;
  if (rest->call_left == 0) return 1;
  if (rest->piece_left == 0) return !load_next_piece(rest);
  __u64 bytes = state->to_skip > 0 ? state->to_skip : rest->call_left;
  if (bytes > rest->piece_left) bytes = rest->piece_left;
  if (state->to_skip > 0) {
    state->to_skip -= bytes;
  } else if (bpf_probe_read_user(state->walk.window + at_most(state->filled, WL_WINDOW_BYTES),
                                 at_most(bytes, WL_WINDOW_BYTES), (const void*)rest->piece)) {
    return 1;
  } else {
    state->filled += bytes;
  }
  advance(rest, bytes);
  return 0;
}

static long step_through_excerpt(__u32 step, struct excerpting** context) {
  struct wl_excerpt_walk* walk = &(*context)->walk;
  if (!wl_may_step(walk)) return 1;
  if (!wl_needs_window(walk)) {
    wl_excerpt_step(walk);
    return 0;
  }
  struct excerpting* state = *context;
  state->rest = state->source.bytes;
  state->to_skip = state->source.skipped + walk->at;
  state->rest.call_left = state->to_skip + wl_move_window(walk);
  state->filled = 0;
  bpf_loop(MOST_PIECE_STEPS, fill_from_piece, context, 0);
  return state->rest.call_left != 0;
}

// A function of its own, so that the verifier goes through the walk once for each program.
__noinline __weak int take_excerpt(__u64 socket_id, const struct excerpt_source* source) {
  struct task_struct* task = bpf_get_current_task_btf();
  struct thread* thread = watched_thread(task);
  struct socket_state* socket = bpf_map_lookup_elem(&sockets, &socket_id);
  struct excerpting* state = bpf_task_storage_get(&excerptings, task, 0, BPF_LOCAL_STORAGE_GET_F_CREATE);
  if (!source || !thread || !socket || !state) return 0;
  struct wl_excerpt_walk* walk = &state->walk;
  struct wl_excerpt* excerpt = &walk->excerpt;
  state->source = *source;
  wl_begin_walk(walk, wl_first_step(source->protocol, source->is_request), source->bytes.call_left - source->skipped);
  if (source->late_time)
    bpf_probe_read_kernel(walk->window, at_most(wl_move_window(walk), DEFERRED_BYTES), socket->deferred.head);
  walk->wants_text = settings.read_operations;
  walk->wants_host = !socket->has_told_host;
  excerpt->is_request = source->is_request;
  bpf_loop(WL_MOST_EXCERPT_STEPS, step_through_excerpt, &state, 0);
  excerpt->is_cut |= walk->step != WL_STEP_DONE || source->is_cut;
  if (excerpt->length == 0 && !source->is_told_if_empty) return 0;

  socket->has_told_host |= source->is_request && source->protocol == WL_PROTOCOL_HTTP;
  excerpt->header.type = WL_EVENT_EXCERPT;
  excerpt->header.time = source->late_time ? source->late_time : bpf_ktime_get_ns();
  excerpt->socket = socket->socket_inode ? socket->socket_inode : socket_id;
  excerpt->stream = source->stream;
  excerpt->sequence = source->sequence;
  excerpt->peer = socket->peer;
  excerpt->protocol = source->protocol;
  excerpt->is_postgres_over_tls = socket->is_postgres_over_tls;
  emit(thread, &excerpt->header,
       __builtin_offsetof(struct wl_excerpt, bytes) + at_most(excerpt->length, WL_EXCERPT_BYTES));
  return 0;
}

static __always_inline void take_header_excerpts(struct socket_state* socket, __u64 id) {
  for (__u32 i = 0; i < MOST_HEADER_BLOCKS && i < socket->header_block_count; ++i) {
    socket->header_blocks[i].protocol = socket->protocol;
    take_excerpt(id, &socket->header_blocks[i]);
  }
  socket->header_block_count = 0;
}

// Only a call's first bytes each way are looked at, and so never the middle of a body. Some of MySQL's commands get no
// reply.
static __always_inline bool may_begin_message(const struct socket_state* socket, bool is_send) {
  return is_send != (socket->unanswered_since != 0) || (is_send && socket->protocol == WL_PROTOCOL_MYSQL);
}

static __always_inline void defer_request(struct deferred_request* deferred, const struct stream* sent) {
  const __u64 length = at_most(sent->piece_left < sent->call_left ? sent->piece_left : sent->call_left, DEFERRED_BYTES);
  deferred->length = bpf_probe_read_user(deferred->head, length, (const void*)sent->piece) ? 0 : length;
  deferred->is_cut = length < sent->call_left;
}

// The stream holds the call's buffers, and the thread has just told of its transfer.
static __always_inline void take_call_excerpt(struct thread* thread, struct socket_state* socket, __u64 id,
                                              enum wl_protocol protocol, bool is_send) {
  const bool is_first = may_begin_message(socket, is_send) || protocol == WL_PROTOCOL_DNS;
  if (!is_first || wl_first_step(protocol, is_send) == WL_STEP_DONE) return;
  if (protocol == WL_PROTOCOL_TLS && socket->sends > 2) return;
  const __u64 now = thread->io.header.time;
  const __u64 deferred_at = socket->deferred.sent_at;
  socket->deferred.sent_at = 0;
  if (is_send && !affords_name(thread, now)) {
    socket->deferred.sent_at = now;
    return defer_request(&socket->deferred, &socket->sent);
  }

  struct excerpt_source* source = &socket->header_blocks[0];
  if (!is_send && deferred_at) {
    if (now < deferred_at + ALWAYS_NAMED_NS) return;
    *source = (struct excerpt_source){
        .bytes.call_left = socket->deferred.length,
        .late_time = now - 1,
        .sequence = socket->sends,
        .protocol = protocol,
        .is_request = true,
        .is_cut = socket->deferred.is_cut,
    };
    take_excerpt(id, source);
  }
  *source = (struct excerpt_source){
      .bytes = is_send ? socket->sent : socket->received,
      .sequence = socket->sends,
      .protocol = protocol,
      .is_request = is_send,
  };
  take_excerpt(id, source);
}
