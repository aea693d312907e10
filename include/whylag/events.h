// What the probe sees, in time order.
#pragma once

#include <optional>
#include <string>
#include <tuple>
#include <variant>
#include <vector>

#include "whylag/basics.h"
#include "whylag/kafka_facts.h"
#include "whylag/result.h"

namespace whylag {

// Threads that a Kafka client starts are the client's. A JVM has its own, of which the collector's stop the
// application.
enum class Role : std::uint8_t { application, client_main, client_broker, client_other, runtime, collector };

enum class Protocol : std::uint8_t { unknown, kafka, tls, postgres, redis, http, dns, mysql, http2, grpc, mongodb };

struct Target {
  enum class Type : std::uint8_t { none, network, local_socket, file, pipe, terminal };

  Type type = Type::none;
  std::string name;  // ip:port or a path
  std::uint64_t inode = 0;
  int descriptor = -1;
  Protocol protocol = Protocol::unknown;
  bool datagram = false;
  bool accepted = false;
};

enum class Activity : std::uint8_t {
  other,
  runnable,
  fault,
  read,
  write,
  sync,
  path,
  connect,
  multiplex,
  futex,
  sleep,
  stopped,  // by a signal or a debugger, or its cgroup is frozen
  child,    // for one to exit
  file_lock
};

// The thread was off the CPU from `blocked` to the event's time, and runnable from `woken`.
struct Wait {
  [[nodiscard]] bool is_on_timer() const {
    return activity == Activity::sleep || (activity == Activity::futex && timed);
  }

  Instant blocked;
  Instant woken;
  Activity activity = Activity::other;
  Target target;
  Duration throttled{};
  Duration timeout{};  // of a multiplexed wait, where known
  std::uint64_t futex = 0;
  bool timed = false;
  bool io_wait = false;
  bool uninterruptible = false;
  bool in_progress = false;
  bool is_interim = false;   // in progress, and will be told again
  std::optional<Tid> waker;  // a thread of the same process, or of a child or a parent that is watched
  std::optional<Tid> waker_of_waker;
};

struct Transfer {
  // Of HTTP/2.
  struct Stream {
    std::uint32_t number = 0;
    bool has_ended = false;  // its reply has, or it has been reset
  };

  bool is_send = false;
  Target peer;
  std::optional<std::int16_t> api_key;
  std::uint64_t goroutine = 0;
  std::vector<Stream> streams = {};
  bool may_have_more_streams = false;
};

// Short calls of the thread's that were like its last on that socket. Their waits are laid end to end up to the event.
// With a count of 0, one more such call begins.
struct CallsSummed {
  std::uint64_t socket = 0;
  std::uint32_t count = 0;
  Duration in_calls{};  // from their requests to their replies
  Duration blocked{};
  Duration runnable{};
};

// Closed, or connecting: no call is in flight on it.
struct SocketReset {
  std::uint64_t inode = 0;
};

// A connection that the process opened has failed, or was closed while a Fetch was still unanswered on it.
struct ConnectionLost {
  enum class How : std::uint8_t {
    refused,    // it could not be opened: refused, unreachable, timed out or given up
    dropped,    // by the peer
    abandoned,  // by the process
  };

  How how = How::refused;
  std::string peer;   // ip:port
  SocketId socket{};  // as the facts of that connection name it
  // The size of the Fetch response that the process had begun to read, if it had.
  std::optional<std::uint32_t> answer_bytes = {};
};

// Bytes that the kernel has cut out of a request or a reply. They never get past decoding.
struct Excerpt {
  std::uint64_t socket = 0;
  std::string peer;  // ip:port
  Protocol protocol = Protocol::unknown;
  bool is_request = false;
  std::vector<std::uint8_t> bytes;
  std::uint32_t sequence = 0;
  std::uint32_t stream = 0;
  bool is_cut = false;
  bool is_postgres_over_tls = false;
};

// What the last request on a connection, or on one of its streams, asked for; or the error that it got.
struct CallDescribed {
  std::uint64_t socket = 0;
  std::uint32_t stream = 0;
  Protocol protocol = Protocol::unknown;
  std::string operation;
  std::string error;
};

// The operation of a TLS client's hello.
inline constexpr std::string_view kHandshake = "TLS handshake";

struct PeerNamed {
  // The later ones say more of what the application asked for.
  enum class Source : std::uint8_t { hosts_file, dns, request };

