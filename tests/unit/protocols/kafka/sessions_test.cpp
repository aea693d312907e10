// What a connection remembers between messages: fetch sessions, and KIP-848's reconciliation.
#include <gmock/gmock.h>

#include "protocols/kafka/fetch_session.h"
#include "protocols/kafka/membership.h"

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

std::map<int, std::string> errors_in(kafka::FetchSession& session, const kafka::FetchResponse& response) {
  kafka::Decoded out;
  kafka::Inflater inflater;
  session.on_response(in_session(1, {}), response, inflater, out);
  std::map<int, std::string> errors;
  for (const KafkaFact& fact : out.facts) {
    if (const auto* failed = std::get_if<FetchFailed>(&fact.what)) errors[failed->partition.partition] = failed->error;
  }
  return errors;
}

TEST(FetchSession, SilenceAboutAPartitionThatHasFailedDoesNotMeanCaughtUp) {
  kafka::FetchSession session;
  asked_by(session, in_session(1, {{0, 5}, {1, 7}}));
  const kafka::FetchResponse denied{.partitions = {{{"orders", 1}, kafka::ErrorCode{29}}}};
  EXPECT_THAT(errors_in(session, denied), ElementsAre(Pair(1, "TOPIC_AUTHORIZATION_FAILED")));
  EXPECT_THAT(ends_in(session, {}), ElementsAre(Pair(0, 5)));

  ends_in(session, {.partitions = {{.partition = {"orders", 1}, .high_watermark = 7}}});
  EXPECT_THAT(ends_in(session, {}), ElementsAre(Pair(0, 5), Pair(1, 7)));
}

TEST(FetchSession, AnErrorOfTheWholeResponseIsEachPartitionsUnlessItOnlyResetsTheSession) {
  kafka::FetchSession session;
  asked_by(session, in_session(1, {{0, 5}, {1, 7}}));
  EXPECT_THAT(errors_in(session, {.error = kafka::ErrorCode::fetch_session_id_not_found}), ElementsAre());
  EXPECT_THAT(errors_in(session, {.error = kafka::ErrorCode{-1}}),
              ElementsAre(Pair(0, "UNKNOWN_SERVER_ERROR"), Pair(1, "UNKNOWN_SERVER_ERROR")));
}

TEST(FetchSession, ARequestSaysWhatItForgetsAndWhetherAllOfItsSessionIsKnown) {
  kafka::FetchSession session;
  kafka::Decoded out;
  session.on_request({.session_epoch = 7, .forgotten = {{"orders", 2}}}, out);
  session.on_request({.session_epoch = 0}, out);
  const auto& joined_late = std::get<Fetching>(out.facts.at(0).what);
  EXPECT_THAT(joined_late.forgotten, ElementsAre(TopicPartition{"orders", 2}));
  EXPECT_FALSE(joined_late.is_whole);
  EXPECT_TRUE(std::get<Fetching>(out.facts.at(1).what).is_whole);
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
