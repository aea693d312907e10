// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// Socket and file I/O. Each handler sits behind a tracepoint where the kernel has one, and behind sys_exit where not.
#include "arch.h"
#include "call_sums.h"
#include "links.h"
#include "stacks.h"
#include "tls_capture.h"

#include <bpf/bpf_tracing.h>

struct user_message {
  __u64 address;
  __u64 address_length;
  __u64 vectors;
};

struct user_address {
  __u16 family;
  __u16 port;
  __u8 ipv4[4];
  __u8 ipv6[16];
};

enum { TLS_CLIENT_ANNOUNCED_SECONDS = 60, IGNORED_SOCKETS = 1 << 14, MOST_FRUITLESS_SENDS = 8 };

// The sockets of other processes than consumers that are not worth a look, until userspace next changes the round.
// Each lies at its inode's place, with the round added.
__u64 ignoring_round = 0;
static __u64 ignored_sockets[IGNORED_SOCKETS];

static __always_inline bool is_ignored(__u64 inode) {
  return ignored_sockets[inode % IGNORED_SOCKETS] == inode + ignoring_round;
}
static __always_inline void ignore(__u64 inode) { ignored_sockets[inode % IGNORED_SOCKETS] = inode + ignoring_round; }

// When each process was last announced as a TLS client.
struct {
  __uint(type, BPF_MAP_TYPE_LRU_HASH);
  __uint(max_entries, 4096);
  __type(key, __u32);
  __type(value, __u64);
} tls_clients SEC(".maps");

static __noinline void announce_tls_client(struct task_struct* task) {
  const __u32 key = task->tgid;
  const __u64 now = bpf_ktime_get_ns();
  const __u64* last = bpf_map_lookup_elem(&tls_clients, &key);
  if (last && now - *last < TLS_CLIENT_ANNOUNCED_SECONDS * 1000000000ULL) return;
  bpf_map_update_elem(&tls_clients, &key, &now, BPF_ANY);
  announce_process(task, WL_EVENT_TLS_CLIENT);
}

// Points the stream at the call's buffers. Returns where a send's destination is, if the call names one.
static __always_inline __u64 locate_buffers(const struct system_call* call, struct stream* stream, __u32 length) {
  const enum buffer_form form = buffer_form_of(call->number);
  struct user_message message = {.address = sendto_address(call)};
  if (form == BUFFER_MESSAGE) bpf_probe_read_user(&message, sizeof(message), (const void*)call->argument[1]);
  stream->call_left = length;
  stream->piece = call->argument[1];
  stream->piece_left = form == BUFFER_PLAIN ? length : 0;
  stream->next_vector = form == BUFFER_VECTOR ? call->argument[1] : message.vectors;
  if (stream->piece_left == 0) load_next_piece(stream);
  return message.address;
}

static __always_inline void remember_destination(struct socket_state* socket, __u64 destination) {
  struct user_address address = {};
  if (bpf_probe_read_user(&address, __builtin_offsetof(struct user_address, ipv6), (const void*)destination)) return;
  if (address.family == AF_INET) {
    __builtin_memcpy(socket->peer.address, address.ipv4, sizeof(address.ipv4));
  } else if (address.family == AF_INET6) {
    bpf_probe_read_user(socket->peer.address, sizeof(address.ipv6), ((const struct user_address*)destination)->ipv6);
  } else {
    return;
  }
  socket->peer.port = bpf_ntohs(address.port);
}

// Before the window opens no process is watched, and a JVM may be waiting for its agent.
static __always_inline bool is_tried_as_server(const struct task_struct* task) {
  return !window_open || is_member(&watched, task);
}

static __noinline void inspect_served(struct task_struct* task, struct socket_state* socket, bool is_send) {
  const struct stream* stream = is_send ? &socket->sent : &socket->received;
  __u8 start[WL_REQUEST_HEADER_BYTES] = {};
  const __u64 length = stream->piece_left < stream->call_left ? stream->piece_left : stream->call_left;
  if (bpf_probe_read_user(start, at_most(length, sizeof(start)), (const void*)stream->piece)) return;
  if (!is_send) {
    wl_note_received(&socket->serving, start, stream->call_left);
  } else if (wl_is_answer(&socket->serving, start, length) && add_member(&kafka_servers, task)) {
    remove_member(&watched, task);
    announce_process(task, WL_EVENT_SERVES_KAFKA);
  }
}

static __always_inline bool is_tcp_client(struct sock* sock) {
  const __u16 family = BPF_CORE_READ(sock, __sk_common.skc_family);
  return (family == AF_INET || family == AF_INET6) && BPF_CORE_READ(sock, sk_protocol) == IPPROTO_TCP &&
         !is_accepted(sock);
}