  std::string peer;  // ip:port, or an IP address with any port
  std::string name;  // empty if the application used the address
  Source source = Source::request;
  std::uint64_t socket = 0;
};

// TCP's own figures, as a reply was read or a request was sent again. The counts are since the connection's last.
struct LinkSeen {
  // Why the request's last bytes left later than the process wrote them.
  enum class Hold : std::uint8_t { none, loss, nagle, zero_window, congestion };

  std::uint64_t socket = 0;
  std::string peer;
  Duration round_trip{};  // the shortest lately
  Hold hold = Hold::none;
  Duration held{};
  std::uint32_t retransmissions = 0;
  std::uint32_t out_of_order = 0;
  bool is_unacknowledged = false;
};

// The event's thread began to connect, or made the call.
struct ConnectionChanged {
  enum class How : std::uint8_t {
    opened,
    refused,    // or unreachable
    timed_out,  // or given up
    reset       // or closed by the peer, with a call unanswered
  };

  std::uint64_t socket = 0;
  std::string peer;
  How how = How::opened;
  Instant began;  // to connect
};

struct FileRead {
  std::string path;
  std::uint64_t bytes = 0;
};

// A line of the application's own code.
struct Code {
  std::string function;
  std::string file;
  std::uint32_t line = 0;

  auto operator<=>(const Code&) const = default;
};

struct Stack {
  static constexpr const char* kNoSymbol = "[no symbol]";
  static constexpr const char* kOthers = "[other]";

  std::vector<std::string> frames;  // innermost first
  bool is_cut_short = false;
  std::optional<Code> code = {};  // the innermost
  std::string entry = {};         // the outermost function of the application's, where the stack is whole

  auto operator<=>(const Stack&) const = default;  // NOLINT(readability-implicit-bool-conversion)
};
struct CpuSample {
  // Not a round number, which would beat with the program's timers.
  static constexpr Duration kEvery = Duration{std::chrono::seconds{1}} / 49;

  Stack stack;  // empty if it could not be read
};
// Where the reply to a slow call was read.
struct CallStack {
  Stack stack;
};

// What a task has to do with records, by its stack.
enum class Duty : std::uint8_t {
  unknown,
  polling,  // it waits for records
  handling  // it takes records, and has not come back for more
};

// What a task waits for, by its runtime's own word.
enum class Awaiting : std::uint8_t {
  nothing,  // it is running
  unknown,
  peer,  // a socket, or the end of a library's call that another task makes for it
  timer,
  lock,  // a monitor, a mutex or an interpreter's lock
  task   // a future, a condition, a queue or a channel
};

// A task, as it was read from its runtime.
struct TaskSeen {
  TaskId task{};
  std::string name;
  Duty duty = Duty::unknown;
  Awaiting awaiting = Awaiting::unknown;
  Stack stack = {};
  std::uint64_t socket = 0;  // the inode of the one that it waits on, where the kernel cannot see that
  TaskId holder{};           // of the lock
  Duration still_for{};      // it is known to have been in this very wait for so long
  bool has_ended = false;    // or, if it takes no records itself, its wait has
  Duration since_last_reading{};
  bool is_worker = false;                 // it takes no records itself, and is handed them
  bool is_beside_workers = false;         // it is not among the workers, and some are known
  Protocol protocol = Protocol::unknown;  // of the library's call that it waits in
};

// A request was sent on this connection before whylag came, and nothing has come back since.
struct CallFound {
  Target peer;
  Instant sent;
  bool is_sure = true;  // else the last reply came at about the same time, and may have come after
  Duration round_trip{};
  bool is_unacknowledged = false;
};

struct BatchHeader {
  Offset first_offset = 0;
  Offset last_offset = 0;
  WallTime first_timestamp;
  WallTime last_timestamp;

