#include "analysis/waits/streams.h"

#include "analysis/bounds.h"
#include "analysis/time_limits.h"

namespace whylag::analysis {
namespace {

void close(Call& call, Instant time, Call::State state, const Streams::Tell& tell) {
  if (!call.is_open()) return;
  call.state = state;
  tell(std::max(time, call.sent), call);
}

}  // namespace

void Streams::end(std::uint32_t number, Instant time, const Tell& tell) {
  if (auto stream = streams_.extract(number)) close(stream.mapped().call, time, Call::State::abandoned, tell);
  ended_.push_back(number);
  if (ended_.size() > kMostLinks) ended_.pop_front();
}

void Streams::send(const Transfer& transfer, const Call& call, const Tell& tell) {
  for (const auto& [number, has_ended] : transfer.streams) {
    if (has_ended) end(number, call.sent, tell);
    if (std::ranges::count(ended_, number) > 0) continue;
    if (streams_.size() >= kMostStreams && !streams_.contains(number)) end(streams_.begin()->first, call.sent, tell);
    const auto [entry, is_new] = streams_.try_emplace(number, Stream{call});
    Stream& stream = entry->second;
    if (!is_new && stream.call.is_open()) {
      stream.is_one_way = call.sent - stream.call.sent > kLongestRequest;
      if (stream.is_one_way) close(stream.call, call.sent, Call::State::abandoned, tell);
    } else if (!stream.is_one_way) {
      stream.call = call;
      stream.call.stream = number;
      tell(call.sent, stream.call);
    }
  }
}

std::optional<Call> Streams::receive(Instant time, const Transfer& transfer, Instant earliest, const Tell& tell) {
  std::optional<Call> answered;
  for (const auto& [number, has_ended] : transfer.streams) {
    if (Stream* stream = find_in(streams_, number)) {
      if (!stream->call.is_open() && !stream->is_one_way && time - stream->answered_at > kBackToBack) {
        stream->call = stream->call.continued_from(std::max(stream->answered_at, earliest));
        tell(stream->call.sent, stream->call);
      }
      close(stream->call, time, Call::State::answered, tell);
      stream->answered_at = time;
      stream->is_one_way = false;
      answered = stream->call;
    }
    if (has_ended) end(number, time, tell);
  }
  if (transfer.may_have_more_streams) abandon(time, tell);
  return answered;
}

void Streams::abandon(Instant time, const Tell& tell) {
  for (auto& [number, stream] : std::exchange(streams_, {})) close(stream.call, time, Call::State::abandoned, tell);
}

std::vector<const Call*> Streams::open_calls() const {
  std::vector<const Call*> open;
  for (const auto& [number, stream] : streams_) {
    if (stream.call.is_open()) open.push_back(&stream.call);
  }
  return open;
}

}  // namespace whylag::analysis
