// What a connection remembers between messages: fetch sessions, and KIP-848's reconciliation.
#include <gmock/gmock.h>

#include "kafka/fetch_session.h"
#include "kafka/membership.h"

namespace whylag::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::Pair;

kafka::FetchRequest in_session(int epoch, const std::map<int, Offset>& offsets) {
  kafka::FetchRequest request;
  request.session_epoch = epoch;
  for (const auto& [partition, offset] : offsets) request.offsets.push_back({{"orders", partition}, offset});
  return request;
}

std::map<int, Offset> asked_by(kafka::FetchSession& session, const kafka::FetchRequest& request) {
  kafka::Decoded out;
  session.on_request(request, out);
  std::map<int, Offset> asked;
  for (const auto& each : std::get<Fetching>(out.facts.at(0).what).offsets)
    asked[each.partition.partition] = each.offset;
  return asked;
}

std::map<int, Offset> ends_in(kafka::FetchSession& session, const kafka::FetchResponse& response) {
  kafka::Decoded out;
  kafka::Inflater inflater;
  session.on_response(in_session(1, {}), response, inflater, out);
  std::map<int, Offset> ends;
  for (const KafkaFact& fact : out.facts) {
    if (const auto* fetched = std::get_if<Fetched>(&fact.what)) ends[fetched->partition.partition] = fetched->end;
  }
  return ends;
}

TEST(FetchSession, AnIncrementalRequestAsksForWhatItLeavesOutToo) {
  kafka::FetchSession session;
  asked_by(session, in_session(0, {{0, 5}, {1, 7}, {2, 9}}));
  kafka::FetchRequest next = in_session(1, {{1, 8}});
  next.forgotten = {{"orders", 2}};
  EXPECT_THAT(asked_by(session, next), ElementsAre(Pair(0, 5), Pair(1, 8)));
  EXPECT_THAT(asked_by(session, in_session(0, {{3, 1}})), ElementsAre(Pair(3, 1)));
}

TEST(FetchSession, AnEmptyAnswerMeansCaughtUpUnlessItWasThrottled) {
  kafka::FetchSession session;
  asked_by(session, in_session(1, {{0, 5}}));
  kafka::FetchResponse response;
  EXPECT_THAT(ends_in(session, response), ElementsAre(Pair(0, 5)));
  response.throttle = 800ms;
  EXPECT_THAT(ends_in(session, response), ElementsAre());
}

TEST(FetchSession, OnlyOneJoinedLateCanHideATransaction) {
  kafka::FetchSession session;
  const auto may_hide = [&](std::int32_t epoch, bool read_committed) {
    kafka::Decoded out;
    session.on_request({.read_committed = read_committed, .session_epoch = epoch}, out);
    return std::get<Fetching>(out.facts.at(0).what).may_hide_transaction;
  };
  EXPECT_FALSE(may_hide(7, false));
  EXPECT_TRUE(may_hide(8, true));
  EXPECT_FALSE(may_hide(0, true));
  EXPECT_FALSE(may_hide(1, true));
}

TEST(Reconciliation, ANewTargetIsARebalanceUntilTheMemberOwnsIt) {
  const std::vector<TopicPartition> both{{"id:a", 0}, {"id:a", 1}};
  const std::vector<TopicPartition> one{both[0]};
  kafka::Reconciliation member;
  kafka::ConsumerHeartbeatRequest request;
  kafka::ConsumerHeartbeatResponse response;
  kafka::Decoded out;
  request.epoch = 4;
  request.owned = response.assignment = both;
  member.on_request(request, out);
  member.on_response(request, response, out);
  EXPECT_TRUE(std::holds_alternative<StillMember>(out.facts.back().what));

  response.assignment = one;
  member.on_response(request, response, out);
  EXPECT_EQ(std::get<Joining>(out.facts.back().what).protocol, RebalanceProtocol::consumer);
  member.on_request(request, out);
  EXPECT_TRUE(std::get<Assigned>(out.facts.back().what).is_lookup);
  request.owned = one;
  member.on_request(request, out);
  EXPECT_FALSE(std::get<Assigned>(out.facts.back().what).is_lookup);
}

}  // namespace
}  // namespace whylag::test