// Returns whether the transfer is worth an event, and fills the capture.
static __always_inline bool inspect_transfer(struct task_struct* task, struct sock* sock, __u32 length, bool is_send,
                                             struct capture* capture) {
  struct socket_state* socket = capture->socket;
  socket->sends += is_send;
  const bool is_mid_call = !may_begin_message(socket, is_send);
  const bool has_shown_all = socket->protocol > WL_PROTOCOL_TLS && !wl_has_frames(socket->protocol) && is_mid_call;
  if (socket->peer.type && has_shown_all) return true;
  struct system_call call;
  read_system_call(task, &call);
  // A transfer that the call in the registers did not make (io_uring's, say) has its bytes elsewhere.
  struct file* file = file_at(task, call.argument[0]);
  if (!file || sock_of_file(file) != sock) return true;

  const __u64 destination = locate_buffers(&call, is_send ? &socket->sent : &socket->received, length);
  if (is_send && destination && !socket->peer.type) remember_destination(socket, destination);
  if (is_send && socket->protocol == WL_PROTOCOL_UNKNOWN && !socket->kafka.requests.in_step) sniff(socket);
  const bool is_client = socket->protocol == WL_PROTOCOL_KAFKA || is_tcp_client(sock);
  if (wl_has_frames(socket->protocol)) {
    capture->has_frames = true;
    return walk_frames(socket, is_send, is_client && follows_gap(socket, sock, is_send));
  }
  capture->has_call_bytes = socket->protocol > WL_PROTOCOL_KAFKA || !is_client;
  if (!is_client) {
    if (is_tried_as_server(task) && is_accepted(sock)) inspect_served(task, socket, is_send);
    return true;
  }
  if (is_send && socket->protocol == WL_PROTOCOL_TLS) announce_tls_client(task);
  if (socket->protocol > WL_PROTOCOL_KAFKA) return true;

  if (!socket->peer.type) read_ip_peer(sock, &socket->peer);
  if (follows_gap(socket, sock, is_send)) wl_lose_step(is_send ? &socket->kafka.requests : &socket->kafka.responses);
  capture_kafka(task, capture, is_send);
  note_waiter(socket, task, capture);
  if (socket->kafka.confirmed) socket->protocol = WL_PROTOCOL_KAFKA;
  return capture->call_api_key >= 0 || !(socket->kafka.confirmed || capture->saw_consumer_request);
}

// A consumer that has just begun asks for versions, metadata and its coordinator before it joins.
static __always_inline void ignore_if_fruitless(const struct capture* capture) {
  const bool may_lead_on = capture->call_api_key > 0 || capture->saw_consumer_request;
  capture->socket->fruitless_sends = may_lead_on ? 0 : capture->socket->fruitless_sends + 1;
  if (capture->socket->fruitless_sends < MOST_FRUITLESS_SENDS) return;
  capture->socket->fruitless_sends = 0;
  ignore(capture->inode);
}

// The reply is read from where the call was made. A stack at every wait would cost more than all else.
static __always_inline void time_call(void* context, struct thread* thread, __u64* unanswered_since, bool is_send) {
  const __u64 sent = *unanswered_since;
  if (!is_send && sent && thread->io.header.time - sent >= settings.slow_call)
    emit_stack(context, thread, WL_EVENT_CALL_STACK);
  if (!is_send || !sent) *unanswered_since = is_send ? thread->io.header.time : 0;
}

static __always_inline bool is_summed(struct task_struct* task, struct thread* thread, __u64 inode, __u32 length,
                                      bool is_send) {
  struct call_sums* sums = &thread->sums;
  if (!sums->round_ends_at) return false;
  if (!is_send) return sum_reply(sums, inode);
  // It is more of the same request.
  if (sums->is_call_open && current_sum(sums)->socket == inode) return bpf_ktime_get_ns() < sums->round_ends_at;
  if (!sum_request(sums, inode)) return false;
  struct system_call call;
  struct stream sent = {};
  read_system_call(task, &call);
  locate_buffers(&call, &sent, length);
  defer_request(&sums->request, &sent);
  return true;
}

// A TLS library reads twice for every 16 KiB, and only the first read of an answer says anything.
static __always_inline bool reads_on(const struct thread* thread, __u64 inode) {
  return thread->last_read_of_tls == inode && bpf_ktime_get_ns() - thread->io.header.time < LONGEST_SUMMED_NS;
}

