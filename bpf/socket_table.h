// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// What is remembered of each socket of a process in scope.
#pragma once

#include "kafka_framing.h"
#include "kernel_types.h"

// How far the bytes of one system call have been walked. It lives in the map, where the verifier does not
// track its values from one turn of a loop to the next.
struct stream {
  __u64 piece;
  __u64 piece_left;
  __u64 next_vector;
  __u32 call_left;
  __u32 expected_sequence;
};

struct socket_state {
  __u8 protocol;
  __u8 address[16];  // where an unconnected datagram socket last sent
  __u16 port;
  bool is_read_at_tls_library;
  // Of a TLS session: its socket, whose peer is in `address` and `port`.
  __u8 peer_type;
  __u64 socket_inode;
  __u64 unanswered_since;
  struct stream sent;
  struct stream received;
  struct wl_connection kafka;
};

// A socket's inode, unlike its descriptor or its address in memory, is not reused when it closes.
// TLS sessions are here too, under IDs that have WL_TLS_SESSION_BIT.
struct {
  __uint(type, BPF_MAP_TYPE_LRU_HASH);
  __uint(max_entries, 16384);
  __type(key, __u64);
  __type(value, struct socket_state);
} sockets SEC(".maps") __weak;

// An accepted socket inherits its listener's backlog, which tells a server's end from a client's.
static __always_inline bool is_accepted(struct sock* sock) { return BPF_CORE_READ(sock, sk_max_ack_backlog) != 0; }

static __always_inline __u64 inode_of_socket(struct sock* sock) {
  return BPF_CORE_READ(sock, sk_socket, file, f_inode, i_ino);
}
