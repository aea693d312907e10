// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// The kernel's types, cut down to the fields in use. CO-RE finds their offsets at load time.
#pragma once

#include <linux/bpf.h>
#include <linux/types.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_endian.h>
#include <bpf/bpf_helpers.h>

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct ns_common {
  unsigned int inum;
};
struct pid_namespace {
  struct ns_common ns;
};
struct upid {
  int nr;
  struct pid_namespace* ns;
};
struct pid {
  unsigned int level;
  struct upid numbers[1];
};

struct kernfs_node {
  __u64 id;
};
struct cgroup_root {
  int hierarchy_id;
};
struct cgroup_subsys_state {
  struct cgroup* cgroup;
  struct cgroup_subsys_state* parent;
};
struct cgroup {
  struct cgroup_subsys_state self;
  struct kernfs_node* kn;
  struct cgroup_root* root;
};
struct css_set {
  struct cgroup_subsys_state* subsys[1];
  struct cgroup* dfl_cgrp;
};

struct super_block {
  unsigned long s_magic;
};
struct inode {
  unsigned short i_mode;
  unsigned long i_ino;
  __u32 i_rdev;
  long long i_size;
  struct super_block* i_sb;
};
struct address_space {
  struct inode* host;
};
struct qstr {
  const unsigned char* name;
};
struct dentry {
  struct dentry* d_parent;
  struct qstr d_name;
};
struct vfsmount {
  struct dentry* mnt_root;
};
struct mount {
  struct mount* mnt_parent;
  struct dentry* mnt_mountpoint;
  struct vfsmount mnt;
};
struct path {
  struct vfsmount* mnt;
  struct dentry* dentry;
};
struct file {
  struct path f_path;
  struct inode* f_inode;
  void* private_data;
};
struct fdtable {
  unsigned int max_fds;
  struct file** fd;
};
struct files_struct {
  struct fdtable* fdt;
};
struct fs_struct {
  struct path root;
};
struct vm_area_struct {
  struct file* vm_file;
};

struct in6_addr {
  __u8 bytes[16];
};
struct sock_common {
  __u32 skc_daddr;
  __u16 skc_dport;
  unsigned short skc_family;
  unsigned char skc_state;
  struct in6_addr skc_v6_daddr;
};
struct sock {
  struct sock_common __sk_common;
  __u32 sk_max_ack_backlog;
  int sk_err;
  __u16 sk_type;
  __u16 sk_protocol;
  struct socket* sk_socket;
};
struct socket {
  struct file* file;
  struct sock* sk;
};
struct minmax_sample {
  __u32 v;
};
struct minmax {
  struct minmax_sample s[3];
};
struct tcp_sock {
  struct minmax rtt_min;
  __u32 total_retrans;
  __u32 dsack_dups;
  __u32 rcv_ooopack;
  __u32 chrono_stat[3];
  __u32 snd_nxt;
  __u32 snd_una;
  __u32 snd_wnd;
  __u32 mss_cache;
  __u8 nonagle : 4;
  __u32 copied_seq;
  __u32 write_seq;
  __u32 rcv_nxt;
  __u32 snd_wl1;
  __u32 rcv_tstamp;
  __u32 lsndtime;
  __u64 first_tx_mstamp;
  __u64 delivered_mstamp;
};
struct inet_connection_sock {
  __u8 icsk_retransmits;
  struct {
    __u32 lrcvtime;
  } icsk_ack;
};
struct sockaddr_un {
  char sun_path[108];
};
struct unix_address {
  int len;
  struct sockaddr_un name[0];
};
struct unix_sock {
  struct unix_address* addr;
  struct sock* peer;
};

struct cfs_rq {
  __u64 throttled_clock_pelt_time;
  __u64 throttled_clock_self_time;
};
struct sched_entity {
  struct cfs_rq* cfs_rq;
};
typedef struct {
  int counter;
} atomic_t;
struct signal_struct {
  atomic_t live;
  int group_exit_code;
  struct mm_struct* oom_mm;
};
struct thread_struct {
  unsigned long fsbase;
};
struct task_struct {
  unsigned int __state;
  unsigned int flags;
  int on_cpu;
  struct sched_entity se;
  int exit_code;
  unsigned in_iowait : 1;
  unsigned frozen : 1;
  int pid;
  int tgid;
  struct task_struct* real_parent;
  struct task_struct* group_leader;
  struct pid* thread_pid;
  char comm[16];
  struct fs_struct* fs;
  struct files_struct* files;
  struct signal_struct* signal;
  struct css_set* cgroups;
  struct thread_struct thread;
};

struct bpf_iter_meta;
struct bpf_iter__task {
  struct bpf_iter_meta* meta;
  struct task_struct* task;
};

#pragma clang attribute pop

enum cgroup_subsys_id { CGROUP_SUBSYS_COUNT };

enum { TASK_INTERRUPTIBLE = 0x1, TASK_UNINTERRUPTIBLE = 0x2, TASK_STOPPED_OR_TRACED = 0xc, TASK_FROZEN = 0x8000 };
enum { PF_EXITING = 0x4, PF_KTHREAD = 0x200000 };
enum {
  AF_UNIX = 1,
  AF_INET = 2,
  AF_INET6 = 10,
  SOCK_DGRAM = 2,
  IPPROTO_TCP = 6,
  MSG_PEEK = 0x2,
  MSG_ERRQUEUE = 0x2000
};
enum { S_IFMT = 0170000, S_IFSOCK = 0140000, S_IFREG = 0100000, S_IFBLK = 060000, S_IFDIR = 040000 };
enum { TCP_ESTABLISHED = 1, TCP_SYN_SENT = 2, TCP_FIN_WAIT1 = 4, TCP_CLOSE = 7, TCP_CLOSE_WAIT = 8, TCP_LAST_ACK = 9 };
enum { CONNECTION_TIMED_OUT = 110 };
enum { S_IFCHR = 020000, S_IFIFO = 010000 };
