// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// Says what a descriptor leads to: a peer, a file, a pipe or a terminal.
#pragma once

#include <linux/magic.h>

#include "emission.h"
#include "socket_table.h"

enum { MOST_PATH_STEPS = 48, DNS_PORT = 53 };

static __always_inline void clear_target(struct wl_target* target) {
  __builtin_memset(target, 0, __builtin_offsetof(struct wl_target, name));
  target->descriptor = -1;
}

static __always_inline struct file* file_at(struct task_struct* task, __u32 descriptor) {
  const struct fdtable* table = task->files->fdt;
  struct file* file = 0;
  if (descriptor < table->max_fds) bpf_probe_read_kernel(&file, sizeof(void*), table->fd + descriptor);
  return file;
}

static __always_inline __u32 type_of_file(struct file* file) { return BPF_CORE_READ(file, f_inode, i_mode) & S_IFMT; }

static __always_inline struct sock* sock_of_file(struct file* file) {
  struct socket* socket = BPF_CORE_READ(file, private_data);
  return BPF_CORE_READ(socket, sk);
}

static __always_inline bool is_stored(struct file* file) {
  const __u32 type = type_of_file(file);
  if (type != S_IFREG && type != S_IFBLK && type != S_IFDIR) return false;
  switch (BPF_CORE_READ(file, f_inode, i_sb, s_magic)) {
    case PROC_SUPER_MAGIC:
    case SYSFS_MAGIC:
    case CGROUP_SUPER_MAGIC:
    case CGROUP2_SUPER_MAGIC:
    case DEBUGFS_MAGIC:
    case TRACEFS_MAGIC:
    case ANON_INODE_FS_MAGIC: return false;
    default: return true;
  }
}

struct path_walk {
  struct wl_target* target;
  struct dentry* dentry;
  struct vfsmount* mount;
  struct dentry* root_dentry;
  struct vfsmount* root_mount;
};

static long step_towards_root(__u32 step, struct path_walk* walk) {
  struct wl_target* target = walk->target;
  struct dentry* dentry = walk->dentry;
  struct vfsmount* visible = walk->mount;
  const __u64 offset = bpf_core_field_offset(struct mount, mnt);
  struct mount* mount = (struct mount*)((char*)visible - offset);
  struct mount* outer = BPF_CORE_READ(mount, mnt_parent);
  const bool at_mount_root = dentry == BPF_CORE_READ(visible, mnt_root);
  if ((dentry == walk->root_dentry && visible == walk->root_mount) || (at_mount_root && outer == mount)) {
    target->name_complete = true;
    return 1;
  }
  if (at_mount_root) {
    walk->dentry = BPF_CORE_READ(mount, mnt_mountpoint);
    walk->mount = (struct vfsmount*)((char*)outer + offset);
    return 0;
  }
  if (target->name_length >= WL_PATH_BYTES) return 1;
  const __u64 used = at_most(target->name_length, WL_PATH_BYTES);
  const long length = bpf_probe_read_kernel_str(target->name + used, WL_PATH_BYTES, BPF_CORE_READ(dentry, d_name.name));
  if (length <= 0) return 1;
  target->name_length = used + length;
  walk->dentry = BPF_CORE_READ(dentry, d_parent);
  return walk->dentry == dentry;
}

// The path is as the process sees it, from its own root. bpf_d_path is not allowed in these programs.
static __always_inline void describe_stored_file(struct task_struct* task, struct file* file,
                                                 struct wl_target* target) {
  struct path_walk walk = {
      .target = target,
      .dentry = BPF_CORE_READ(file, f_path.dentry),
      .mount = BPF_CORE_READ(file, f_path.mnt),
      .root_dentry = BPF_CORE_READ(task, fs, root.dentry),
      .root_mount = BPF_CORE_READ(task, fs, root.mnt),
  };
  target->type = WL_TARGET_FILE;
  bpf_loop(MOST_PATH_STEPS, step_towards_root, &walk, 0);
}

