// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#pragma once

#include "protocols.h"
#include "socket_table.h"
#include "state.h"

// The sent stream holds a write's buffers.
static __noinline void sniff(struct socket_state* socket) {
  __u8 start[WL_SNIFFED_BYTES] = {};
  bpf_probe_read_user(start, at_most(socket->sent.piece_left, sizeof(start)), (const void*)socket->sent.piece);
  socket->protocol = wl_sniff(start, socket->sent.call_left);
  socket->is_postgres_over_tls |= wl_is_ssl_request(start, socket->sent.call_left);
}
