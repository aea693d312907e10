// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// Registers and system call numbers: all that the programs know of x86-64.
#pragma once

#include "kernel_types.h"

#include <asm/unistd.h>

#include "whylag/kernel_events.h"

struct pt_regs {
  unsigned long di, si, dx, cx, r8, r9, r10, r14, ax, bx, sp, orig_ax;
} __attribute__((preserve_access_index));

enum { PAGE_BYTES = 4096, LARGEST_GO_STACK = 1 << 30 };

struct system_call {
  long number;  // -1 in a fault or an interrupt
  __u64 argument[6];
};

static __always_inline long syscall_number(struct pt_regs* regs) { return (long)regs->orig_ax; }

static __always_inline struct pt_regs* user_registers(struct task_struct* task) {
  return (struct pt_regs*)bpf_task_pt_regs(task);
}

static __always_inline void read_system_call(struct task_struct* task, struct system_call* call) {
  struct pt_regs* regs = user_registers(task);
  *call = (struct system_call){syscall_number(regs), {regs->di, regs->si, regs->dx, regs->r10, regs->r8, regs->r9}};
}

// Go keeps the running goroutine in a register, and a goroutine begins with its stack's bounds. 0 outside Go.
static __always_inline __u64 goroutine_of(struct pt_regs* regs) {
  __u64 stack[2] = {};
  bpf_probe_read_user(stack, sizeof(stack), (const void*)regs->r14);
  return stack[0] <= regs->sp && regs->sp < stack[1] && stack[1] - stack[0] <= LARGEST_GO_STACK ? regs->r14 : 0;
}

struct function_call {
  __u64 argument[4];
  __u64 result;
};

static __always_inline struct function_call read_function_call(struct pt_regs* regs) {
  return (struct function_call){{regs->di, regs->si, regs->dx, regs->cx}, regs->ax};
}

// Go passes the first arguments, and the first results, in the same registers. What does not fit is on the stack.
struct go_call {
  __u64 word[2];
  __u64 stack;
  __u64 goroutine;
};

static __always_inline struct go_call read_go_call(struct pt_regs* regs) {
  return (struct go_call){{regs->ax, regs->bx}, regs->sp + sizeof(__u64), regs->r14};
}

static __always_inline bool is_plain_write(long number) { return number == __NR_write; }

static __always_inline enum wl_activity activity_of(long number) {
  switch (number) {
    case -1: return WL_ACTIVITY_FAULT;
    case __NR_read:
    case __NR_pread64:
    case __NR_readv:
    case __NR_preadv:
    case __NR_preadv2:
    case __NR_recvfrom:
    case __NR_recvmsg:
    case __NR_recvmmsg: return WL_ACTIVITY_READ;
    case __NR_write:
    case __NR_pwrite64:
    case __NR_writev:
    case __NR_pwritev:
    case __NR_pwritev2:
    case __NR_sendto:
    case __NR_sendmsg:
    case __NR_sendmmsg:
    case __NR_sendfile: return WL_ACTIVITY_WRITE;
    case __NR_fsync:
    case __NR_fdatasync:
    case __NR_sync_file_range:
    case __NR_syncfs:
    case __NR_ftruncate:
    case __NR_fallocate:
    case __NR_fadvise64:
    case __NR_readahead:
    case __NR_getdents64: return WL_ACTIVITY_SYNC;
    case __NR_open:
    case __NR_openat:
    case __NR_openat2:
    case __NR_stat:
    case __NR_lstat:
    case __NR_newfstatat:
    case __NR_statx:
    case __NR_rename:
    case __NR_renameat:
    case __NR_renameat2:
    case __NR_unlink:
    case __NR_unlinkat:
    case __NR_mkdir:
    case __NR_mkdirat:
    case __NR_sync:
    case __NR_msync: return WL_ACTIVITY_PATH;
    case __NR_connect: return WL_ACTIVITY_CONNECT;
    case __NR_poll:
    case __NR_ppoll:
    case __NR_select:
    case __NR_pselect6:
    case __NR_epoll_wait:
    case __NR_epoll_pwait:
    case __NR_epoll_pwait2: return WL_ACTIVITY_MULTIPLEX;
    case __NR_futex: return WL_ACTIVITY_FUTEX;
    case __NR_nanosleep:
    case __NR_clock_nanosleep: return WL_ACTIVITY_SLEEP;
    default: return WL_ACTIVITY_OTHER;
  }
}

enum buffer_form { BUFFER_NONE, BUFFER_PLAIN, BUFFER_VECTOR, BUFFER_MESSAGE };

static __always_inline enum buffer_form buffer_form_of(long number) {
  switch (number) {
    case __NR_read:
    case __NR_pread64:
    case __NR_write:
    case __NR_recvfrom:
    case __NR_sendto: return BUFFER_PLAIN;
    case __NR_readv:
    case __NR_writev: return BUFFER_VECTOR;
    case __NR_recvmsg:
    case __NR_sendmsg: return BUFFER_MESSAGE;
    default: return BUFFER_NONE;
  }
}

static __always_inline __u64 receive_flags(const struct system_call* call) {
  if (call->number == __NR_recvfrom) return call->argument[3];
  return call->number == __NR_recvmsg ? call->argument[2] : 0;
}

static __always_inline __u64 sendto_address(const struct system_call* call) {
  return call->number == __NR_sendto ? call->argument[4] : 0;
}

static __always_inline bool is_poll(long number) { return number == __NR_poll || number == __NR_ppoll; }
static __always_inline bool is_select(long number) { return number == __NR_select || number == __NR_pselect6; }

// Negative where the wait has no timeout, or keeps it in memory.
static __always_inline int timeout_milliseconds(const struct system_call* call) {
  if (call->number == __NR_poll) return (int)call->argument[2];
  return call->number == __NR_epoll_wait || call->number == __NR_epoll_pwait ? (int)call->argument[3] : -1;
}