// The socket's own state knows nothing of the calls that were summed, of which the last may still be open.
static __noinline void catch_up_with_sums(struct thread* thread, struct socket_state* socket, __u64 inode) {
  struct call_sums* sums = &thread->sums;
  if (sums->round_ends_at) end_round(thread, bpf_ktime_get_ns());
  const __u32 place = place_of_sum(sums, inode);
  if (place >= SUMMED_SOCKETS || sums->sockets[place].untold == 0) return;
  socket->sends += sums->sockets[place].untold;
  sums->sockets[place].untold = 0;
  if (sums->told_call_on != inode || sums->request.sent_at == 0) return;
  bpf_probe_read_kernel(&socket->deferred, sizeof(socket->deferred), &sums->request);
  socket->unanswered_since = sums->request.sent_at;
  socket->link.written_at_us = sums->request.sent_at / 1000;
  socket->link.is_answered = false;
  sums->request.sent_at = 0;
}

// Streams, datagrams and what a TLS hook reads need each transfer, and a goroutine may go on in another thread.
static __always_inline bool may_be_summed(const struct thread* thread, const struct capture* capture) {
  const struct socket_state* socket = capture->socket;
  const bool may_be_kafka = socket->kafka.confirmed || socket->kafka.requests.in_step;
  return thread->role == WL_ROLE_APPLICATION && !capture->has_frames && !may_be_kafka && !thread->io.target.datagram &&
         !thread->io.goroutine && !(settings.read_tls && socket->protocol == WL_PROTOCOL_TLS);
}

static __always_inline void tell_transfer(void* context, struct task_struct* task, struct thread* thread,
                                          struct sock* sock, __u32 length, bool is_send,
                                          const struct capture* capture) {
  const __u64 inode = capture->inode;
  clear_target(&thread->io.target);
  describe_socket(sock, inode, &thread->io.target);
  thread->io.api_key = capture->call_api_key;
  thread->io.goroutine = goroutine_of(user_registers(task));
  thread->io.streams = (struct wl_streams){};
  if (capture->socket && capture->has_frames)
    thread->io.streams = is_send ? capture->socket->http2.sent.told : capture->socket->http2.received.told;
  if (thread->io.target.type != WL_TARGET_NONE) {
    emit_io(thread, is_send ? WL_EVENT_SEND : WL_EVENT_RECEIVE, length);
  }
  if (!capture->socket || thread->io.target.accepted) return;
  if (capture->has_frames) take_header_excerpts(capture->socket, inode);
  if (capture->has_call_bytes) take_call_excerpt(thread, capture->socket, inode, thread->io.target.protocol, is_send);
  const bool is_reply = !is_send && capture->socket->unanswered_since != 0;
  time_call(context, thread, &capture->socket->unanswered_since, is_send);
  if (is_send) thread->sums.told_call_on = inode;
  if (!is_send && capture->socket->protocol == WL_PROTOCOL_TLS && (!settings.read_tls || is_tls_suspended(task)) &&
      !thread->io.goroutine)
    thread->last_read_of_tls = inode;
  if (is_reply && may_be_summed(thread, capture)) note_told_reply(&thread->sums, inode, thread->io.header.time);
}

static __always_inline struct socket_state* current_state_of(struct task_struct* task, struct thread* thread,
                                                             struct sock* sock, __u64 inode, bool is_send) {
  struct socket_state* socket = state_of_socket(inode, is_send);
  if (!socket) return is_tried_as_server(task) && is_accepted(sock) ? state_of_socket(inode, true) : 0;
  if (thread) catch_up_with_sums(thread, socket, inode);
  if (socket->is_read_at_tls_library && is_tls_suspended(task)) hide_wire(socket);
  return socket;
}

static __always_inline void on_transfer(void* context, struct task_struct* task, struct sock* sock, __u64 inode,
                                        __u32 length, bool is_send) {
  struct capture capture = {.inode = inode, .call_api_key = -1};
  if (capture.inode == 0 || (!is_member(&watched, task) && is_ignored(capture.inode))) return;
  struct thread* thread = watched_thread(task);
  if (thread && (is_summed(task, thread, inode, length, is_send) || (!is_send && reads_on(thread, inode)))) return;
  capture.socket = current_state_of(task, thread, sock, inode, is_send);
  const bool may_be_tls = !capture.socket || capture.socket->protocol == WL_PROTOCOL_UNKNOWN ||
                          capture.socket->protocol == WL_PROTOCOL_TLS || capture.socket->is_read_at_tls_library;
  if (settings.read_tls && may_be_tls && is_tcp_client(sock)) note_tls_socket(task, sock, inode, is_send);
  if (thread && capture.socket && BPF_CORE_READ(sock, sk_protocol) == IPPROTO_TCP)
    follow_link(thread, capture.socket, sock, inode, length, is_send);
  if (capture.socket && capture.socket->is_read_at_tls_library) return;
  const bool is_worth_an_event = !capture.socket || inspect_transfer(task, sock, length, is_send, &capture);
  if (capture.saw_consumer_request) watch(task);
  if (is_send && capture.socket && !is_member(&watched, task) && !(settings.read_tls && may_be_tls))
    ignore_if_fruitless(&capture);

  if (!thread) thread = watched_thread(task);
  if (!thread) return;
  // A reply's headers may come before its body.
  if (!is_worth_an_event && capture.has_frames && capture.socket && !capture.socket->is_accepted)
    take_header_excerpts(capture.socket, inode);
  if (!is_worth_an_event) return;
  tell_transfer(context, task, thread, sock, length, is_send, &capture);
}

