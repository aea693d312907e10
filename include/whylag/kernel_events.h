// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// What the BPF programs and userspace exchange. Times are CLOCK_MONOTONIC nanoseconds.
#pragma once

#include <linux/types.h>

enum {
  WL_PATH_BYTES = 256,
  WL_TOPIC_BYTES = 256,
  WL_RECORD_HEADER_BYTES = 4096,
  WL_STACK_FRAMES = 64,
  WL_STACK_WORDS = 640,
  WL_ADDRESS_BITS = 48,
  WL_MOST_STREAMS = 8,
  WL_EXCERPT_BYTES = 512,
  WL_MOST_PODS = 4096,
  WL_MOST_PIDS = 1 << 22,
};

struct wl_cgroup {
  __u64 id;
  __u64 hierarchy;
};

// A bit for each of the kernel's PIDs. It is asked at every context switch on the host, where a map would cost too
// much.
struct wl_pid_set {
  __u64 words[WL_MOST_PIDS / 64];
};

// Of a librdkafka client, which names the head of its queue of records.
struct wl_client {
  __u64 handle;
  __u64 kernel_pid;
};

struct wl_settings {
  __u64 slow_call;        // from this long, a call's stack is taken
  __u64 record_interval;  // the budget: how long it takes to earn the hook events of a record,
  __u64 byte_interval;    // and the copying of a fetched byte
  __u64 page_bytes;
  __u64 ring_bytes;        // of each
  __u32 cgroup_hierarchy;  // 0 is the v2 hierarchy
  __u32 pod_hierarchy;     // the v1 hierarchy that holds pods, or 0
  __u32 pid_namespace;     // the inode of the probe's own
  __u32 own_pid;
  __u8 whole_host;
  __u8 has_cgroup;
  __u8 only_pods;
  __u8 read_payload;
  __u8 read_tls;
  __u8 read_operations;
  __u8 sockets_at_syscall_exit;
  __u8 files_at_syscall_exit;
};

enum wl_event_type {
  WL_EVENT_WAIT = 1,
  WL_EVENT_SEND,
  WL_EVENT_RECEIVE,
  WL_EVENT_SOCKET_RESET,
  WL_EVENT_FILE_READ,
  WL_EVENT_HOOK_ENTRY,
  WL_EVENT_HOOK_RETURN,
  WL_EVENT_RECORD,
  WL_EVENT_THREAD_EXIT,
  WL_EVENT_CLIENT_STARTED,
  WL_EVENT_PROCESS_WATCHED,
  WL_EVENT_PROCESS_EXIT,
  WL_EVENT_CHUNK,
  WL_EVENT_CPU_SAMPLE,
  WL_EVENT_CALL_STACK,
  WL_EVENT_GO_HOOK,
  WL_EVENT_AGENT_HOOK,
  WL_EVENT_AGENT_READY,
  WL_EVENT_HOOKS_SUSPENDED,
  WL_EVENT_QUEUE_SAMPLE,  // a wl_record of the next record to be handed over, with an offset of -1 for none
  WL_EVENT_CONNECTION_LOST,
  WL_EVENT_SERVES_KAFKA,
  WL_EVENT_CALL_FOUND,
  // Processes that may be consumers: named by the scope, stopped, with a thread of the Java client's, or a TLS client.
  WL_EVENT_PROCESS_NAMED,
  WL_EVENT_PROCESS_STOPPED,
  WL_EVENT_JAVA_CLIENT,
  WL_EVENT_TLS_CLIENT,
  WL_EVENT_CHILD_ADOPTED,
  WL_EVENT_THREAD_STARTED,
  WL_EVENT_EXCERPT,
  WL_EVENT_LINK,
  WL_EVENT_CONNECTION_CHANGED,
  WL_EVENT_CALLS_SUMMED,
  WL_EVENT_TLS_SUSPENDED,
  WL_EVENT_LEFT_SCOPE,
};

enum wl_role {
  WL_ROLE_APPLICATION,
  WL_ROLE_CLIENT_MAIN,
  WL_ROLE_CLIENT_BROKER,
  WL_ROLE_CLIENT_OTHER,
  WL_ROLE_RUNTIME,
  WL_ROLE_COLLECTOR
};

// Which threads a snapshot reports: the new ones, or all. An interim one is followed by more of the same waits.
// The last kind reports none, and forgets the threads that are no longer watched.
enum wl_snapshot { WL_SNAPSHOT_NEW_THREADS = 1, WL_SNAPSHOT_INTERIM, WL_SNAPSHOT_LAST, WL_SNAPSHOT_FORGET };

