// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// Registers and system call numbers: all that whylag knows of x86-64 and arm64.
#pragma once

#if defined(__x86_64__)
enum { WL_IS_ARM64 = 0, WL_MUTEX_BYTES = 40, WL_URETPROBE_SYSCALL = 335 };
#elif defined(__aarch64__)
enum { WL_IS_ARM64 = 1, WL_MUTEX_BYTES = 48, WL_URETPROBE_SYSCALL = -1 };
#else
#error "whylag runs on x86-64 and arm64."
#endif

#ifdef __bpf__
#include "kernel_types.h"

#include <asm/unistd.h>

#include "whylag/kernel_events.h"

enum { LARGEST_GO_STACK = 1 << 30 };

struct system_call {
  long number;  // -1 in a fault or an interrupt
  __u64 argument[6];
};

struct function_call {
  __u64 argument[4];
  __u64 result;
  __u64 stack;
};

// Go passes the first arguments, and the first results, in the same registers. What does not fit is on the stack.
struct go_call {
  __u64 word[2];
  __u64 stack;
  __u64 goroutine;
};

#ifdef __x86_64__
struct pt_regs {
  unsigned long di, si, dx, cx, r8, r9, r10, r14, ax, bx, bp, ip, sp, orig_ax;
} __attribute__((preserve_access_index));

static __always_inline long syscall_number(struct pt_regs* regs) { return (long)regs->orig_ax; }

static __always_inline struct system_call system_call_in(struct pt_regs* regs) {
  return (struct system_call){syscall_number(regs), {regs->di, regs->si, regs->dx, regs->r10, regs->r8, regs->r9}};
}

static __always_inline struct function_call read_function_call(struct pt_regs* regs) {
  return (struct function_call){{regs->di, regs->si, regs->dx, regs->cx}, regs->ax, regs->sp};
}

// What pthread_self() returns.
static __always_inline __u64 posix_thread_of(struct task_struct* task) { return task->thread.fsbase; }

static __always_inline struct wl_frame_registers read_frame_registers(struct pt_regs* regs) {
  return (struct wl_frame_registers){regs->ip, regs->sp, regs->bp};
}

static __always_inline struct go_call read_go_call(struct pt_regs* regs) {
  return (struct go_call){{regs->ax, regs->bx}, regs->sp + sizeof(__u64), regs->r14};
}
#else
struct pt_regs {
  __u64 regs[31], sp, pc, orig_x0;
  __s32 syscallno;
} __attribute__((preserve_access_index));

// Calls that arm64 never had.
enum {
  __NR_open = -2,
  __NR_stat = -3,
  __NR_lstat = -4,
  __NR_rename = -5,
  __NR_unlink = -6,
  __NR_mkdir = -7,
  __NR_poll = -8,
  __NR_select = -9,
  __NR_epoll_wait = -10
};

static __always_inline long syscall_number(struct pt_regs* regs) { return regs->syscallno; }

static __always_inline struct system_call system_call_in(struct pt_regs* regs) {
  return (struct system_call){
      syscall_number(regs), {regs->orig_x0, regs->regs[1], regs->regs[2], regs->regs[3], regs->regs[4], regs->regs[5]}};
}

static __always_inline struct function_call read_function_call(struct pt_regs* regs) {
  return (struct function_call){{regs->regs[0], regs->regs[1], regs->regs[2], regs->regs[3]}, regs->regs[0], regs->sp};
}

// Not known here: how far it is from the thread pointer depends on the C library.
static __always_inline __u64 posix_thread_of(struct task_struct* task) { return 0; }

static __always_inline struct wl_frame_registers read_frame_registers(struct pt_regs* regs) {
  return (struct wl_frame_registers){regs->pc, regs->sp, regs->regs[29]};
}

static __always_inline struct go_call read_go_call(struct pt_regs* regs) {
  return (struct go_call){{regs->regs[0], regs->regs[1]}, regs->sp + sizeof(__u64), regs->regs[28]};
}
#endif

static __always_inline struct pt_regs* user_registers(struct task_struct* task) {
  return (struct pt_regs*)bpf_task_pt_regs(task);
}

static __always_inline void read_system_call(struct task_struct* task, struct system_call* call) {
  *call = system_call_in(user_registers(task));
}

// Go keeps the running goroutine in a register, and a goroutine begins with its stack's bounds. 0 outside Go.
static __always_inline __u64 goroutine_of(struct pt_regs* regs) {
  const __u64 goroutine = read_go_call(regs).goroutine;
  __u64 stack[2] = {};
  // A read that faults is slow, and outside Go the register often holds a small number.
  if (goroutine >> 16 == 0 || goroutine >> 56 != 0) return 0;
  bpf_probe_read_user(stack, sizeof(stack), (const void*)goroutine);
  return stack[0] <= regs->sp && regs->sp < stack[1] && stack[1] - stack[0] <= LARGEST_GO_STACK ? goroutine : 0;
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
    case __NR_flock:
    case __NR_fcntl: return WL_ACTIVITY_FILE_LOCK;
    case __NR_connect: return WL_ACTIVITY_CONNECT;
    case __NR_accept:
    case __NR_accept4:
    case __NR_poll:
    case __NR_ppoll:
    case __NR_select:
    case __NR_pselect6:
    case __NR_epoll_wait:
    case __NR_epoll_pwait:
    case __NR_epoll_pwait2: return WL_ACTIVITY_MULTIPLEX;
    case __NR_futex: return WL_ACTIVITY_FUTEX;
    case __NR_wait4:
    case __NR_waitid: return WL_ACTIVITY_CHILD;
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
#endif
