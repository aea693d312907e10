// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// Finds the calls that a process made before it was watched: when it last sent on each connection that it opened, and
// whether anything has come back.
#pragma once

#include "targets.h"

enum { MOST_SEARCHED_DESCRIPTORS = 1 << 16, MOST_FOUND_CALLS = 256, STATE_ESTABLISHED = 1, PROTOCOL_TCP = 6 };

// In microseconds, as TCP keeps its times.
enum { LONGEST_TWO_TICKS = 20000 };
// At most a second.
enum { TICKS_BEFORE_KEEP_ALIVE = 100 };

struct call_search {
  struct file** files;
  __u32 pid;
};

// Not in the search, where the verifier would follow the loop through each of their values.
static __u32 unanswered_calls;
static __u32 other_calls;

// TCP times its data only to the tick. Within one, the sign is a bare acknowledgement that was the last thing to come:
// either delayed, as a reply would not have let it be, or followed by no keep-alive's.
static __always_inline bool was_last_to_send(struct tcp_sock* tcp, __u64 sent) {
  const __u32 sent_tick = BPF_CORE_READ(tcp, lsndtime);
  const __s32 ticks_since_reply =
      (__s32)(sent_tick - BPF_CORE_READ((struct inet_connection_sock*)tcp, icsk_ack.lrcvtime));
  if (ticks_since_reply < 0 || ticks_since_reply > 1) return ticks_since_reply > 1;
  return BPF_CORE_READ(tcp, delivered_mstamp) > sent + LONGEST_TWO_TICKS ||
         (BPF_CORE_READ(tcp, snd_wl1) == BPF_CORE_READ(tcp, rcv_nxt) &&
          BPF_CORE_READ(tcp, rcv_tstamp) - sent_tick < TICKS_BEFORE_KEEP_ALIVE);
}

static long tell_of_open_call(__u32 descriptor, struct call_search* search) {
  struct file* file = 0;
  bpf_probe_read_kernel(&file, sizeof(void*), search->files + descriptor);
  if (!file || type_of_file(file) != S_IFSOCK) return 0;
  struct sock* sock = sock_of_file(file);
  if (BPF_CORE_READ(sock, sk_protocol) != PROTOCOL_TCP || BPF_CORE_READ(sock, sk_type) == SOCK_DGRAM ||
      BPF_CORE_READ(sock, __sk_common.skc_state) != STATE_ESTABLISHED || is_accepted(sock))
    return 0;
  struct tcp_sock* tcp = (struct tcp_sock*)sock;
  const __u64 sent = BPF_CORE_READ(tcp, first_tx_mstamp);
  const bool is_unanswered = was_last_to_send(tcp, sent);
  if (sent == 0 || (!is_unanswered && ++other_calls > MOST_FOUND_CALLS)) return 0;

  struct wl_found_call* event = bpf_ringbuf_reserve(&timing_ring, sizeof(*event), 0);
  if (!event) {
    count_loss();
    return 1;
  }
  __builtin_memset(event, 0, __builtin_offsetof(struct wl_found_call, target.name));
  event->header.time = bpf_ktime_get_ns();
  event->header.type = WL_EVENT_CALL_FOUND;
  event->header.pid = search->pid;
  event->sent = sent * 1000;
  event->is_sure = is_unanswered;
  event->round_trip_us = BPF_CORE_READ(tcp, rtt_min.s[0].v);
  event->is_unacknowledged = BPF_CORE_READ((struct inet_connection_sock*)tcp, icsk_retransmits) > 0;
  event->target.descriptor = (__s32)descriptor;
  describe_socket(sock, BPF_CORE_READ(file, f_inode, i_ino), &event->target);
  bpf_ringbuf_submit(event, 0);
  return is_unanswered && ++unanswered_calls >= MOST_FOUND_CALLS;
}

static __always_inline void tell_of_open_calls(struct task_struct* task, __u32 pid) {
  if (!bpf_core_field_exists(struct tcp_sock, first_tx_mstamp) ||
      !bpf_core_field_exists(struct tcp_sock, delivered_mstamp) || !bpf_core_field_exists(struct tcp_sock, lsndtime))
    return;
  struct call_search search = {BPF_CORE_READ(task, files, fdt, fd), pid};
  unanswered_calls = other_calls = 0;
  bpf_loop(at_most(BPF_CORE_READ(task, files, fdt, max_fds), MOST_SEARCHED_DESCRIPTORS), tell_of_open_call, &search, 0);
}