// IDs are as the probe's PID namespace sees them.
struct wl_header {
  __u64 time;
  __u32 pid;
  __u32 tid;
  __u8 type;
  __u8 role;
  __u8 after_loss;  // an event of this thread was dropped since its last one
  __u32 late_us;    // it happened this long before its time, and nothing else of its thread's has been told since
};

enum wl_target_type {
  WL_TARGET_NONE,
  WL_TARGET_IPV4,
  WL_TARGET_IPV6,
  WL_TARGET_UNIX,
  WL_TARGET_FILE,
  WL_TARGET_PIPE,
  WL_TARGET_TERMINAL,
};

enum wl_protocol {
  WL_PROTOCOL_UNKNOWN,
  WL_PROTOCOL_KAFKA,
  WL_PROTOCOL_TLS,
  WL_PROTOCOL_POSTGRES,
  WL_PROTOCOL_REDIS,
  WL_PROTOCOL_HTTP,
  WL_PROTOCOL_DNS,
  WL_PROTOCOL_MYSQL,
  WL_PROTOCOL_HTTP2,
  WL_PROTOCOL_GRPC,
  WL_PROTOCOL_MONGODB,
};

// The far end of an IP socket.
struct wl_peer {
  __u8 address[16];
  __u16 port;
  __u8 type;  // a wl_target_type
};

// Always an event's last member: only `name_length` bytes of `name` are sent.
struct wl_target {
  __u64 inode;
  __s32 descriptor;
  __u16 port;
  __u16 name_length;
  __u8 type;
  __u8 protocol;
  __u8 datagram;
  __u8 accepted;  // the server's end of a connection
  __u8 name_complete;
  __u8 address[16];
  // A socket's path, or a file's path components from leaf to root, each ended by NUL.
  // The second half lets the verifier see that a last component fits.
  char name[2 * WL_PATH_BYTES];
};

enum wl_activity {
  WL_ACTIVITY_OTHER,
  WL_ACTIVITY_RUNNABLE,
  WL_ACTIVITY_FAULT,
  WL_ACTIVITY_READ,
  WL_ACTIVITY_WRITE,
  WL_ACTIVITY_SYNC,
  WL_ACTIVITY_PATH,
  WL_ACTIVITY_CONNECT,
  WL_ACTIVITY_MULTIPLEX,
  WL_ACTIVITY_FUTEX,
  WL_ACTIVITY_SLEEP,
  WL_ACTIVITY_STOPPED,
  WL_ACTIVITY_CHILD,
  WL_ACTIVITY_FILE_LOCK,
};

// Off the CPU from `blocked` to the header's time, and runnable from `woken`.
struct wl_wait {
  struct wl_header header;
  __u64 blocked;
  __u64 woken;
  __u64 throttled;
  __u64 timeout;  // of a multiplexed wait, where the registers hold it
  __u64 futex;
  __u32 waker;  // a thread of the same process or of its kin, or 0
  __u32 waker_of_waker;
  __u8 activity;
  __u8 timed;
  __u8 io_wait;
  __u8 uninterruptible;
  __u8 snapshot;  // 0 for a wait that has ended
  struct wl_target target;
};

// Added to the number of a stream whose reply has ended, or that has been reset.
#define WL_STREAM_ENDED (1U << 31)

// Those of an HTTP/2 connection for which one transfer has a part of a request or a reply.
struct wl_streams {
  __u32 numbers[WL_MOST_STREAMS];
  __u16 count;
  __u16 is_partial;  // it may have more
};

struct wl_io {
  struct wl_header header;
  __u64 bytes;
  __u64 goroutine;
  __s16 api_key;  // on a Kafka socket, else -1
  struct wl_streams streams;
  struct wl_target target;
};

// Short calls that were like the last one told on their socket, laid end to end up to the event's moment.
// With a count of 0, one such call began at that moment, and is not over.
struct wl_calls_summed {
  struct wl_header header;
  __u64 socket;
  __u32 count;
  __u32 in_calls_ns;  // from their requests to their replies
  __u32 blocked_ns;
  __u32 runnable_ns;
};

// What whylag needs of a request or a reply, cut out of it as bpf/excerpts.h says. Only `length` of the bytes are sent.
struct wl_excerpt {
  struct wl_header header;
  __u64 socket;
  __u32 stream;
  __u32 sequence;  // in its direction. A number that is passed over stands for something that was missed
  struct wl_peer peer;
  __u8 protocol;
  __u8 is_request;
  __u8 is_postgres_over_tls;
  __u8 is_cut;  // the walk did not reach the end
  __u16 length;
  __u8 bytes[WL_EXCERPT_BYTES];
};

// Why TCP sent a request's last bytes later than the process wrote them.
enum wl_hold { WL_HOLD_NONE, WL_HOLD_LOSS, WL_HOLD_NAGLE, WL_HOLD_ZERO_WINDOW, WL_HOLD_CONGESTION };