  bool operator==(const BatchHeader&) const = default;
};

// A consumer's own books, read from its client's memory. What could not be read is empty.
struct ClientState {
  enum class Membership : std::uint8_t { unknown, none, joining, stable, left };
  using Batch = BatchHeader;
  struct Partition {
    TopicPartition partition;
    std::optional<Offset> position = {};  // the next that the application will be given
    std::optional<Offset> committed = {};
    // Both are as old as its last fetch. Under read_committed an open transaction holds `end` back.
    std::optional<Offset> end = {};
    std::optional<Offset> high_watermark = {};
    bool is_paused = false;                // by the application
    std::string error = {};                // Kafka's name for what its fetches now fail with
    std::vector<Batch> batches = {};       // of its last fetch: some of the first, and the one that the position is in
    TaskId handler{};                      // where each partition has its own
    std::int32_t fetch_epoch = 0;          // changes whenever its broker answers a fetch. Zero where that is not known
    std::int32_t partitions_of_topic = 0;  // the same

    bool operator==(const Partition&) const = default;
  };

  ClientHandle client{};  // the same for as long as the client lives
  std::optional<std::string> group = {};
  std::string client_id = {};
  Membership membership = Membership::unknown;
  std::optional<RebalanceProtocol> protocol = {};
  std::int32_t generation = 0;
  std::vector<Partition> partitions = {};  // all that are assigned to it
  std::vector<std::pair<TopicId, std::string>> topics = {};
  TaskId poller{};
  std::optional<Instant> last_poll = {};  // when the application was last inside a poll
  std::optional<Duration> max_wait = {};  // of a fetch
  std::optional<std::int32_t> min_bytes = {};
  std::optional<Instant> throttled_until = {};
  bool is_restoring = false;  // it is the one with which Kafka Streams reads changelogs
  // Of a client whose threads do not show which connections are its own.
  std::vector<std::uint16_t> broker_ports = {};

  bool operator==(const ClientState&) const = default;
};

struct PollEntered {
  ClientHandle client{};
};

// The records that the poll handed over follow.
struct PollReturned {
  ClientHandle client{};
};

struct RecordTaken {
  enum class Sight : std::uint8_t {
    returned,
    reached,  // the application's loop over the poll's records has come to it
    freed,    // its poll began before the hooks were set, so it is seen only when the application frees it
  };

