// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// For the walkers of runtimes' stacks. They are plain C with two helpers, bpf_probe_read_user and bpf_loop: the unit
// tests compile them too.
#pragma once

#include <stdbool.h>

#include "whylag/kernel_events.h"

static inline __u64 wl_word_at(__u64 address) {
  __u64 word = 0;
  bpf_probe_read_user(&word, sizeof(word), (const void*)address);  // NOLINT(performance-no-int-to-ptr)
  return word;
}
