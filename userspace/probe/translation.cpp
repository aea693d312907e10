#include "probe/translation.h"

#include <arpa/inet.h>
#include <fmt/compile.h>
#include <sys/wait.h>

#include <array>

namespace whylag::probe {
namespace {

static_assert(static_cast<int>(Activity::file_lock) == WL_ACTIVITY_FILE_LOCK &&
                  static_cast<int>(Protocol::mongodb) == WL_PROTOCOL_MONGODB &&
                  static_cast<int>(LinkSeen::Hold::congestion) == WL_HOLD_CONGESTION &&
                  static_cast<int>(ConnectionChanged::How::reset) == WL_CHANGE_RESET &&
                  static_cast<int>(ConnectionLost::How::abandoned) == WL_LOSS_ABANDONED &&
                  static_cast<int>(Role::collector) == WL_ROLE_COLLECTOR,
              "these enumerations are cast to one another");

Instant instant_of(std::uint64_t nanoseconds) { return Instant{Duration{nanoseconds}}; }

std::optional<Tid> thread_of(std::uint32_t tid) { return tid == 0 ? std::nullopt : std::optional{Tid{tid}}; }

std::string_view name_in(const wl_target& target) {
  return {static_cast<const char*>(target.name), std::min<std::size_t>(target.name_length, sizeof(target.name))};
}

// Of a wl_target or a wl_peer.
template <typename Endpoint>
std::string network_name(const Endpoint& target) {
  constexpr std::array<std::uint8_t, 12> kMappedIpv4{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff};
  if (target.port == 0) return {};
  Bytes address{target.address};
  const bool is_mapped = target.type == WL_TARGET_IPV6 && std::ranges::equal(address.first(12), kMappedIpv4);
  if (is_mapped) address = address.last(4);
  if (target.type == WL_TARGET_IPV4 || is_mapped)
    return fmt::format(FMT_COMPILE("{}.{}.{}.{}:{}"), address[0], address[1], address[2], address[3], target.port);
  std::array<char, INET6_ADDRSTRLEN> text{};
  inet_ntop(AF_INET6, address.data(), text.data(), text.size());
  return fmt::format("[{}]:{}", text.data(), target.port);
}

// An abstract socket's name starts with NUL, which is shown as @.
std::string local_socket_name(const wl_target& target) {
  const std::string_view name = name_in(target);
  if (name.empty()) return {};
  const std::string_view rest = name.substr(1, name.find('\0', 1) - 1);
  return (name.front() == '\0' ? '@' : name.front()) + std::string{rest};
}

std::string file_name(const wl_target& target) {
  std::string path;
  for (std::string_view rest = name_in(target); !rest.empty();) {
    const std::string_view component = rest.substr(0, rest.find('\0'));
    path.insert(0, "/" + std::string{component});
    rest.remove_prefix(std::min(component.size() + 1, rest.size()));
  }
  if (target.name_complete == 0) return "..." + path;
  return path.empty() ? "/" : path;
}

Target target_of(const wl_target& target) {
  const auto make = [&](Target::Type type, std::string name) {
    return Target{type,
                  std::move(name),
                  target.inode,
                  target.descriptor,
                  Protocol{target.protocol},
                  target.datagram != 0,
                  target.accepted != 0};
  };
  switch (target.type) {
    case WL_TARGET_IPV4:
    case WL_TARGET_IPV6: return make(Target::Type::network, network_name(target));
    case WL_TARGET_UNIX: return make(Target::Type::local_socket, local_socket_name(target));
    case WL_TARGET_FILE: return make(Target::Type::file, file_name(target));
    case WL_TARGET_PIPE: return make(Target::Type::pipe, {});
    case WL_TARGET_TERMINAL: return make(Target::Type::terminal, {});
    default: return {};
  }
}

Wait wait_of(const wl_wait& event) {
  const std::uint64_t end = event.header.time;
  const std::uint64_t blocked = std::min<std::uint64_t>(event.blocked, end);
  const std::uint64_t woken = event.woken == 0 ? end : std::clamp<std::uint64_t>(event.woken, blocked, end);
  return {
      .blocked = instant_of(blocked),
      .woken = instant_of(woken),
      .activity = Activity{event.activity},
      .target = target_of(event.target),
      .throttled = Duration{std::min<std::uint64_t>(event.throttled, end - woken)},
      .timeout = Duration{event.timeout},
      .futex = event.futex,
      .timed = event.timed != 0,
      .io_wait = event.io_wait != 0,
      .uninterruptible = event.uninterruptible != 0,
      .in_progress = event.snapshot != 0,
      .is_interim = event.snapshot == WL_SNAPSHOT_INTERIM,
      .waker = thread_of(event.waker),
      .waker_of_waker = event.waker == 0 ? std::nullopt : thread_of(event.waker_of_waker),
  };
}

Transfer transfer_of(const wl_io& event) {
  Transfer transfer{event.header.type == WL_EVENT_SEND, target_of(event.target),
                    event.api_key < 0 ? std::nullopt : std::optional{event.api_key}, event.goroutine};
  const std::span<const __u32> numbers{event.streams.numbers};
  for (const __u32 number : first_of(numbers, event.streams.count))
    transfer.streams.push_back({number & ~WL_STREAM_ENDED, (number & WL_STREAM_ENDED) != 0});
  transfer.may_have_more_streams = event.streams.is_partial != 0;
  return transfer;
}

Chunk chunk_of(Bytes raw) {
  const auto event = read_event<wl_chunk>(raw);
  const Bytes bytes = raw.subspan(sizeof(event), event.length);
  return {SocketId{event.socket},
          event.is_request != 0,
          event.api_key,
          event.api_version,
          event.correlation_id,
          event.client_id_length,
          event.body_length,
          event.body_offset,
          {bytes.begin(), bytes.end()},
          event.is_summarised != 0 ? std::optional{event.covers} : std::nullopt,
          event.body_offset == 0 ? network_name(event.broker) : std::string{}};
}

ConnectionLost loss_of(const wl_connection_lost& event) {
  return {ConnectionLost::How{event.how}, network_name(event.peer), SocketId{event.socket},
          event.answer_bytes == 0 ? std::nullopt : std::optional{event.answer_bytes}};
}

Excerpt excerpt_of(const wl_excerpt& event) {
  const Bytes bytes = first_of(Bytes{event.bytes}, event.length);
  return {event.socket,
          network_name(event.peer),
          Protocol{event.protocol},
          event.is_request != 0,
          {bytes.begin(), bytes.end()},
          event.sequence,
          event.stream,
          event.is_cut != 0,
          event.is_postgres_over_tls != 0};
}

// TCP has none until its first sample.
Duration round_trip_of(std::uint32_t microseconds) {
  return std::chrono::microseconds{microseconds == ~0U ? 0 : microseconds};
}

LinkSeen link_of(const wl_link& event) {
  return {event.socket,
          network_name(event.peer),
          round_trip_of(event.round_trip_us),
          LinkSeen::Hold{event.hold},
          std::chrono::microseconds{event.held_us},
          event.retransmissions,
          event.out_of_order,
          event.is_unacknowledged != 0};
}

ConnectionChanged change_of(const wl_connection_changed& event) {
  return {event.socket, network_name(event.peer), ConnectionChanged::How{event.change}, instant_of(event.began)};
}

bool set_moment(Event& event, const wl_record& record) {
  const ClientHandle client{record.event.call.handle};
  switch (record.event.hook) {
    case WL_MOMENT_POLL_ENTRY: event.what = PollEntered{client}; return true;
    case WL_MOMENT_POLL_RETURN: event.what = PollReturned{client}; return true;
    case WL_MOMENT_RECORD_RETURNED:
    case WL_MOMENT_RECORD_REACHED: event.what = translate_record(record); return true;
    case WL_MOMENT_RECORD_MARKED: event.what = RecordMarked{translate_record(record)}; return true;
    case WL_MOMENT_RECORD_HANDED:
    case WL_MOMENT_RECORD_READ:
      event.what = RecordHanded{record.topic_length == 0 ? std::nullopt : std::optional{translate_record(record)},
                                record.event.hook == WL_MOMENT_RECORD_HANDED};
      return true;
    case WL_MOMENT_LOOP_ENDED: event.what = LoopEnded{}; return true;
    case WL_MOMENT_CLOSE: event.what = ClientClosed{client}; return true;
    default: return false;
  }
}

ProcessExited exit_of(const wl_process& event) {
  const int status = event.wait_status;
  if (WIFSIGNALED(status))
    return {event.out_of_memory != 0 ? ExitReason::oom : ExitReason::signal, std::nullopt, WTERMSIG(status)};
  return {WEXITSTATUS(status) == 0 ? ExitReason::success : ExitReason::error, WEXITSTATUS(status), std::nullopt};
}

}  // namespace

Event event_at(const wl_header& header) {
  return {instant_of(header.time),
          Pid{header.pid},
          Tid{header.tid},
          Role{header.role},
          header.after_loss != 0,
          {},
          std::chrono::microseconds{header.late_us}};
}

std::optional<Event> translate(Bytes raw) {
  const auto header = read_event<wl_header>(raw);
  Event event = event_at(header);
  switch (header.type) {
    case WL_EVENT_WAIT: event.what = wait_of(read_event<wl_wait>(raw)); break;
    case WL_EVENT_SEND:
    case WL_EVENT_RECEIVE: event.what = transfer_of(read_event<wl_io>(raw)); break;
    case WL_EVENT_SOCKET_RESET: event.what = SocketReset{read_event<wl_io>(raw).target.inode}; break;
    case WL_EVENT_FILE_READ: {
      const auto read = read_event<wl_io>(raw);
      event.what = FileRead{file_name(read.target), read.bytes};
      break;
    }
    case WL_EVENT_CALL_FOUND: {
      const auto call = read_event<wl_found_call>(raw);
      event.what = CallFound{target_of(call.target), instant_of(call.sent), call.is_sure != 0,
                             round_trip_of(call.round_trip_us), call.is_unacknowledged != 0};
      break;
    }
    case WL_EVENT_CHILD_ADOPTED: event.what = ChildFound{Pid{read_event<wl_child>(raw).pid}}; break;
    case WL_EVENT_THREAD_STARTED: event.what = ThreadStarted{Tid{read_event<wl_thread_start>(raw).started}}; break;
    case WL_EVENT_THREAD_EXIT: event.what = ThreadExited{}; break;
    case WL_EVENT_PROCESS_EXIT: event.what = exit_of(read_event<wl_process>(raw)); break;
    case WL_EVENT_GO_HOOK:
    case WL_EVENT_AGENT_HOOK:
      if (!set_moment(event, read_event<wl_record>(raw))) return std::nullopt;
      break;
    case WL_EVENT_HOOKS_SUSPENDED: event.what = HooksSuspended{}; break;
    case WL_EVENT_CONNECTION_LOST: event.what = loss_of(read_event<wl_connection_lost>(raw)); break;
    case WL_EVENT_EXCERPT: event.what = excerpt_of(read_event<wl_excerpt>(raw)); break;
    case WL_EVENT_LINK: event.what = link_of(read_event<wl_link>(raw)); break;
    case WL_EVENT_CONNECTION_CHANGED: event.what = change_of(read_event<wl_connection_changed>(raw)); break;
    case WL_EVENT_CALLS_SUMMED: {
      const auto sum = read_event<wl_calls_summed>(raw);
      event.what = CallsSummed{sum.socket, sum.count, Duration{sum.in_calls_ns}, Duration{sum.blocked_ns},
                               Duration{sum.runnable_ns}};
      break;
    }
    case WL_EVENT_CHUNK: event.what = chunk_of(raw); break;
    default: return std::nullopt;
  }
  return event;
}

RecordTaken translate_record(const wl_record& record) {
  const Bytes text{record.text};
  const Bytes topic = text.first(std::min<std::size_t>(record.topic_length, WL_TOPIC_BYTES));
  const Bytes headers =
      text.subspan(topic.size(), std::min<std::size_t>(record.headers_length, WL_RECORD_HEADER_BYTES));
  RecordTaken taken;
  taken.client = ClientHandle{record.event.call.handle};
  taken.partition = {{topic.begin(), topic.end()}, record.partition};
  taken.offset = record.offset;
  taken.count = std::max(record.count, 1U);
  if (record.timestamp >= 0) taken.timestamp = WallTime{std::chrono::milliseconds{record.timestamp}};
  taken.encoded_headers.assign(headers.begin(), headers.end());
  if (record.event.header.type == WL_EVENT_RECORD) {
    if (record.event.hook == WL_HOOK_MESSAGE_DESTROY) taken.sight = RecordTaken::Sight::freed;
  } else if (record.event.hook == WL_MOMENT_RECORD_REACHED) {
    taken.sight = RecordTaken::Sight::reached;
  }
  return taken;
}

}  // namespace whylag::probe
