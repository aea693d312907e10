// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// What the programs for sockets and for TLS libraries share.
#pragma once

#include "kafka_capture.h"
#include "targets.h"

static const struct socket_state new_socket = {};

static __always_inline struct socket_state* state_of_socket(__u64 inode, bool create) {
  struct socket_state* state = bpf_map_lookup_elem(&sockets, &inode);
  if (state || !create) return state;
  if (bpf_map_update_elem(&sockets, &inode, &new_socket, BPF_ANY)) count_loss();
  return bpf_map_lookup_elem(&sockets, &inode);
}

// `socket` is the TCP socket's own state, which outlives that of a TLS session on it.
static __always_inline void note_waiter(struct socket_state* socket, const struct task_struct* task,
                                        const struct capture* capture) {
  const struct wl_connection* kafka = &capture->socket->kafka;
  socket->waiter = (struct waiter){wl_is_fetch_unanswered(kafka) ? capture->inode : 0, capture->pid, task->tgid,
                                   wl_begun_answer_bytes(kafka)};
}

static __always_inline void emit_io(struct thread* thread, enum wl_event_type type, __u64 bytes) {
  struct wl_io* io = &thread->io;
  io->header.type = type;
  io->header.time = bpf_ktime_get_ns();
  io->bytes = bytes;
  emit(thread, &io->header, SIZE_WITH_TARGET(io));
}
