// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// What TCP knows of the way to a peer. It is told once a second, and for each call that it has held up.
#pragma once

#include "targets.h"

enum { BETWEEN_LINK_EVENTS_NS = 1000000000, SHORTEST_HOLD_US = 1000, NAGLE_OFF = 1, CHRONO_RECEIVE_WINDOW = 1 };
enum { FEW_PACKETS = 16 << 10, LONGEST_TRICKLE_NS = 100000000 };
// A live peer acknowledges within this, however long it takes to answer.
enum { LONGEST_DELAYED_ACK_US = 190000 };

static __always_inline void note_send_on_link(struct socket_state* socket, struct sock* sock, __u64 now) {
  struct tcp_sock* tcp = (struct tcp_sock*)sock;
  struct link_state* link = &socket->link;
  if (link->written_at_us == 0) {
    link->retransmissions = BPF_CORE_READ(tcp, total_retrans);
    link->duplicates = BPF_CORE_READ(tcp, dsack_dups);
    link->out_of_order = BPF_CORE_READ(tcp, rcv_ooopack);
    link->window_ticks = BPF_CORE_READ(tcp, chrono_stat[CHRONO_RECEIVE_WINDOW]);
    link->first_sent_at = now;
    link->first_tick = bpf_jiffies64();
  }
  link->written_at_us = now / 1000;
  link->is_answered = false;
  link->hold = WL_HOLD_NONE;
  const __u32 unsent = BPF_CORE_READ(tcp, write_seq) - BPF_CORE_READ(tcp, snd_nxt);
  if (unsent == 0) return;
  const __u32 unacknowledged = BPF_CORE_READ(tcp, write_seq) - BPF_CORE_READ(tcp, snd_una);
  const bool may_be_nagles =
      unsent < BPF_CORE_READ(tcp, mss_cache) && !(BPF_CORE_READ_BITFIELD_PROBED(tcp, nonagle) & NAGLE_OFF);
  link->hold = unacknowledged > BPF_CORE_READ(tcp, snd_wnd) ? WL_HOLD_ZERO_WINDOW
               : may_be_nagles                              ? WL_HOLD_NAGLE
                                                            : WL_HOLD_CONGESTION;
}

// A write that blocks shows only once it is over, but TCP counts the ticks for which the peer's window was full.
static __always_inline __u64 take_time_at_full_window(struct link_state* link, struct tcp_sock* tcp, __u64 now) {
  const __u32 ticks = BPF_CORE_READ(tcp, chrono_stat[CHRONO_RECEIVE_WINDOW]) - link->window_ticks;
  if (ticks == 0) return 0;
  link->window_ticks += ticks;
  return ticks * ((now - link->first_sent_at) / (bpf_jiffies64() - link->first_tick + 1)) / 1000;
}

// After quick replies, TCP sends a request's tail again before a slow peer's delayed acknowledgement is due. The peer
// then reports a duplicate. So does one whose reply was lost, but from past that reply's end.
static __always_inline void forget_needless_retransmissions(struct link_state* link, struct tcp_sock* tcp,
                                                            __s64 unacknowledged) {
  const __u32 duplicates = BPF_CORE_READ(tcp, dsack_dups) - link->duplicates;
  if (duplicates == 0) return;
  link->duplicates += duplicates;
  const bool had_replied = (__s32)(BPF_CORE_READ(tcp, snd_wl1) - BPF_CORE_READ(tcp, rcv_nxt)) >= 0;
  if (had_replied || unacknowledged > LONGEST_DELAYED_ACK_US) return;
  const __u32 untold = BPF_CORE_READ(tcp, total_retrans) - link->retransmissions;
  link->retransmissions += duplicates < untold ? duplicates : untold;
}