  ClientHandle client{};
  TopicPartition partition;
  Offset offset = 0;
  std::optional<WallTime> timestamp;
  std::vector<std::uint8_t> encoded_headers;
  TraceId trace_id;
  Sight sight = Sight::returned;
  SpanId span_id{};
  std::uint32_t count = 1;  // of the records from this one on that it stands for
};
// The application has told its client that the record is dealt with, which some do before the work and some after.
struct RecordMarked {
  RecordTaken record;
};

// A thread that does not poll has begun to work on this record, or has ended its work.
struct RecordHanded {
  std::optional<RecordTaken> record;
  bool is_whole_task = false;  // else it has only read the record, and may be collecting several
};

struct AddressRange {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
};

// The process's hooks cost too much, and stop until each thread's next hook event.
struct HooksSuspended {};

// Those in its TLS library, or the JVM agent's, cost too much. What they showed is no longer seen at all.
struct HooksWithdrawn {};

// Meanwhile: the head of a handler's queue has changed, and is now this record or none.
struct QueueSampled {
  std::optional<RecordTaken> next;
  AddressRange futexes;  // on which the handler waits while the queue is empty
};

// The application's loop has run out of the poll's records.
struct LoopEnded {};
struct AssignmentSet {
  ClientHandle client{};
  bool revokes_all = false;
};

struct ClientClosed {
  ClientHandle client{};
};

// By the event's thread.
struct ThreadStarted {
  Tid started{};
};

struct ThreadExited {};

// A process that descends from the consumer is watched from now on. The event's thread has started it.
struct ChildFound {
  Pid child{};
};

enum class Runtime : std::uint8_t { other, jvm, go };

// Told again whenever more is known.
struct ProcessFound {
  std::string command;
  std::string executable;
  bool uses_librdkafka = false;
  Obstacle why_unhooked;
  Runtime runtime = Runtime::other;
  bool may_consume = false;  // by its threads, symbols or packages
  Obstacle why_tls_is_unread;
  Place place = {};
  Obstacle why_tasks_are_unread = {};  // if it has a runtime to read
  Obstacle why_state_is_unread = {};   // of a client that it has
};

// Read from a librdkafka client's memory.
struct ClientIdentified {
  ClientHandle client{};
  std::optional<std::string> group;
  std::string client_id;
  std::vector<AddressRange> queues;  // a thread that waits on a futex in one of these is polling
  std::vector<std::pair<TopicId, std::string>> topics;
};

enum class ExitReason : std::uint8_t { success, error, signal, oom, unknown };

struct ProcessExited {
  ExitReason reason = ExitReason::success;
  std::optional<int> code;
  std::optional<int> signal;
};

// The process passes on the Kafka requests of others, or is a broker. What it fetches is not its own.
struct ServesKafka {};

// A consumer, and the partitions that it is known to read.
struct Wanted {
  Pid pid{};
  std::optional<std::string> group;
  std::vector<TopicPartition> partitions;
};

// A broker's answer, always by name: every partition of the wanted topics, and of those that the group's members own.
struct LookedUp {
  struct Partition {
    TopicPartition partition;
    std::optional<Offset> committed;
    std::optional<Offset> end;  // the last stable offset, which an open transaction holds back
    // The ID of the member that owns it, or empty if none does. Nothing if the broker did not say, as during a
    // rebalance or for a group with no members.
    std::optional<std::string> owner = {};
    std::optional<Offset> start = {};  // of the log, only where there is neither an owner nor a commit
  };

  std::optional<std::string> group;
  Instant asked;
  std::vector<Partition> partitions;
};

// Every thread has been told of, up to `began` at least.
struct SnapshotEnded {
  Instant began;
};

// Any event of the process's threads may be missing until then.
struct RingFull {
  Instant until;
};

// From now on the wall clock is that much further ahead. A timestamp from before `noticed` may be by either clock.
struct ClockStepped {
  Duration step{};
  Instant noticed = {};
};

// Memory is short, and the analysis is to forget what it can spare.
struct MemoryShort {};

struct Event {
  Instant time;
  Pid pid{};
  Tid tid{};  // zero for what concerns the whole process
  Role role = Role::application;
  bool after_loss = false;
  std::variant<Wait, Transfer, SocketReset, FileRead, CpuSample, CallStack, PollEntered, PollReturned, RecordTaken,
               LoopEnded, HooksSuspended, QueueSampled, AssignmentSet, ClientClosed, ThreadExited, ProcessFound,
               ClientIdentified, ProcessExited, Chunk, KafkaFact, LookedUp, SnapshotEnded, RingFull, ConnectionLost,
               ServesKafka, ClockStepped, MemoryShort, TaskSeen, CallFound, ClientState, ChildFound, RecordMarked,
               RecordHanded, ThreadStarted, Excerpt, CallDescribed, PeerNamed, LinkSeen, ConnectionChanged, CallsSummed,
               HooksWithdrawn>
      what;
  Duration late_by{};  // it happened so long before its time, and is its thread's first since then
};

}  // namespace whylag