static __always_inline void describe_unix_peer(struct sock* sock, struct wl_target* target) {
  struct unix_sock* peer = (struct unix_sock*)BPF_CORE_READ((struct unix_sock*)sock, peer);
  struct unix_address* address = BPF_CORE_READ(peer, addr);
  target->type = WL_TARGET_UNIX;
  if (!address) return;
  const __u64 family_bytes = sizeof(__u16);
  const char* path = (const char*)address + bpf_core_field_offset(struct unix_address, name) + family_bytes;
  const __u64 length = at_most(BPF_CORE_READ(address, len) - family_bytes, sizeof(struct sockaddr_un));
  if (bpf_probe_read_kernel(target->name, length, path) == 0) target->name_length = length;
}

// Leaves the peer as it is for a socket of another family.
static __always_inline void read_ip_peer(struct sock* sock, struct wl_peer* peer) {
  const __u16 family = BPF_CORE_READ(sock, __sk_common.skc_family);
  if (family == AF_INET) {
    peer->type = WL_TARGET_IPV4;
    bpf_core_read(peer->address, 4, &sock->__sk_common.skc_daddr);
  } else if (family == AF_INET6 && bpf_core_field_exists(sock->__sk_common.skc_v6_daddr)) {
    peer->type = WL_TARGET_IPV6;
    bpf_core_read(peer->address, 16, &sock->__sk_common.skc_v6_daddr);
  } else {
    return;
  }
  peer->port = bpf_ntohs(BPF_CORE_READ(sock, __sk_common.skc_dport));
}

static __always_inline void set_peer(struct wl_target* target, const struct wl_peer* peer) {
  if (peer->type) target->type = peer->type;
  target->port = peer->port;
  __builtin_memcpy(target->address, peer->address, sizeof(target->address));
}

static __always_inline void read_peer(struct sock* sock, struct wl_target* target) {
  const __u16 family = BPF_CORE_READ(sock, __sk_common.skc_family);
  target->datagram = BPF_CORE_READ(sock, sk_type) == SOCK_DGRAM;
  target->accepted = family != AF_UNIX && is_accepted(sock);
  if (family == AF_UNIX) {
    describe_unix_peer(sock, target);
  } else {
    struct wl_peer peer = {};
    read_ip_peer(sock, &peer);
    set_peer(target, &peer);
  }
}

static __always_inline void remember_peer(struct socket_state* state, const struct wl_target* target) {
  state->is_accepted = target->accepted;
  state->peer.type = target->type;
  state->peer.port = target->port;
  __builtin_memcpy(state->peer.address, target->address, sizeof(state->peer.address));
}

static __always_inline void recall_peer(const struct socket_state* state, struct wl_target* target) {
  target->accepted = state->is_accepted;
  set_peer(target, &state->peer);
}

// A connection's peer is read once, because that takes a helper call for each field.
static __noinline void describe_socket(struct sock* sock, __u64 inode, struct wl_target* target) {
  struct socket_state* state = bpf_map_lookup_elem(&sockets, &inode);
  target->inode = inode;
  if (!state || !state->peer.type) read_peer(sock, target);
  if (state) {
    target->protocol = state->protocol;
    if (target->port == 0) {
      recall_peer(state, target);
    } else if (!target->datagram) {
      remember_peer(state, target);
    }
  }
  if (target->port == DNS_PORT) target->protocol = WL_PROTOCOL_DNS;
}

static __always_inline void describe_descriptor(struct task_struct* task, __u32 descriptor, struct wl_target* target) {
  struct file* file = file_at(task, descriptor);
  if (!file) return;
  const __u32 type = type_of_file(file);
  target->descriptor = (__s32)descriptor;
  target->inode = BPF_CORE_READ(file, f_inode, i_ino);
  if (type == S_IFSOCK) {
    describe_socket(sock_of_file(file), target->inode, target);
  } else if (type == S_IFIFO) {
    target->type = WL_TARGET_PIPE;
  } else if (type == S_IFCHR) {
    target->type = WL_TARGET_TERMINAL;
  } else if (is_stored(file)) {
    describe_stored_file(task, file, target);
  }
}
