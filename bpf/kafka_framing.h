// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// Follows Kafka's frames on a client's socket, to decide which bytes may leave the kernel.
// Plain C with no helpers: the unit tests compile it too.
#pragma once

#include <linux/types.h>
#include <stdbool.h>

#define WL_INLINE static inline __attribute__((always_inline))

enum {
  WL_REQUEST_HEADER_BYTES = 14,  // length, key, version, correlation ID, the client ID's length
  WL_RESPONSE_HEADER_BYTES = 8,  // length, correlation ID
  WL_LARGEST_FRAME = 1 << 30,
  WL_PENDING_REQUESTS = 16,
};

enum wl_api {
  WL_API_FETCH = 1,
  WL_API_LIST_OFFSETS = 2,
  WL_API_METADATA = 3,
  WL_API_OFFSET_COMMIT = 8,
  WL_API_OFFSET_FETCH = 9,
  WL_API_JOIN_GROUP = 11,
  WL_API_HEARTBEAT = 12,
  WL_API_LEAVE_GROUP = 13,
  WL_API_SYNC_GROUP = 14,
  WL_API_VERSIONS = 18,
  WL_API_TXN_OFFSET_COMMIT = 28,
  WL_API_CONSUMER_GROUP_HEARTBEAT = 68,
  WL_API_SHARE_GROUP_HEARTBEAT = 76,
  WL_API_SHARE_FETCH = 78,
  WL_API_STREAMS_GROUP_HEARTBEAT = 88,
  WL_HIGHEST_PLAUSIBLE_API = 110,
  WL_HIGHEST_PLAUSIBLE_VERSION = 63,
};

struct wl_request_id {
  __s32 correlation_id;
  __s16 api_key;
  __s16 api_version;
};

// One direction of a connection.
struct wl_flow {
  struct wl_request_id frame;
  __u32 body_length;
  __u32 body_left;  // 0 while a header is being read
  __s16 client_id_length;
  __u8 header[16];
  __u8 header_bytes;
  bool in_step;  // the last header was valid, and no byte has been missed since
  bool copy;
};

struct wl_connection {
  struct wl_flow requests;
  struct wl_flow responses;
  struct wl_request_id pending[WL_PENDING_REQUESTS];
  __s32 last_fetch;  // its correlation ID
  __u16 pending_mask;
  bool awaits_fetch;  // the header of its response has not been read
  bool confirmed;     // a response has matched a request
};

enum wl_header_step { WL_HEADER_INCOMPLETE, WL_HEADER_VALID, WL_HEADER_INVALID };

// Requests that a consumer makes by itself, and that are never a handler's call.
WL_INLINE bool wl_is_consumer_routine(__s16 api_key) {
  return api_key == WL_API_FETCH || (api_key >= WL_API_JOIN_GROUP && api_key <= WL_API_SYNC_GROUP) ||
         api_key == WL_API_CONSUMER_GROUP_HEARTBEAT || api_key == WL_API_SHARE_GROUP_HEARTBEAT ||
         api_key == WL_API_SHARE_FETCH || api_key == WL_API_STREAMS_GROUP_HEARTBEAT;
}

WL_INLINE bool wl_is_decoded(__s16 api_key) {
  return (wl_is_consumer_routine(api_key) && api_key != WL_API_SHARE_FETCH) || api_key == WL_API_LIST_OFFSETS ||
         api_key == WL_API_METADATA || api_key == WL_API_OFFSET_COMMIT || api_key == WL_API_OFFSET_FETCH ||
         api_key == WL_API_VERSIONS || api_key == WL_API_TXN_OFFSET_COMMIT;
}

WL_INLINE __s16 wl_int16(const __u8* bytes) { return (__s16)(bytes[0] << 8 | bytes[1]); }

WL_INLINE __s32 wl_int32(const __u8* bytes) {
  return (__s32)((__u32)bytes[0] << 24 | (__u32)bytes[1] << 16 | (__u32)bytes[2] << 8 | bytes[3]);
}

WL_INLINE enum wl_header_step wl_lose_step(struct wl_flow* flow) {
  flow->in_step = false;
  flow->copy = false;
  flow->header_bytes = 0;
  flow->body_left = 0;
  return WL_HEADER_INVALID;
}

WL_INLINE bool wl_header_is_whole(struct wl_flow* flow, __u8 byte, __u8 size) {
  flow->header[flow->header_bytes & 15] = byte;
  if (++flow->header_bytes < size) return false;
  flow->header_bytes = 0;
  return true;
}

