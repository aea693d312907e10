// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// Names a peer's protocol from the start of a request.
// Plain C with no helpers: the unit tests compile it too.
#pragma once

#include "http2_frames.h"

enum { WL_SNIFFED_BYTES = 16 };

WL_INLINE bool wl_has_frames(__u8 protocol) { return protocol == WL_PROTOCOL_HTTP2 || protocol == WL_PROTOCOL_GRPC; }

// PostgreSQL's request to go on with TLS.
WL_INLINE bool wl_is_ssl_request(const __u8* start, __u32 length) {
  return length == 8 && wl_int32(start) == 8 && wl_int32(start + 4) == 80877103;
}

WL_INLINE bool wl_is_digit(__u8 byte) { return byte >= '0' && byte <= '9'; }

// `start` holds WL_SNIFFED_BYTES of a write of `length` bytes, padded with zeros.
WL_INLINE enum wl_protocol wl_sniff(const __u8* start, __u32 length) {
  if (start[0] >= 0x14 && start[0] <= 0x17 && start[1] == 3 && start[2] >= 1 && start[2] <= 4) return WL_PROTOCOL_TLS;
  if (start[0] == '*' && wl_is_digit(start[1]) && (start[2] == '\r' || (wl_is_digit(start[2]) && start[3] == '\r'))) {
    return WL_PROTOCOL_REDIS;
  }
  const __u32 message_length = (__u32)wl_int32(start + 1);
  if ((start[0] == 'Q' || start[0] == 'P' || start[0] == 'B') && message_length > 4 && message_length < length) {
    return WL_PROTOCOL_POSTGRES;
  }
  // A command packet: a query, or a statement to prepare or execute.
  const __u32 packet_length = start[0] | start[1] << 8 | start[2] << 16;
  const bool is_whole_packet = packet_length + 4 == length || (start[4] == 0x16 && packet_length + 4 < length);
  if (is_whole_packet && start[3] == 0 && (start[4] == 0x03 || start[4] == 0x16 || start[4] == 0x17))
    return WL_PROTOCOL_MYSQL;
  // OP_MSG, which answers nothing.
  if (wl_int32(start + 8) == 0 && (__u32)wl_int32(start + 12) == 0xdd070000 && start[3] < 4) return WL_PROTOCOL_MONGODB;
  // Whole headers, on a stream that a client opens.
  if (start[3] == WL_HTTP2_HEADERS && (start[4] & ~0x21) == 0x04 && start[5] < 0x80 && (start[8] & 1) &&
      WL_HTTP2_HEADER_BYTES + wl_http2_body_bytes(start) <= length)
    return WL_PROTOCOL_HTTP2;
  switch (wl_int32(start)) {
    case 0x50524920:  // "PRI "
      return start[4] == '*' ? WL_PROTOCOL_HTTP2 : WL_PROTOCOL_UNKNOWN;
    case 0x47455420:  // "GET "
    case 0x504f5354:  // "POST"
    case 0x50555420:  // "PUT "
    case 0x48454144:  // "HEAD"
    case 0x50415443:  // "PATC"
    case 0x44454c45:  // "DELE"
      return start[4] == '/' || start[5] == '/' || start[6] == '/' || start[7] == '/' ? WL_PROTOCOL_HTTP
                                                                                      : WL_PROTOCOL_UNKNOWN;
    default: return WL_PROTOCOL_UNKNOWN;
  }
}
