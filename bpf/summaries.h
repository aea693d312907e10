// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// A Fetch response that may not be copied whole, for its cost or under --no-payload, is copied without its records.
#pragma once

#include "chunks.h"

enum { LONGEST_RUN = SMALL_CHUNK, LONGEST_ENDING = 65536 };

// A response's header has just been read.
static __always_inline void choose_how_to_copy(struct capture* capture) {
  struct wl_flow* flow = &capture->socket->kafka.responses;
  struct summariser* summariser = &capture->socket->summariser;
  summariser->is_active =
      flow->frame.api_key == WL_API_FETCH && !(settings.read_payload && affords_copy(capture->time, flow->body_length));
  if (flow->frame.api_key == WL_API_FETCH && !summariser->is_active)
    __sync_fetch_and_add(&promised_bytes, flow->body_length);
  if (!summariser->is_active) return;
  const __s16 version = flow->frame.api_version;
  flow->copy = version >= WL_OLDEST_WALKED_FETCH && version <= WL_NEWEST_WALKED_FETCH;
  summariser->uncopied = summariser->covers = 0;
  wl_begin_fetch_walk(&summariser->walk, version);
}

// The bytes that have just been walked, or with `is_summary` what stands for the records that have.
static __noinline void emit_walked(struct capture* capture, bool is_summary) {
  struct wl_flow* flow = &capture->socket->kafka.responses;
  struct summariser* summariser = &capture->socket->summariser;
  const __u32 covers = is_summary ? summariser->covers : summariser->uncopied;
  summariser->uncopied = summariser->covers = 0;
  struct wl_chunk* chunk = bpf_ringbuf_reserve(&byte_ring, sizeof(*chunk) + LONGEST_RUN, 0);
  if (!chunk) {
    count_loss();
    flow->copy = false;
    return;
  }
  *chunk = chunk_at(capture, flow, false, is_summary ? sizeof(summariser->records) : covers);
  chunk->body_offset -= covers;
  chunk->covers = covers;
  chunk->is_summarised = true;
  if (is_summary) {
    *(struct wl_records*)(chunk + 1) = summariser->records;
  } else {
    bpf_probe_read_user(chunk + 1, at_most(covers, LONGEST_RUN),
                        (const void*)(capture->socket->received.piece - covers));
  }
  bpf_ringbuf_submit(chunk, wakeup_flag(&byte_ring));
}

static __always_inline __u32 least(__u32 one, __u32 other) { return one < other ? one : other; }

// Each of these returns how many of the `available` bytes at `source` it has dealt with.
static __always_inline __u32 walk_records(struct summariser* summariser, __u64 source, __u32 available) {
  struct wl_fetch_walk* walk = &summariser->walk;
  if (summariser->covers == 0) {
    summariser->records = (struct wl_records){};
    summariser->batch_left = summariser->header_bytes = 0;
  }
  available = least(available, walk->records_left);
  __u32 taken = 0;
  if (summariser->batch_left == 0) {
    const __u64 held = at_most(summariser->header_bytes, WL_BATCH_HEADER_BYTES);
    const __u64 length = at_most(least(available, WL_BATCH_HEADER_BYTES - held), WL_BATCH_HEADER_BYTES);
    bpf_probe_read_user(summariser->header + held, length, (const void*)source);
    taken = length;
    summariser->header_bytes = held + length;
    if (summariser->header_bytes == WL_BATCH_HEADER_BYTES) {
      summariser->header_bytes = 0;
      summariser->batch_left =
          wl_add_batch(&summariser->records, summariser->header, walk->records_left + held) - WL_BATCH_HEADER_BYTES;
    }
  }
  const __u32 skipped = least(available - taken, summariser->batch_left);
  summariser->batch_left -= skipped;
  walk->records_left -= taken + skipped;
  summariser->covers += taken + skipped;
  return taken + skipped;
}

static __always_inline __u32 walk_fields(struct summariser* summariser, __u64 source, __u32 available) {
  struct wl_fetch_walk* walk = &summariser->walk;
  __u32 taken = least(available, LONGEST_RUN - summariser->uncopied);
  if (walk->plain_left > 0) {
    taken = least(taken, walk->plain_left);
    walk->plain_left -= taken;
  } else if (walk->field != WL_FIELD_END) {
    __u8 byte = 0;
    bpf_probe_read_user(&byte, 1, (const void*)source);
    wl_fetch_field_byte(walk, byte);
    taken = 1;
  }
  summariser->uncopied += taken;
  return taken;
}

static __noinline void summarise(struct capture* capture, __u32 available) {
  struct stream* stream = &capture->socket->received;
  struct wl_flow* flow = &capture->socket->kafka.responses;
  struct summariser* summariser = &capture->socket->summariser;
  const bool is_in_records = summariser->walk.records_left > 0;
  // So long an ending means that the walk has gone astray, and may be among records.
  if (!is_in_records && summariser->walk.field == WL_FIELD_END && flow->body_left > LONGEST_ENDING) {
    flow->copy = false;
    return;
  }
  const __u32 taken = is_in_records ? walk_records(summariser, stream->piece, available)
                                    : walk_fields(summariser, stream->piece, available);
  flow->body_left -= taken;
  advance(stream, taken);
  const bool is_due = summariser->walk.records_left > 0 || taken == available || summariser->uncopied >= LONGEST_RUN;
  if (is_in_records ? summariser->walk.records_left == 0 : is_due) emit_walked(capture, is_in_records);
}