// TCP's own figures, as a reply is read or a request is sent again. The counts are since the connection's last.
struct wl_link {
  struct wl_header header;
  __u64 socket;
  __u32 round_trip_us;
  __u32 held_us;
  __u32 retransmissions;
  __u32 out_of_order;
  struct wl_peer peer;
  __u8 hold;  // a wl_hold
  __u8 is_unacknowledged;
};

enum wl_change { WL_CHANGE_OPENED, WL_CHANGE_REFUSED, WL_CHANGE_TIMED_OUT, WL_CHANGE_RESET };

// An attempt to connect has ended, or the peer has hung up on a call. The thread is the one that connected or called.
struct wl_connection_changed {
  struct wl_header header;
  __u64 socket;
  __u64 began;
  struct wl_peer peer;
  __u8 change;  // a wl_change
};

struct wl_found_call {
  struct wl_header header;
  __u64 sent;
  __u32 round_trip_us;
  __u8 is_unacknowledged;
  __u8 is_sure;  // the kernel's clock ticked between the last bytes that came and the last that were sent
  struct wl_target target;
};

enum wl_loss { WL_LOSS_REFUSED, WL_LOSS_DROPPED, WL_LOSS_ABANDONED };

struct wl_connection_lost {
  struct wl_header header;
  __u64 socket;
  __u32 answer_bytes;  // 0 if the length of the Fetch response had not been read
  struct wl_peer peer;
  __u8 how;  // a wl_loss
};

// The attach cookie of a C function's return instruction, which others may share. The stack shows whose call it ends.
enum { WL_ANY_RETURN = 0 };
// Added to the cookie of a breakpoint whose instruction the kernel must step.
enum { WL_STEPPED_SITE = 1 << 16 };
// The upper half of a return probe's cookie is its process's PID, where the kernel does not keep it to that process.
enum { WL_COOKIE_PID_SHIFT = 32 };

// The attach cookie of a librdkafka uprobe: what kind of function it sits on.
enum wl_hook {
  WL_HOOK_CONSUMER_POLL = 1,
  WL_HOOK_QUEUE_CONSUME,
  WL_HOOK_QUEUE_BATCH,
  WL_HOOK_QUEUE_CALLBACK,
  WL_HOOK_QUEUE_POLL,
  WL_HOOK_TOPIC_CONSUME,
  WL_HOOK_TOPIC_BATCH,
  WL_HOOK_TOPIC_CALLBACK,
  WL_HOOK_EVENT_MESSAGE,
  WL_HOOK_APPLICATION_CALLBACK,
  WL_HOOK_MESSAGE_DESTROY,
  WL_HOOK_ASSIGN,
  WL_HOOK_CLOSE,
};

// The attach cookie of a uprobe on a TLS library.
enum wl_tls_hook {
  WL_TLS_READ = 1,
  WL_TLS_WRITE,
  WL_TLS_READ_EX,
  WL_TLS_WRITE_EX,
  WL_TLS_GO_READ,
  WL_TLS_GO_WRITE,
  WL_TLS_FREE,
  WL_TLS_GO_CLOSE,
};

// The attach cookie of a uprobe on a Go client.
enum wl_go_hook { WL_GO_POLL = 1, WL_GO_FRANZ_FETCHES, WL_GO_FRANZ_NEXT, WL_GO_KAFKA_GO_MESSAGE, WL_GO_SARAMA_MARK };

// What a Go hook or the JVM agent has seen. The agent's HookEvents.java has the same numbers.
enum wl_moment {
  WL_MOMENT_POLL_ENTRY = 1,  // from the agent, with the group in place of a topic
  WL_MOMENT_POLL_RETURN,
  WL_MOMENT_RECORD_RETURNED,
  WL_MOMENT_RECORD_REACHED,
  WL_MOMENT_LOOP_ENDED,
  WL_MOMENT_CLOSE,
  WL_MOMENT_READY,
  WL_MOMENT_TLS_READ,
  WL_MOMENT_TLS_WRITE,
  WL_MOMENT_RECORD_MARKED,
  WL_MOMENT_RECORD_HANDED,  // with no topic, the thread's task has ended
  WL_MOMENT_RECORD_READ,
  WL_MOMENT_SPENT,
};

// Set in the ID of a socket that is a TLS session.
#define WL_TLS_SESSION_BIT (1ULL << 63)

struct wl_call {
  __u64 handle;    // rd_kafka_t*, or 0
  __u64 queue;     // rd_kafka_q_t*, or 0
  __u64 argument;  // a batch's array, a callback, or a list of partitions
};

struct wl_hook_event {
  struct wl_header header;
  struct wl_call call;
  __u8 hook;  // a wl_hook, or from Go and the agent a wl_moment
};

