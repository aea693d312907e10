// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// Plaintext at a TLS library's boundary goes through the same framing as a socket's bytes. A session is followed only
// once it is tied to a client's TCP socket, and starts afresh if it turns up on another.
#pragma once

#include "excerpt_capture.h"
#include "http2_walk.h"
#include "sniffing.h"
#include "transfers.h"

// A read or write that has been entered.
struct tls_call {
  __u64 session;
  __u64 buffer;
  __u64 length_at;
  __u64 stack;
  enum wl_tls_hook hook;
};

struct tls_thread {
  struct tls_call call;
  __u64 paid_at;
  // The socket of its last send or receive, until a session claims it.
  bool has_socket;
  bool was_send;
  struct wl_target socket;
};

struct {
  __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
  __uint(map_flags, BPF_F_NO_PREALLOC);
  __type(key, int);
  __type(value, struct tls_thread);
} tls_threads SEC(".maps") __weak;

static __always_inline __u32 tls_epoch_of(const struct task_struct* task) {
  const __u32 key = task->tgid;
  const __u32* epoch = bpf_map_lookup_elem(&tls_epochs, &key);
  return epoch ? *epoch : 0;
}

static __always_inline bool is_tls_suspended(const struct task_struct* task) { return tls_epoch_of(task) % 2; }

// The hooks do nothing from here on, and userspace takes them out.
static __always_inline void suspend_tls(struct task_struct* task) {
  const __u32 key = task->tgid;
  const __u32 epoch = tls_epoch_of(task) | 1;
  if (bpf_map_update_elem(&tls_epochs, &key, &epoch, BPF_ANY) == 0) announce_process(task, WL_EVENT_TLS_SUSPENDED);
}

static __always_inline void hide_wire(struct socket_state* socket) {
  socket->is_read_at_tls_library = false;
  socket->protocol = WL_PROTOCOL_TLS;
  socket->waiter.socket = 0;
}

static __always_inline struct tls_thread* tls_thread_of(struct task_struct* task) {
  if ((!is_member(&watched, task) && !in_scope(task)) || is_tls_suspended(task)) return 0;
  return bpf_task_storage_get(&tls_threads, task, 0, BPF_LOCAL_STORAGE_GET_F_CREATE);
}

static __always_inline void note_tls_socket(struct task_struct* task, struct sock* sock, __u64 inode, bool is_send) {
  struct tls_thread* thread = bpf_task_storage_get(&tls_threads, task, 0, 0);
  if (!thread) return;
  clear_target(&thread->socket);
  describe_socket(sock, inode, &thread->socket);
  thread->has_socket = true;
  thread->was_send = is_send;
}

// Addresses are aligned and below 2^47, and PIDs below 2^22, so two sessions rarely share an ID. If they do, their
// sockets differ. One whose bytes have gone by unseen starts afresh.
static __always_inline __u64 session_id(struct task_struct* task, __u64 address) {
  return WL_TLS_SESSION_BIT | (((__u64)task->tgid << 41) ^ ((address >> 3) + tls_epoch_of(task)));
}

static __always_inline void claim_socket(struct tls_thread* thread, __u64 id, bool is_send) {
  const bool is_own = thread->has_socket && thread->was_send == is_send;
  thread->has_socket = false;
  if (!is_own) return;
  struct socket_state* session = state_of_socket(id, false);
  if (session && session->socket_inode == thread->socket.inode) return;
  if (session) bpf_map_delete_elem(&sockets, &id);
  session = state_of_socket(id, true);
  if (!session) return;
  session->socket_inode = thread->socket.inode;
  remember_peer(session, &thread->socket);
}

// From here on the socket's own transfers are not told. Returns whether that is news.
static __always_inline bool take_over_socket(const struct task_struct* task, const struct capture* capture) {
  struct socket_state* socket = state_of_socket(capture->socket->socket_inode, true);
  if (!socket) return false;
  note_waiter(socket, task, capture);
  if (socket->is_read_at_tls_library) return false;
  socket->is_read_at_tls_library = true;
  socket->protocol = WL_PROTOCOL_KAFKA;
  return true;
}

static __always_inline void emit_tls_transfer(struct task_struct* task, const struct capture* capture, bool is_send) {
  struct thread* thread = watched_thread(task);
  if (!thread) return;
  struct wl_target* peer = &thread->io.target;
  clear_target(peer);
  recall_peer(capture->socket, peer);
  peer->inode = capture->socket->socket_inode;
  peer->protocol = WL_PROTOCOL_KAFKA;
  thread->io.api_key = capture->call_api_key;
  thread->io.goroutine = 0;
  thread->io.streams = (struct wl_streams){};
  emit_io(thread, is_send ? WL_EVENT_SEND : WL_EVENT_RECEIVE, 0);
}

// The socket's own transfers still say when each call begins and ends.
static __always_inline void on_other_plaintext(struct socket_state* session, __u64 id, bool is_send) {
  if (wl_has_frames(session->protocol)) {
    walk_frames(session, is_send, false);
    take_header_excerpts(session, id);
  } else {
    session->sends += is_send;
    struct thread* thread = known_thread(bpf_get_current_task_btf());
    if (thread) take_call_excerpt(thread, session, id, session->protocol, is_send);
    session->unanswered_since = is_send;
  }
}

static __always_inline void on_plaintext(struct task_struct* task, __u64 id, __u64 buffer, __u32 length, bool is_send) {
  struct socket_state* session = state_of_socket(id, false);
  if (!session) return;
  struct capture capture = {.socket = session, .inode = id, .call_api_key = -1};
  *(is_send ? &session->sent : &session->received) = (struct stream){buffer, length, 0, length, 0};
  if (is_send && session->protocol == WL_PROTOCOL_UNKNOWN && !session->kafka.requests.in_step) sniff(session);
  if (session->protocol > WL_PROTOCOL_TLS) return on_other_plaintext(session, id, is_send);
  capture_kafka(task, &capture, is_send);
  // There are no sequence numbers here. What follows a request that is not Kafka's is no Kafka response.
  if (!session->kafka.requests.in_step) wl_lose_step(&session->kafka.responses);
  if (capture.saw_consumer_request) watch(task);
  if (!session->kafka.confirmed && !capture.saw_consumer_request) return;
  if (take_over_socket(task, &capture) || capture.call_api_key >= 0) emit_tls_transfer(task, &capture, is_send);
}
