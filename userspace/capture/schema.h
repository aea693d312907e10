// The order in which a capture holds each struct's members, and the number of each variant's alternatives.
// A member or an enumerator may be added at the end of its list: older captures lack it, and older readers skip a
// member. Any other change needs a new kVersion.
#pragma once

#include <tuple>

#include "capture/format.h"

namespace whylag::capture {

template <typename Value, typename Struct>
concept Is = std::is_same_v<std::remove_const_t<Value>, Struct>;

template <typename Value>
  requires std::is_empty_v<Value>
auto members(Value&) {
  return std::tie();
}

auto members(Is<Header> auto& v) { return std::tie(v.start, v.recorded_by); }
auto members(Is<Clocks> auto& v) { return std::tie(v.monotonic, v.wall); }
auto members(Is<WindowEnded> auto& v) { return std::tie(v.time); }
auto members(Is<ProbeHealth> auto& v) { return std::tie(v.lost_events, v.decode_errors, v.cpu, v.notes); }
auto members(Is<Note> auto& v) { return std::tie(v.code, v.message); }
auto members(Is<Event> auto& v) { return std::tie(v.time, v.pid, v.tid, v.role, v.after_loss, v.what, v.late_by); }

auto members(Is<TopicPartition> auto& v) { return std::tie(v.topic, v.partition); }
auto members(Is<Place> auto& v) { return std::tie(v.name_space, v.pod, v.container, v.image, v.revision); }
auto members(Is<AddressRange> auto& v) { return std::tie(v.begin, v.end); }
auto members(Is<Code> auto& v) { return std::tie(v.function, v.file, v.line); }
auto members(Is<Stack> auto& v) { return std::tie(v.frames, v.is_cut_short, v.code, v.entry); }
auto members(Is<Target> auto& v) {
  return std::tie(v.type, v.name, v.inode, v.descriptor, v.protocol, v.datagram, v.accepted);
}
auto members(Is<Wait> auto& v) {
  return std::tie(v.woken, v.blocked, v.activity, v.target, v.throttled, v.timeout, v.futex, v.timed, v.io_wait,
                  v.uninterruptible, v.in_progress, v.is_interim, v.waker, v.waker_of_waker);
}
auto members(Is<Transfer> auto& v) {
  return std::tie(v.is_send, v.peer, v.api_key, v.goroutine, v.streams, v.may_have_more_streams);
}
auto members(Is<Transfer::Stream> auto& v) { return std::tie(v.number, v.has_ended); }
auto members(Is<CallsSummed> auto& v) { return std::tie(v.socket, v.count, v.in_calls, v.blocked, v.runnable); }
auto members(Is<ThreadStarted> auto& v) { return std::tie(v.started); }
auto members(Is<ChildFound> auto& v) { return std::tie(v.child); }
auto members(Is<SocketReset> auto& v) { return std::tie(v.inode); }
auto members(Is<ConnectionLost> auto& v) { return std::tie(v.how, v.peer, v.socket, v.answer_bytes); }
auto members(Is<CallDescribed> auto& v) { return std::tie(v.socket, v.stream, v.protocol, v.operation, v.error); }
auto members(Is<PeerNamed> auto& v) { return std::tie(v.peer, v.name, v.source, v.socket); }
auto members(Is<LinkSeen> auto& v) {
  return std::tie(v.socket, v.peer, v.round_trip, v.hold, v.held, v.retransmissions, v.out_of_order,
                  v.is_unacknowledged);
}
auto members(Is<ConnectionChanged> auto& v) { return std::tie(v.socket, v.peer, v.how, v.began); }
auto members(Is<FileRead> auto& v) { return std::tie(v.path, v.bytes); }
auto members(Is<CpuSample> auto& v) { return std::tie(v.stack); }
auto members(Is<CallStack> auto& v) { return std::tie(v.stack); }
auto members(Is<TaskSeen> auto& v) {
  return std::tie(v.task, v.name, v.duty, v.awaiting, v.stack, v.socket, v.holder, v.still_for, v.has_ended,
                  v.since_last_reading, v.is_worker, v.is_beside_workers, v.protocol);
}
auto members(Is<CallFound> auto& v) { return std::tie(v.peer, v.sent, v.is_sure, v.round_trip, v.is_unacknowledged); }
auto members(Is<ClientState> auto& v) {
  return std::tie(v.client, v.group, v.client_id, v.membership, v.protocol, v.generation, v.partitions, v.topics,
                  v.poller, v.last_poll, v.max_wait, v.min_bytes, v.throttled_until, v.is_restoring, v.broker_ports);
}
auto members(Is<ClientState::Partition> auto& v) {
  return std::tie(v.partition, v.position, v.committed, v.end, v.high_watermark, v.is_paused, v.error, v.batches,
                  v.handler, v.fetch_epoch, v.partitions_of_topic);
}
auto members(Is<ClientState::Batch> auto& v) {
  return std::tie(v.first_offset, v.last_offset, v.first_timestamp, v.last_timestamp);
}
auto members(Is<PollEntered> auto& v) { return std::tie(v.client); }
auto members(Is<PollReturned> auto& v) { return std::tie(v.client); }
// Never its encoded headers, which are the record's own bytes.
auto members(Is<RecordTaken> auto& v) {
  return std::tie(v.client, v.partition, v.offset, v.timestamp, v.trace_id, v.sight, v.span_id, v.count);
}
auto members(Is<RecordMarked> auto& v) { return std::tie(v.record); }
auto members(Is<RecordHanded> auto& v) { return std::tie(v.record, v.is_whole_task); }
auto members(Is<QueueSampled> auto& v) { return std::tie(v.next, v.futexes); }
auto members(Is<AssignmentSet> auto& v) { return std::tie(v.client, v.revokes_all); }
auto members(Is<ClientClosed> auto& v) { return std::tie(v.client); }
auto members(Is<ProcessFound> auto& v) {
  return std::tie(v.command, v.executable, v.uses_librdkafka, v.why_unhooked, v.runtime, v.may_consume,
                  v.why_tls_is_unread, v.place, v.why_tasks_are_unread, v.why_state_is_unread);
}
auto members(Is<ClientIdentified> auto& v) { return std::tie(v.client, v.group, v.client_id, v.queues, v.topics); }
auto members(Is<std::pair<TopicId, std::string>> auto& v) { return std::tie(v.first, v.second); }
auto members(Is<ProcessExited> auto& v) { return std::tie(v.reason, v.code, v.signal); }
auto members(Is<LookedUp> auto& v) { return std::tie(v.group, v.asked, v.partitions); }
auto members(Is<LookedUp::Partition> auto& v) { return std::tie(v.partition, v.committed, v.end, v.owner, v.start); }
auto members(Is<SnapshotEnded> auto& v) { return std::tie(v.began); }
auto members(Is<RingFull> auto& v) { return std::tie(v.until); }
auto members(Is<ClockStepped> auto& v) { return std::tie(v.step, v.noticed); }

auto members(Is<KafkaFact> auto& v) { return std::tie(v.client_id, v.group, v.socket, v.broker, v.what); }
auto members(Is<PartitionOffset> auto& v) { return std::tie(v.partition, v.offset); }
auto members(Is<PackedTraceId> auto& v) { return std::tie(v.high, v.low, v.other); }
auto members(Is<FetchedRecord> auto& v) { return std::tie(v.offset, v.timestamp, v.trace_id, v.span_id, v.count); }
auto members(Is<FetchedBatch> auto& v) { return std::tie(v.first_offset, v.last_offset, v.records, v.opened); }
auto members(Is<Fetching> auto& v) {
  return std::tie(v.offsets, v.max_wait, v.min_bytes, v.may_hide_transaction, v.forgotten, v.is_whole);
}
auto members(Is<Fetched> auto& v) { return std::tie(v.partition, v.end, v.batches, v.high_watermark); }
auto members(Is<FetchAnswered> auto& v) { return std::tie(v.throttle); }
auto members(Is<FetchFailed> auto& v) { return std::tie(v.partition, v.error); }
auto members(Is<TopicDescribed> auto& v) { return std::tie(v.topic, v.error, v.partitions); }
auto members(Is<TopicDescribed::Partition> auto& v) { return std::tie(v.number, v.leader); }
auto members(Is<TopicNamed> auto& v) { return std::tie(v.id, v.name); }
auto members(Is<Committed> auto& v) { return std::tie(v.offsets, v.is_lookup); }
auto members(Is<CommitFailed> auto& v) { return std::tie(v.error); }
auto members(Is<ClientSoftware> auto& v) { return std::tie(v.name, v.version); }
auto members(Is<OtherGroup> auto& v) { return std::tie(v.kind); }
auto members(Is<StillMember> auto& v) { return std::tie(v.member); }
auto members(Is<LeftGroup> auto& v) { return std::tie(v.reason); }
auto members(Is<Joining> auto& v) { return std::tie(v.protocol, v.is_new_member, v.keeps_partitions, v.reason); }
auto members(Is<Assigned> auto& v) { return std::tie(v.generation, v.partitions, v.member, v.is_lookup); }
auto members(Is<NotDecoded> auto& v) { return std::tie(v.api_key, v.api_version); }

// A variant's alternatives, by their numbers in a capture.
template <typename Variant>
struct Numbered;

template <>
struct Numbered<Entry> {
  using Alternatives = std::tuple<Event, ProbeHealth, WindowEnded>;
};

// Never a Chunk, which holds records, or an Excerpt, which may hold literals.
template <>
struct Numbered<decltype(Event::what)> {
  using Alternatives =
      std::tuple<Wait, Transfer, SocketReset, FileRead, CpuSample, CallStack, PollEntered, PollReturned, RecordTaken,
                 LoopEnded, HooksSuspended, QueueSampled, AssignmentSet, ClientClosed, ThreadExited, ProcessFound,
                 ClientIdentified, ProcessExited, KafkaFact, LookedUp, SnapshotEnded, RingFull, ConnectionLost,
                 ServesKafka, ClockStepped, MemoryShort, TaskSeen, CallFound, ClientState, ChildFound, RecordMarked,
                 RecordHanded, ThreadStarted, CallDescribed, PeerNamed, LinkSeen, ConnectionChanged, CallsSummed,
                 HooksWithdrawn>;
};

template <>
struct Numbered<decltype(KafkaFact::what)> {
  using Alternatives = std::tuple<Fetching, Fetched, FetchAnswered, TopicNamed, Committed, CommitFailed, StillMember,
                                  RebalanceAnnounced, MembershipLost, LeftGroup, Joining, Assigned, ClientSoftware,
                                  OtherGroup, NotDecoded, FetchFailed, TopicDescribed>;
};

// The highest value of each enumeration. An ID may have any.
constexpr Role highest(Role) { return Role::collector; }
constexpr Protocol highest(Protocol) { return Protocol::mongodb; }
constexpr PeerNamed::Source highest(PeerNamed::Source) { return PeerNamed::Source::request; }
constexpr LinkSeen::Hold highest(LinkSeen::Hold) { return LinkSeen::Hold::congestion; }
constexpr ConnectionChanged::How highest(ConnectionChanged::How) { return ConnectionChanged::How::reset; }
constexpr Target::Type highest(Target::Type) { return Target::Type::terminal; }
constexpr Activity highest(Activity) { return Activity::file_lock; }
constexpr ConnectionLost::How highest(ConnectionLost::How) { return ConnectionLost::How::abandoned; }
constexpr RecordTaken::Sight highest(RecordTaken::Sight) { return RecordTaken::Sight::freed; }
constexpr Runtime highest(Runtime) { return Runtime::go; }
constexpr ExitReason highest(ExitReason) { return ExitReason::unknown; }
constexpr GroupKind highest(GroupKind) { return GroupKind::streams; }
constexpr RebalanceProtocol highest(RebalanceProtocol) { return RebalanceProtocol::consumer; }
constexpr Duty highest(Duty) { return Duty::handling; }
constexpr Awaiting highest(Awaiting) { return Awaiting::task; }
constexpr ClientState::Membership highest(ClientState::Membership) { return ClientState::Membership::left; }
constexpr TaskId highest(TaskId) { return TaskId{~0ULL}; }
constexpr Pid highest(Pid) { return Pid{~0U}; }
constexpr Tid highest(Tid) { return Tid{~0U}; }
constexpr SocketId highest(SocketId) { return SocketId{~0ULL}; }
constexpr ClientHandle highest(ClientHandle) { return ClientHandle{~0ULL}; }
constexpr SpanId highest(SpanId) { return SpanId{~0ULL}; }

}  // namespace whylag::capture