struct wl_record {
  struct wl_hook_event event;
  __s64 offset;
  __s64 timestamp;  // milliseconds since the epoch, or -1
  __s32 partition;
  __u32 count;  // of the records from this one on that it stands for, where that is more than one
  __u16 topic_length;
  __u16 headers_length;
  // The topic, then the record's headers in Kafka's encoding. Only what is used is sent.
  __u8 text[WL_TOPIC_BYTES + WL_RECORD_HEADER_BYTES];
};

// Addresses in the process, innermost first.
struct wl_stack {
  struct wl_header header;
  __u64 depth;
  __u64 frames[WL_STACK_FRAMES];
};

// In these guides, a name that ends in `_at` is an offset.
struct wl_hotspot_guide {
  __u64 code_begin;
  __u64 code_end;
  __u64 threads;         // of the variable that points to the first thread, or else to a list with an array of them
  __u32 next_thread_at;  // 0 with such a list
  __u32 list_length_at;
  __u32 list_array_at;
  __u32 stack_base_at;
  __u32 stack_size_at;
  __u32 last_pc_at;
  __u32 last_sp_at;
  __u32 last_fp_at;
  __u32 const_method_at;
  // How many words under an interpreted frame's pointer.
  __u32 sender_sp_slot;
  __u32 method_slot;
  __u32 bytecode_slot;
};

struct wl_python_guide {
  __u64 threads;  // of the pointer to the first thread's state
  __u32 next_thread_at;
  __u32 thread_id_at;
  __u32 frame_at;
  __u32 frame_in_cframe_at;
  __u32 has_cframe;  // `frame_at` leads to the frame only by way of another structure
  __u32 caller_at;
  __u32 code_at;
  __u32 instruction_at;
  __u32 owner_at;  // 0 where frames are objects, and an instruction is a 32-bit index and not an address
  __u32 name_at;
};

struct wl_node_guide {
  __u32 type_at;  // in an object's map
  __u32 first_function_type;
  __u32 last_function_type;
  __u32 shared_at;  // what all closures of a function share
  __u32 name_at;    // in that: its name, or the scope that holds it
};

enum wl_runtime { WL_RUNTIME_HOTSPOT, WL_RUNTIME_PYTHON, WL_RUNTIME_NODE };

// What the kernel needs to find a thread's frames in a runtime.
struct wl_stack_guide {
  __u64 runtime;
  struct wl_hotspot_guide hotspot;
  struct wl_python_guide python;
  struct wl_node_guide node;
};

// The words of a Python frame in a wl_stack_links.
enum { WL_PYTHON_CODE, WL_PYTHON_NAME, WL_PYTHON_INSTRUCTION, WL_PYTHON_WORDS };
// And of a JavaScript frame. By the second, userspace tells the first from any that takes its place.
enum { WL_NODE_SHARED, WL_NODE_NAME, WL_NODE_WORDS };

struct wl_frame_registers {
  __u64 pc;
  __u64 sp;
  __u64 fp;
};

// What links the frames of a thread's stack, and none of their data.
struct wl_stack_links {
  struct wl_frame_registers top;
  __u64 begin;  // of the part of the stack that was searched
  __u64 end;
  __u32 has_left_runtime;  // the registers are those that the runtime saved as it called native code
  __u32 count;
  // In HotSpot each is an address, under its place in words from `begin`. Others set only these and their count.
  __u64 words[WL_STACK_WORDS];
};

// In place of a wl_stack, for a process that has a guide.
struct wl_guided_stack {
  struct wl_stack native;
  struct wl_stack_links links;
};

struct wl_process {
  struct wl_header header;
  __u32 kernel_pid;
  __s32 wait_status;
  __u8 out_of_memory;
  char command[16];
};

// A consumer, or a process that descends from one and may be doing its work.
struct wl_kin {
  __u32 consumer;
  __u32 is_child;
};

// The header has the consumer, and the thread that started the child.
struct wl_child {
  struct wl_header header;
  __u32 pid;
  __u32 kernel_pid;
};

// The header has the thread that started it.
struct wl_thread_start {
  struct wl_header header;
  __u32 started;
};

// A piece of a Kafka frame's body: of a request from its client ID on, of a response after its correlation ID.
// `length` bytes follow.
struct wl_chunk {
  struct wl_header header;
  __u64 socket;
  __u32 body_length;
  __u32 body_offset;
  __u32 length;
  __u32 covers;  // of the body. Not its length where it is a wl_records in place of a partition's records
  __s32 correlation_id;
  __s16 api_key;
  __s16 api_version;
  __s16 client_id_length;
  __u8 is_request;
  __u8 is_summarised;
  struct wl_peer broker;
};
