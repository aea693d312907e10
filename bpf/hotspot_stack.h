// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// Picks out of a Java thread's stack the words that link its frames, while the thread stands still. Compiled frames
// have no frame pointer, so userspace walks them by their sizes. Locals and operands stay in the kernel.
#pragma once

#include "user_words.h"

enum {
  WL_WORD_BYTES = sizeof(__u64),
  WL_MOST_JAVA_THREADS = 8192,
  WL_MOST_SEARCHED_WORDS = 4096,
  WL_WORDS_AT_ONCE = 16,
  // A ConstMethod's fields, and the most bytecode that can follow them.
  WL_LARGEST_CONST_METHOD = 128 + 65535,
};

// 0 unless `sp` is in that thread's stack.
static inline __u64 wl_stack_base_above(const struct wl_hotspot_guide* guide, __u64 java_thread, __u64 sp) {
  if (java_thread == 0) return 0;
  const __u64 base = wl_word_at(java_thread + guide->stack_base_at);
  return sp < base && base - sp <= wl_word_at(java_thread + guide->stack_size_at) ? base : 0;
}

struct wl_thread_search {
  const struct wl_hotspot_guide* guide;
  __u64 sp;
  __u64 next;  // the address of the pointer to the next thread
  __u64 found;
};

static long wl_try_next_thread(__u32 step, struct wl_thread_search* search) {
  (void)step;
  const __u64 thread = wl_word_at(search->next);
  const __u32 link = search->guide->next_thread_at;
  search->next = link != 0 ? thread + link : search->next + WL_WORD_BYTES;
  search->found = wl_stack_base_above(search->guide, thread, search->sp) != 0 ? thread : 0;
  return thread == 0 || search->found != 0 ? 1 : 0;
}

// By its stack, which needs no thread ID and so no PID namespace. 0 for none.
static inline __u64 wl_find_java_thread(const struct wl_hotspot_guide* guide, __u64 sp) {
  struct wl_thread_search search = {guide, sp, guide->threads, 0};
  __u32 most = WL_MOST_JAVA_THREADS;
  if (guide->next_thread_at == 0) {
    const __u64 list = wl_word_at(guide->threads);
    const __u32 length = wl_word_at(list + guide->list_length_at);
    search.next = wl_word_at(list + guide->list_array_at);
    if (length < most) most = length;
  }
  bpf_loop(most, wl_try_next_thread, &search, 0);
  return search.found;
}

struct wl_link_search {
  const struct wl_hotspot_guide* guide;
  struct wl_stack_links* links;
  __u64 stack_base;
  __u64 words[WL_WORDS_AT_ONCE];
};

static inline bool wl_is_generated_code(const struct wl_hotspot_guide* guide, __u64 address) {
  return guide->code_begin <= address && address < guide->code_end;
}

static inline bool wl_is_in_stack(const struct wl_link_search* search, __u64 address) {
  return search->links->begin <= address && address < search->stack_base && address % WL_WORD_BYTES == 0;
}

static inline void wl_keep_link(struct wl_stack_links* links, __u64 place, __u64 word) {
  const __u64 count = links->count;
  if (count >= WL_STACK_WORDS || word >> WL_ADDRESS_BITS != 0 || place < links->begin) return;
  links->words[count] = (place - links->begin) / WL_WORD_BYTES << WL_ADDRESS_BITS | word;
  links->count = count + 1;
}

static inline __u64 wl_slot_under(__u64 fp, __u64 slot) { return fp - slot * WL_WORD_BYTES; }

// Only if they are a method and a place in its bytecode. A native method has none.
static inline void wl_keep_interpreted_frame(const struct wl_link_search* search, __u64 fp) {
  const struct wl_hotspot_guide* guide = search->guide;
  if (!wl_is_in_stack(search, wl_word_at(wl_slot_under(fp, guide->sender_sp_slot)))) return;
  const __u64 method = wl_word_at(wl_slot_under(fp, guide->method_slot));
  const __u64 bytecode = wl_word_at(wl_slot_under(fp, guide->bytecode_slot));
  const __u64 const_method = wl_word_at(method + guide->const_method_at);
  if (const_method == 0 || (bytecode != 0 && bytecode - const_method >= WL_LARGEST_CONST_METHOD)) return;
  wl_keep_link(search->links, wl_slot_under(fp, guide->method_slot), method);
  wl_keep_link(search->links, wl_slot_under(fp, guide->bytecode_slot), bytecode);
}

static long wl_try_next_word(__u32 step, struct wl_link_search* search) {
  struct wl_stack_links* links = search->links;
  const __u64 place = links->end;
  const __u32 most_links_of_a_word = 3;
  if (place >= search->stack_base || links->count + most_links_of_a_word > WL_STACK_WORDS) return 1;
  const __u64 index = step % WL_WORDS_AT_ONCE;
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  if (index == 0 && bpf_probe_read_user(search->words, sizeof(search->words), (const void*)place) != 0) return 1;
  const __u64 word = search->words[index];
  links->end = place + WL_WORD_BYTES;
  const bool is_code = wl_is_generated_code(search->guide, word);
  if (is_code || wl_is_in_stack(search, word)) wl_keep_link(links, place, word);
  if (is_code) wl_keep_interpreted_frame(search, place - WL_WORD_BYTES);
  return 0;
}

// `links` comes with its fixed part zeroed, and stays so if `sp` is not in the thread's stack.
static inline void wl_find_java_links(const struct wl_hotspot_guide* guide, __u64 java_thread,
                                      const struct wl_frame_registers* registers, struct wl_stack_links* links) {
  struct wl_link_search search = {guide, links, wl_stack_base_above(guide, java_thread, registers->sp), {0}};
  if (search.stack_base == 0) return;
  struct wl_frame_registers top = *registers;
  links->begin = top.sp;
  const __u64 last_sp = wl_word_at(java_thread + guide->last_sp_at);
  if (!wl_is_generated_code(guide, top.pc) && wl_is_in_stack(&search, last_sp)) {
    links->has_left_runtime = 1;
    // Where the JVM has not saved the program counter, it is the return address under the frame.
    links->begin = last_sp - WL_WORD_BYTES;
    top.pc = wl_word_at(java_thread + guide->last_pc_at);
    top.sp = last_sp;
    top.fp = wl_word_at(java_thread + guide->last_fp_at);
  }
  // Compiled code may keep a local in that register.
  if (!wl_is_in_stack(&search, top.fp)) top.fp = 0;
  links->top = top;
  links->end = links->begin;
  bpf_loop(WL_MOST_SEARCHED_WORDS, wl_try_next_word, &search, 0);
}
