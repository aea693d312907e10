// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// What is remembered of each socket of a process in scope.
#pragma once

#include "fetch_walk.h"
#include "http2_frames.h"
#include "kernel_types.h"
#include "serving.h"
#include "state.h"

// How far the bytes of one system call have been walked. It lives in the map, where the verifier does not
// track its values from one turn of a loop to the next.
struct stream {
  __u64 piece;
  __u64 piece_left;
  __u64 next_vector;
  __u32 call_left;
  __u32 expected_sequence;
};

static __always_inline void advance(struct stream* stream, __u64 bytes) {
  stream->piece += bytes;
  stream->piece_left -= bytes;
  stream->call_left -= bytes;
}

struct user_vector {
  __u64 base;
  __u64 length;
};

static __always_inline bool load_next_piece(struct stream* stream) {
  struct user_vector vector;
  if (!stream->next_vector || bpf_probe_read_user(&vector, sizeof(vector), (const void*)stream->next_vector)) {
    return false;
  }
  stream->piece = vector.base;
  stream->piece_left = vector.length;
  stream->next_vector += sizeof(vector);
  return true;
}

// A Fetch response of which all is copied but the records, for which there is a summary.
struct summariser {
  bool is_active;
  __u8 header_bytes;
  __u32 uncopied;  // bytes just before the stream's place, that have been walked
  __u32 batch_left;
  __u32 covers;
  struct wl_fetch_walk walk;
  struct wl_records records;
  __u8 header[2 * (WL_BATCH_HEADER_BYTES + 3)];  // the second half is for the verifier
};

// Who waits for a connection to open, or for the answer to a Fetch on it. It may end in an interrupt, with no task.
struct waiter {
  __u64 socket;  // as its chunks name it. 0 if no one waits
  __u32 pid;
  __u32 kernel_pid;
  __u32 answer_bytes;
};

// The thread that last sent on it, or that is connecting it.
struct caller {
  __u32 pid;
  __u32 tid;
  __u32 kernel_pid;
  __u8 role;
};

struct link_state {
  __u64 connecting_since;
  __u64 written_at_us;
  __u64 told_at;
  __u64 drained_at;     // by the last read, if it left nothing
  __u64 trickling;      // how long the reader has waited for small parts of Fetch responses, since it was last told
  __u64 first_sent_at;  // these two give the length of a tick
  __u64 first_tick;
  __u32 retransmissions;  // as last told
  __u32 duplicates;       // that the peer has reported, as of the last reply
  __u32 window_ticks;
  __u32 out_of_order;
  __u8 hold;
  bool is_answered;
};

// Bytes of a process's, of which an excerpt is to be taken.
struct excerpt_source {
  struct stream bytes;
  __u64 late_time;  // if they are the socket's deferred request: the time that its excerpt is to bear
  __u32 skipped;
  __u32 stream;
  __u32 sequence;
  __u8 protocol;
  bool is_request;
  bool is_cut;
  bool is_told_if_empty;
};

enum { MOST_HEADER_BLOCKS = 4 };

struct socket_state {
  __u8 protocol;
  // A connection's peer, once it has a type. Else where an unconnected datagram socket last sent.
  struct wl_peer peer;
  bool is_accepted;
  bool is_read_at_tls_library;
  __u8 fruitless_sends;  // in a row, of a process that is not watched
  __u64 socket_inode;    // of a TLS session
  __u64 unanswered_since;
  struct waiter waiter;
  struct caller caller;
  struct link_state link;
  bool has_told_host;
  bool is_postgres_over_tls;
  __u32 sends;
  __u32 header_block_count;  // of HTTP/2, in the present transfer
  struct excerpt_source header_blocks[MOST_HEADER_BLOCKS];
  struct deferred_request deferred;
  struct wl_serving serving;
  struct stream sent;
  struct stream received;
  struct wl_connection kafka;
  struct summariser summariser;
  struct wl_http2_connection http2;
};

// A socket's inode, unlike its descriptor or its address in memory, is not reused when it closes.
// TLS sessions are here too, under IDs that have WL_TLS_SESSION_BIT.
struct {
  __uint(type, BPF_MAP_TYPE_LRU_HASH);
  __uint(max_entries, 8192);
  __type(key, __u64);
  __type(value, struct socket_state);
} sockets SEC(".maps") __weak;

// An accepted socket inherits its listener's backlog, which tells a server's end from a client's.
static __always_inline bool is_accepted(struct sock* sock) { return BPF_CORE_READ(sock, sk_max_ack_backlog) != 0; }

// Only for a tracepoint's own argument, which can be read with no helper.
static __always_inline __u64 inode_of_socket(const struct sock* sock) {
  const struct socket* socket = sock->sk_socket;
  const struct file* file = socket ? socket->file : 0;
  return file ? file->f_inode->i_ino : 0;
}