// TCP keeps when it sent the last bytes that have been acknowledged, and when they were.
static __noinline void note_reply_on_link(struct thread* thread, struct socket_state* socket, struct sock* sock,
                                          __u64 inode) {
  struct tcp_sock* tcp = (struct tcp_sock*)sock;
  struct link_state* link = &socket->link;
  const __u64 now = bpf_ktime_get_ns();
  const __u32 retransmissions = BPF_CORE_READ(tcp, total_retrans);
  const __u64 sent_at = BPF_CORE_READ(tcp, first_tx_mstamp);
  __s64 held = (__s64)(sent_at - link->written_at_us);
  const __s64 unacknowledged = (__s64)(BPF_CORE_READ(tcp, delivered_mstamp) - link->written_at_us);
  forget_needless_retransmissions(link, tcp, unacknowledged);
  enum wl_hold hold = retransmissions != link->retransmissions ? WL_HOLD_LOSS : link->hold;
  // A reply that was lost took the acknowledgement with it.
  if (hold <= WL_HOLD_LOSS &&
      unacknowledged > held + LONGEST_DELAYED_ACK_US + 2LL * BPF_CORE_READ(tcp, rtt_min.s[0].v)) {
    hold = WL_HOLD_LOSS;
    held = unacknowledged;
  }
  const __s64 at_full_window = (__s64)take_time_at_full_window(link, tcp, now);
  if (at_full_window > 0 && 2 * at_full_window > held) {
    hold = WL_HOLD_ZERO_WINDOW;
    held = at_full_window;
  }
  link->is_answered = true;
  if (held < SHORTEST_HOLD_US) hold = WL_HOLD_NONE;
  if (hold == WL_HOLD_NONE && now - link->told_at < BETWEEN_LINK_EVENTS_NS) return;

  struct wl_link* event = &thread->link;
  const __u32 out_of_order = BPF_CORE_READ(tcp, rcv_ooopack);
  event->header.type = WL_EVENT_LINK;
  event->header.time = link->told_at = now;
  event->socket = inode;
  event->round_trip_us = BPF_CORE_READ(tcp, rtt_min.s[0].v);
  event->held_us = hold == WL_HOLD_NONE ? 0 : held;
  event->retransmissions = retransmissions - link->retransmissions;
  event->out_of_order = out_of_order - link->out_of_order;
  event->peer = socket->peer;
  event->hold = hold;
  link->retransmissions = retransmissions;
  link->out_of_order = out_of_order;
  emit(thread, &event->header, sizeof(*event));
}

// A broker has the whole of a response before it sends any. If it pauses, it goes on with a socket buffer's worth,
// where a narrow link gives a few packets at a time.
static __noinline void note_part_of_response(struct thread* thread, struct socket_state* socket, struct sock* sock,
                                             __u64 inode, __u32 length) {
  struct tcp_sock* tcp = (struct tcp_sock*)sock;
  struct link_state* link = &socket->link;
  const __u64 now = bpf_ktime_get_ns();
  const bool is_drained = BPF_CORE_READ(tcp, rcv_nxt) == BPF_CORE_READ(tcp, copied_seq);
  if (socket->waiter.answer_bytes && is_drained && length <= FEW_PACKETS && now - link->drained_at < LONGEST_TRICKLE_NS)
    link->trickling += now - link->drained_at;
  link->drained_at = is_drained ? now : 0;
  if (link->trickling < LONGEST_TRICKLE_NS) return;
  thread->link = (struct wl_link){.header = {.time = now, .type = WL_EVENT_LINK},
                                  .socket = inode,
                                  .held_us = link->trickling / 1000,
                                  .peer = socket->peer,
                                  .hold = WL_HOLD_CONGESTION};
  link->trickling = 0;
  emit(thread, &thread->link.header, sizeof(thread->link));
}

static __always_inline void follow_link(struct thread* thread, struct socket_state* socket, struct sock* sock,
                                        __u64 inode, __u32 length, bool is_send) {
  if (!socket->peer.type && !is_accepted(sock)) read_ip_peer(sock, &socket->peer);
  if (!socket->peer.type || socket->peer.type == WL_TARGET_UNIX || socket->is_accepted) return;
  if (is_send) {
    socket->caller = (struct caller){thread->pid, thread->tid, (__u32)(bpf_get_current_pid_tgid() >> 32), thread->role};
    note_send_on_link(socket, sock, bpf_ktime_get_ns());
  } else if (socket->link.written_at_us != 0 && !socket->link.is_answered) {
    note_reply_on_link(thread, socket, sock, inode);
  }
  if (!is_send && socket->waiter.socket) note_part_of_response(thread, socket, sock, inode, length);
}
