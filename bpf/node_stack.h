// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// Follows a Node thread's frame pointers while the thread stands still. Of each JavaScript frame it takes the function.
#pragma once

#include "user_words.h"

enum {
  WL_MOST_NODE_FRAMES = 256,
  // One more than is shown, to tell a stack that is cut short.
  WL_MOST_NODE_WORDS = (WL_STACK_FRAMES + 1) * WL_NODE_WORDS,
  WL_HEAP_OBJECT_TAG = 1,
  // Under a JavaScript frame's pointer.
  WL_CONTEXT_SLOT = 8,
  WL_FUNCTION_SLOT = 16,
  WL_ARGUMENT_COUNT_SLOT = 24,
  WL_MOST_ARGUMENTS = 1 << 16,
};

struct wl_node_walk {
  const struct wl_node_guide* guide;
  struct wl_stack_links* links;
  __u64 frame;
  __u64 lowest;  // what lies under it belongs to a callee, or has yet to be written
};

static inline __u64 wl_field_of(__u64 object, __u32 offset) { return wl_word_at(object - WL_HEAP_OBJECT_TAG + offset); }

// Zero for a frame of any other kind.
static inline __u64 wl_function_in(const struct wl_node_guide* guide, __u64 frame) {
  const __u64 function = wl_word_at(frame - WL_FUNCTION_SLOT);
  if ((function & wl_word_at(frame - WL_CONTEXT_SLOT) & WL_HEAP_OBJECT_TAG) == 0) return 0;
  if (wl_word_at(frame - WL_ARGUMENT_COUNT_SLOT) > WL_MOST_ARGUMENTS) return 0;
  const __u16 type = (__u16)wl_field_of(wl_field_of(function, 0), guide->type_at);
  return type >= guide->first_function_type && type <= guide->last_function_type ? function : 0;
}

static long wl_keep_next_node_frame(__u32 step, struct wl_node_walk* walk) {
  (void)step;
  const __u64 frame = walk->frame;
  const __u64 count = walk->links->count;
  if (frame < walk->lowest || frame % sizeof(frame) != 0 || count >= WL_MOST_NODE_WORDS) return 1;
  const __u64 function = frame - WL_ARGUMENT_COUNT_SLOT >= walk->lowest ? wl_function_in(walk->guide, frame) : 0;
  walk->frame = wl_word_at(frame);
  walk->lowest = frame + sizeof(frame);
  if (function == 0) return 0;
  // A closure is soon moved or freed, and what all closures of a function share is not.
  __u64* words = &walk->links->words[count];
  words[WL_NODE_SHARED] = wl_field_of(function, walk->guide->shared_at);
  words[WL_NODE_NAME] = wl_field_of(words[WL_NODE_SHARED], walk->guide->name_at);
  walk->links->count = count + WL_NODE_WORDS;
  return 0;
}

// `links` comes with its fixed part zeroed.
static inline void wl_find_node_links(const struct wl_node_guide* guide, const struct wl_frame_registers* top,
                                      struct wl_stack_links* links) {
  struct wl_node_walk walk = {guide, links, top->fp, top->sp};
  bpf_loop(WL_MOST_NODE_FRAMES, wl_keep_next_node_frame, &walk, 0);
}
