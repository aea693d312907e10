// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// TCP connections of watched processes that open, fail and close.
#include "arch.h"
#include "transfers.h"

#include <bpf/bpf_tracing.h>

// A call that is given up ends when its socket is closed, and a new socket has none in flight. These states are
// entered in the task that connects or closes.
static __always_inline void tell_of_reset(struct sock* sock, bool is_connecting) {
  struct task_struct* task = bpf_get_current_task_btf();
  struct thread* thread = watched_thread(task);
  if (!thread) return;
  const __u64 inode = inode_of_socket(sock);
  clear_target(&thread->io.target);
  thread->io.target.inode = inode;
  emit_io(thread, WL_EVENT_SOCKET_RESET, 0);
  if (!is_connecting || inode == 0) return;
  bpf_map_delete_elem(&sockets, &inode);
  struct socket_state* socket = state_of_socket(inode, true);
  if (!socket) return;
  socket->waiter = (struct waiter){inode, thread->pid, task->tgid, 0};
  socket->caller = (struct caller){thread->pid, thread->tid, task->tgid, thread->role};
  socket->link.connecting_since = thread->io.header.time;
}

// Null unless a watched process has connected it or sent on it.
static __always_inline const struct socket_state* called_socket(__u64 inode) {
  const struct socket_state* socket = inode ? state_of_socket(inode, false) : 0;
  return socket && socket->caller.pid && holds_pid(&watched, socket->caller.kernel_pid) ? socket : 0;
}

static __always_inline void emit_for_caller(const struct caller* caller, enum wl_event_type type,
                                            struct wl_header* event, __u64 size) {
  event->time = bpf_ktime_get_ns();
  event->pid = caller->pid;
  event->tid = caller->tid;
  event->role = caller->role;
  event->type = type;
  if (bpf_ringbuf_output(&timing_ring, event, size, wakeup_flag(&timing_ring))) count_loss();
}

// A peer that sends its reply and its FIN together has not hung up on the call.
static __always_inline bool is_reset_in_call(struct sock* sock, const struct socket_state* socket, int new_state) {
  struct tcp_sock* tcp = (struct tcp_sock*)sock;
  return (new_state == TCP_CLOSE_WAIT || sock->sk_err != 0) && socket->link.written_at_us != 0 &&
         !socket->link.is_answered && BPF_CORE_READ(tcp, rcv_nxt) - BPF_CORE_READ(tcp, copied_seq) <= 1;
}

static __always_inline void tell_of_change(struct sock* sock, int old_state, int new_state) {
  const __u64 inode = inode_of_socket(sock);
  const struct socket_state* socket = called_socket(inode);
  if (!socket || (old_state != TCP_SYN_SENT && !is_reset_in_call(sock, socket, new_state))) return;
  struct wl_connection_changed event;
  __builtin_memset(&event, 0, sizeof(event));
  event.socket = inode;
  event.began = socket->link.connecting_since;
  event.change = old_state != TCP_SYN_SENT                                   ? WL_CHANGE_RESET
                 : new_state != TCP_CLOSE                                    ? WL_CHANGE_OPENED
                 : sock->sk_err == 0 || sock->sk_err == CONNECTION_TIMED_OUT ? WL_CHANGE_TIMED_OUT
                                                                             : WL_CHANGE_REFUSED;
  read_ip_peer(sock, &event.peer);
  emit_for_caller(&socket->caller, WL_EVENT_CONNECTION_CHANGED, &event.header, sizeof(event));
}

// A reset or a timeout has set the socket's error by now. Closing it with bytes unread sends a reset, and sets none.
static __always_inline enum wl_loss how_lost(const struct sock* sock, int old_state, int new_state) {
  if (old_state == TCP_SYN_SENT) return WL_LOSS_REFUSED;
  return new_state == TCP_CLOSE_WAIT || sock->sk_err != 0 ? WL_LOSS_DROPPED : WL_LOSS_ABANDONED;
}

static __always_inline void end_waiting(struct sock* sock, int old_state, int new_state) {
  const __u64 inode = inode_of_socket(sock);
  struct socket_state* socket = inode ? state_of_socket(inode, false) : 0;
  if (!socket || !socket->waiter.socket) return;
  struct wl_connection_lost event;
  __builtin_memset(&event, 0, sizeof(event));
  event.socket = socket->waiter.socket;
  socket->waiter.socket = 0;
  const bool has_opened = old_state == TCP_SYN_SENT && new_state != TCP_CLOSE;
  if (has_opened || !holds_pid(&watched, socket->waiter.kernel_pid)) return;

  event.answer_bytes = socket->waiter.answer_bytes;
  event.how = how_lost(sock, old_state, new_state);
  read_ip_peer(sock, &event.peer);
  emit_for_caller(&(struct caller){.pid = socket->waiter.pid}, WL_EVENT_CONNECTION_LOST, &event.header, sizeof(event));
}

// A call that the network has swallowed has no reply at which to look.
SEC("tp_btf/tcp_retransmit_skb")
int BPF_PROG(on_retransmission, struct sock* sock) {
  const __u64 inode = inode_of_socket(sock);
  const struct socket_state* socket = called_socket(inode);
  if (!socket || socket->link.written_at_us == 0 || socket->link.is_answered) return 0;
  struct wl_link event;
  __builtin_memset(&event, 0, sizeof(event));
  event.socket = inode;
  event.peer = socket->peer;
  event.is_unacknowledged = true;
  if (BPF_CORE_READ((struct inet_connection_sock*)sock, icsk_retransmits) > 0)
    emit_for_caller(&socket->caller, WL_EVENT_LINK, &event.header, sizeof(event));
  return 0;
}

SEC("tp_btf/inet_sock_set_state")
int BPF_PROG(on_socket_state, struct sock* sock, int old_state, int new_state) {
  if (old_state == TCP_SYN_SENT || old_state == TCP_ESTABLISHED) {
    end_waiting(sock, old_state, new_state);
    tell_of_change(sock, old_state, new_state);
  }
  if (new_state == TCP_SYN_SENT || new_state == TCP_FIN_WAIT1 || new_state == TCP_LAST_ACK)
    tell_of_reset(sock, new_state == TCP_SYN_SENT);
  return 0;
}
