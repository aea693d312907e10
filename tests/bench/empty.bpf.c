// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// Programs that only return, on the tracepoints that whylag uses most: the least that any tool there can cost.
#define SEC(name) __attribute__((section(name), used))

char LICENSE[] SEC("license") = "Dual BSD/GPL";

SEC("tp_btf/sched_switch") int on_switch(void* context) { return 0; }
SEC("tp_btf/sched_waking") int on_waking(void* context) { return 0; }
SEC("tp_btf/sock_send_length") int on_send(void* context) { return 0; }
SEC("tp_btf/sock_recv_length") int on_receive(void* context) { return 0; }
SEC("tp_btf/sys_exit") int on_exit(void* context) { return 0; }
