// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// Follows a CPython thread's frames while the thread stands still. Of each it takes the code and the place in it.
#pragma once

#include "user_words.h"

enum {
  WL_MOST_PYTHON_THREADS = 1024,
  // One more than is shown, to tell a stack that is cut short.
  WL_MOST_PYTHON_WORDS = (WL_STACK_FRAMES + 1) * WL_PYTHON_WORDS,
  // From this owner on, a frame only marks where C called the interpreter.
  WL_FIRST_OWNER_IN_C = 3,
  WL_REFERENCE_TAGS = 3,
};

struct wl_python_walk {
  const struct wl_python_guide* guide;
  struct wl_stack_links* links;
  __u64 posix_thread;
  __u64 thread;
  __u64 frame;
};

// The state of a thread that has yet to start may bear its parent's ID, and has no frame.
static long wl_try_next_python_thread(__u32 step, struct wl_python_walk* walk) {
  (void)step;
  const struct wl_python_guide* guide = walk->guide;
  if (wl_word_at(walk->thread + guide->thread_id_at) == walk->posix_thread) {
    walk->frame = wl_word_at(walk->thread + guide->frame_at);
    if (guide->has_cframe != 0) walk->frame = wl_word_at(walk->frame + guide->frame_in_cframe_at);
  }
  walk->thread = wl_word_at(walk->thread + guide->next_thread_at);
  return walk->thread == 0 || walk->frame != 0 ? 1 : 0;
}

static long wl_keep_next_python_frame(__u32 step, struct wl_python_walk* walk) {
  (void)step;
  const struct wl_python_guide* guide = walk->guide;
  const __u64 frame = walk->frame;
  const __u64 count = walk->links->count;
  if (frame == 0 || count >= WL_MOST_PYTHON_WORDS) return 1;
  walk->frame = wl_word_at(frame + guide->caller_at);
  if (guide->owner_at != 0 && (__u8)wl_word_at(frame + guide->owner_at) >= WL_FIRST_OWNER_IN_C) return 0;
  const __u64 code = wl_word_at(frame + guide->code_at) & ~(__u64)WL_REFERENCE_TAGS;
  const __u64 instruction = wl_word_at(frame + guide->instruction_at);
  __u64* words = &walk->links->words[count];
  words[WL_PYTHON_CODE] = code;
  // By this, userspace tells the code from any that takes its place before it is read.
  words[WL_PYTHON_NAME] = wl_word_at(code + guide->name_at);
  words[WL_PYTHON_INSTRUCTION] = guide->owner_at != 0 ? instruction : (__u32)instruction;
  walk->links->count = count + WL_PYTHON_WORDS;
  return 0;
}

// `links` comes with its fixed part zeroed.
static inline void wl_find_python_links(const struct wl_python_guide* guide, __u64 posix_thread,
                                        struct wl_stack_links* links) {
  struct wl_python_walk walk = {guide, links, posix_thread, wl_word_at(guide->threads), 0};
  bpf_loop(WL_MOST_PYTHON_THREADS, wl_try_next_python_thread, &walk, 0);
  bpf_loop(WL_MOST_PYTHON_WORDS, wl_keep_next_python_frame, &walk, 0);
}
