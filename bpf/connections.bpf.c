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
  if (socket) socket->waiter = (struct waiter){inode, thread->pid, task->tgid, 0};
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

  event.header.time = bpf_ktime_get_ns();
  event.header.pid = socket->waiter.pid;
  event.header.type = WL_EVENT_CONNECTION_LOST;
  event.answer_bytes = socket->waiter.answer_bytes;
  event.how = how_lost(sock, old_state, new_state);
  read_ip_peer(sock, &event.peer);
  if (bpf_ringbuf_output(&timing_ring, &event, sizeof(event), wakeup_flag(&timing_ring, TIMING_RING_BYTES)))
    count_loss();
}

SEC("tp_btf/inet_sock_set_state")
int BPF_PROG(on_socket_state, struct sock* sock, int old_state, int new_state) {
  if (old_state == TCP_SYN_SENT || old_state == TCP_ESTABLISHED) end_waiting(sock, old_state, new_state);
  if (new_state == TCP_SYN_SENT || new_state == TCP_FIN_WAIT1 || new_state == TCP_LAST_ACK)
    tell_of_reset(sock, new_state == TCP_SYN_SENT);
  return 0;
}