static __always_inline void on_file_read(struct task_struct* task, struct thread* thread, struct file* file,
                                         __u64 bytes) {
  if (!is_stored(file)) return;
  clear_target(&thread->io.target);
  describe_stored_file(task, file, &thread->io.target);
  emit_io(thread, WL_EVENT_FILE_READ, bytes);
}

// Every transfer on the host comes here, so this reads the socket directly, with no helper.
static __always_inline bool is_worth_a_look(struct task_struct* task, struct sock* sock) {
  if (is_member(&watched, task)) return true;
  if (!settings.whole_host && !settings.has_cgroup && !is_member(&in_pid_scope, task)) return false;
  if (sock->sk_protocol != IPPROTO_TCP || (sock->sk_max_ack_backlog != 0 && !is_tried_as_server(task))) return false;
  const __u64 inode = inode_of_socket(sock);
  if (inode == 0 || is_ignored(inode)) return false;
  if (in_scope(task)) return true;
  ignore(inode);
  return false;
}

SEC("tp_btf/sock_send_length")
int BPF_PROG(on_socket_send, struct sock* sock, int length) {
  struct task_struct* task = bpf_get_current_task_btf();
  if (length > 0 && is_worth_a_look(task, sock)) on_transfer(ctx, task, sock, inode_of_socket(sock), length, true);
  return 0;
}

SEC("tp_btf/sock_recv_length")
int BPF_PROG(on_socket_receive, struct sock* sock, int length, int flags) {
  struct task_struct* task = bpf_get_current_task_btf();
  if (length > 0 && !(flags & (MSG_PEEK | MSG_ERRQUEUE)) && is_worth_a_look(task, sock))
    on_transfer(ctx, task, sock, inode_of_socket(sock), length, false);
  return 0;
}

// Fires for each batch of pages that a read takes from the page cache, always with the read's last page.
SEC("tp_btf/mm_filemap_get_pages")
int BPF_PROG(on_cached_read, struct address_space* mapping, unsigned long first_page, unsigned long last_page) {
  struct task_struct* task = bpf_get_current_task_btf();
  struct thread* thread = watched_thread(task);
  if (!thread) return 0;
  const __u64 inode = BPF_CORE_READ(mapping, host, i_ino);
  const bool continues =
      inode == thread->read_inode && last_page == thread->read_last_page && first_page > thread->read_first_page;
  thread->read_inode = inode;
  thread->read_first_page = first_page;
  thread->read_last_page = last_page;

  struct system_call call;
  read_system_call(task, &call);
  if (continues || activity_of(call.number) != WL_ACTIVITY_READ) return 0;
  const __u64 size = BPF_CORE_READ(mapping, host, i_size);
  const __u64 start = first_page * settings.page_bytes;
  const __u64 asked = buffer_form_of(call.number) == BUFFER_PLAIN ? call.argument[2]
                                                                  : (last_page + 1 - first_page) * settings.page_bytes;
  if (start < size)
    on_file_read(task, thread, file_at(task, call.argument[0]), asked < size - start ? asked : size - start);
  return 0;
}

SEC("tp_btf/sys_exit")
int BPF_PROG(on_syscall_exit, struct pt_regs* regs, long result) {
  if (result <= 0) return 0;
  const enum wl_activity activity = activity_of(syscall_number(regs));
  if (activity != WL_ACTIVITY_READ && activity != WL_ACTIVITY_WRITE) return 0;
  struct task_struct* task = bpf_get_current_task_btf();
  if (!is_member(&watched, task) && (!settings.sockets_at_syscall_exit || !in_scope(task))) return 0;

  struct system_call call;
  read_system_call(task, &call);
  struct file* file = file_at(task, call.argument[0]);
  if (type_of_file(file) == S_IFSOCK) {
    if (!settings.sockets_at_syscall_exit || (receive_flags(&call) & (MSG_PEEK | MSG_ERRQUEUE))) return 0;
    const __u64 inode = BPF_CORE_READ(file, f_inode, i_ino);
    if (activity == WL_ACTIVITY_WRITE) {
      on_transfer(ctx, task, sock_of_file(file), inode, result, true);
    } else {
      on_transfer(ctx, task, sock_of_file(file), inode, result, false);
    }
  } else if (settings.files_at_syscall_exit && activity == WL_ACTIVITY_READ) {
    struct thread* thread = watched_thread(task);
    if (thread) on_file_read(task, thread, file, result);
  }
  return 0;
}