WL_INLINE enum wl_header_step wl_begin_body(struct wl_flow* flow, __u32 length, bool copy) {
  flow->body_length = length;
  flow->body_left = length;
  flow->copy = copy;
  flow->in_step = true;
  return WL_HEADER_VALID;
}

// `rest_of_call` is how many bytes the same system call moved after this one. Out of step, a request is believed
// only if it ends exactly with the call. After WL_HEADER_INVALID the caller skips the rest of the call.
WL_INLINE enum wl_header_step wl_request_header_byte(struct wl_connection* connection, __u8 byte, __u32 rest_of_call) {
  struct wl_flow* flow = &connection->requests;
  if (!wl_header_is_whole(flow, byte, WL_REQUEST_HEADER_BYTES)) return WL_HEADER_INCOMPLETE;

  const __u32 body = (__u32)wl_int32(flow->header) - (WL_REQUEST_HEADER_BYTES - 4);
  flow->frame.api_key = wl_int16(flow->header + 4);
  flow->frame.api_version = wl_int16(flow->header + 6);
  flow->frame.correlation_id = wl_int32(flow->header + 8);
  flow->client_id_length = wl_int16(flow->header + 12);
  if (body > WL_LARGEST_FRAME || (!flow->in_step && body != rest_of_call)) return wl_lose_step(flow);
  if ((__u16)flow->frame.api_key > WL_HIGHEST_PLAUSIBLE_API) return wl_lose_step(flow);
  if ((__u16)flow->frame.api_version > WL_HIGHEST_PLAUSIBLE_VERSION) return wl_lose_step(flow);
  if (flow->client_id_length < -1 || flow->client_id_length > (__s32)body) return wl_lose_step(flow);

  const __u32 slot = (__u32)flow->frame.correlation_id % WL_PENDING_REQUESTS;
  connection->pending[slot] = flow->frame;
  connection->pending_mask |= (__u16)(1U << slot);
  // Other length-prefixed protocols can pass the checks above with zeros, but not with a client ID as well.
  const bool is_kafka = connection->confirmed || flow->client_id_length > 0;
  if (is_kafka && flow->frame.api_key == WL_API_FETCH) {
    connection->last_fetch = flow->frame.correlation_id;
    connection->awaits_fetch = true;
  }
  return wl_begin_body(flow, body, is_kafka && wl_is_decoded(flow->frame.api_key));
}

// Out of step, a response is believed only if it answers a request that was seen.
WL_INLINE enum wl_header_step wl_response_header_byte(struct wl_connection* connection, __u8 byte) {
  struct wl_flow* flow = &connection->responses;
  if (!wl_header_is_whole(flow, byte, WL_RESPONSE_HEADER_BYTES)) return WL_HEADER_INCOMPLETE;

  const __u32 body = (__u32)wl_int32(flow->header) - (WL_RESPONSE_HEADER_BYTES - 4);
  const __s32 correlation_id = wl_int32(flow->header + 4);
  const __u32 slot = (__u32)correlation_id % WL_PENDING_REQUESTS;
  if (body > WL_LARGEST_FRAME) return wl_lose_step(flow);
  flow->frame = connection->pending[slot];
  if (!(connection->pending_mask >> slot & 1) || flow->frame.correlation_id != correlation_id) {
    flow->frame.api_key = -1;
    return flow->in_step ? wl_begin_body(flow, body, false) : wl_lose_step(flow);
  }
  connection->pending_mask &= (__u16) ~(1U << slot);
  connection->confirmed = true;
  if (correlation_id == connection->last_fetch) connection->awaits_fetch = false;
  return wl_begin_body(flow, body, wl_is_decoded(flow->frame.api_key));
}

WL_INLINE bool wl_is_reading_fetch(const struct wl_flow* responses) {
  return responses->body_left > 0 && responses->frame.api_key == WL_API_FETCH;
}

WL_INLINE bool wl_is_fetch_unanswered(const struct wl_connection* connection) {
  return connection->awaits_fetch || wl_is_reading_fetch(&connection->responses);
}

// The stated size of the Fetch response that has been begun, or 0. A client may read only that, and give up.
WL_INLINE __u32 wl_begun_answer_bytes(const struct wl_connection* connection) {
  const struct wl_flow* flow = &connection->responses;
  if (wl_is_reading_fetch(flow)) return flow->body_length + (WL_RESPONSE_HEADER_BYTES - 4);
  const bool is_only_request = (connection->pending_mask & (connection->pending_mask - 1)) == 0;
  const bool has_length = flow->in_step && flow->body_left == 0 && flow->header_bytes >= 4;
  return connection->awaits_fetch && is_only_request && has_length ? (__u32)wl_int32(flow->header) : 0;
}
