#include "protocols/kafka/decoder.h"

#include <gmock/gmock.h>

#include "support/batches.h"

namespace whylag::test {
namespace {

using kafka::Api;
using testing::ElementsAre;

constexpr TopicId kTopicId{0xfb, 0xff, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
constexpr const char* kSpeltId = "id:-_8CAwQFBgcICQoLDA0ODw";

class Connection {
 public:
  // `piece` is the size of the chunks in which the frame comes.
  void request(Api api, int version, const Buffer& body, std::size_t piece = 1000) {
    frame(true, api, version, WireWriter{}.raw(bytes_of("app")).raw(body).done(), piece);
  }
  void respond(Api api, int version, const Buffer& body, std::size_t piece = 1000) {
    frame(false, api, version, body, piece);
  }

  template <typename Fact>
  [[nodiscard]] std::vector<Fact> facts() const {
    std::vector<Fact> found;
    for (const KafkaFact& fact : all) {
      if (const auto* what = std::get_if<Fact>(&fact.what)) found.push_back(*what);
    }
    return found;
  }

  kafka::Decoder decoder;
  std::vector<KafkaFact> all;

 private:
  void frame(bool is_request, Api api, int version, Bytes body, std::size_t piece) {
    for (std::size_t at = 0; at < body.size(); at += piece) {
      const Bytes bytes = body.subspan(at, std::min(piece, body.size() - at));
      const Chunk chunk{SocketId{1},
                        is_request,
                        static_cast<std::int16_t>(api),
                        static_cast<std::int16_t>(version),
                        1,
                        3,
                        static_cast<std::uint32_t>(body.size()),
                        static_cast<std::uint32_t>(at),
                        {bytes.begin(), bytes.end()}};
      for (KafkaFact& fact : decoder.add(Pid{1}, chunk)) all.push_back(std::move(fact));
    }
  }
};

// Version 16, for partitions 0 and 1 from offset 5.
Buffer fetch_request(bool read_committed = false) {
  WireWriter out{true};
  out.end_struct()
      .int32(500)
      .int32(1)
      .int32(1 << 20)
      .int8(read_committed ? 1 : 0)
      .int32(0)
      .int32(-1)
      .count(1)
      .raw(kTopicId)
      .count(2);
  for (const int partition : {0, 1})
    out.int32(partition).int32(0).int64(5).int32(-1).int64(-1).int32(1 << 20).end_struct();
  return out.end_struct().count(0).string("").end_struct().done();
}

Buffer fetch_response() {
  WireWriter out{true};
  out.end_struct().int32(0).int16(0).int32(0).count(1).raw(kTopicId).count(2);
  for (const int partition : {0, 1}) {
    out.int32(partition)
        .int16(0)
        .int64(90)
        .int64(80)
        .int64(0)
        .count(0)
        .int32(-1)
        .bytes(encode({{{4, 5, 6}}}))
        .end_struct();
  }
  return out.end_struct().end_struct().done();
}

TEST(Decoder, AFetchInPiecesOfAnySize) {
  for (std::size_t piece = 1; piece <= fetch_response().size(); piece += 7) {
    Connection connection;
    connection.request(Api::fetch, 16, fetch_request(), piece);
    connection.respond(Api::fetch, 16, fetch_response(), piece);
    const auto fetched = connection.facts<Fetched>();
    ASSERT_EQ(fetched.size(), 2);
    EXPECT_EQ(fetched[1].partition, (TopicPartition{kSpeltId, 1}));
    EXPECT_EQ(fetched[1].end, 90);
    EXPECT_EQ(fetched[1].batches.at(0).records.at(0).trace_id.text(), trace_of(5));
    EXPECT_EQ(connection.all.back().client_id, "app");
  }
}

TEST(Decoder, UnderReadCommittedTheEndIsTheLastStableOffset) {
  Connection connection;
  connection.request(Api::fetch, 16, fetch_request(true));
  connection.respond(Api::fetch, 16, fetch_response());
  EXPECT_EQ(connection.facts<Fetched>().at(0).end, 80);
}

TEST(Decoder, AResponseCutOffAtAnyByteIsCountedAndGivesNothing) {
  const Buffer whole = fetch_response();
  Connection connection;
  for (std::size_t size = 1; size < whole.size(); ++size) {
    connection.request(Api::fetch, 16, fetch_request());
    connection.respond(Api::fetch, 16, {whole.begin(), whole.begin() + static_cast<std::ptrdiff_t>(size)});
    EXPECT_EQ(connection.decoder.errors(), size);
  }
  EXPECT_THAT(connection.facts<Fetched>(), ElementsAre());
}

TEST(Decoder, AnUnknownVersionIsReportedAndTheNextFrameIsRead) {
  Connection connection;
  connection.request(Api::fetch, 40, fetch_request());
  connection.request(Api::fetch, 16, fetch_request());
  EXPECT_EQ(connection.facts<NotDecoded>().at(0).api_version, 40);
  EXPECT_EQ(connection.facts<Fetching>().size(), 1);
  EXPECT_EQ(connection.decoder.errors(), 1);
}

TEST(Decoder, AGapOrAHugeLengthDropsOnlyItsFrame) {
  Connection connection;
  connection.decoder.add(Pid{1}, {SocketId{1}, false, 1, 16, 1, 0, 1U << 30U, 0, Buffer(100)});
  connection.decoder.add(Pid{1}, {SocketId{1}, false, 1, 16, 1, 0, 300, 0, Buffer(100)});
  connection.decoder.add(Pid{1}, {SocketId{1}, false, 1, 16, 1, 0, 300, 200, Buffer(100)});
  connection.request(Api::fetch, 16, fetch_request());
  connection.respond(Api::fetch, 16, fetch_response());
  EXPECT_EQ(connection.decoder.errors(), 2);
  EXPECT_EQ(connection.facts<Fetched>().size(), 2);
}

TEST(Decoder, OnlyTheCommitsThatSucceedCount) {
  WireWriter request;
  request.string("billing").int32(3).string("member").string("").count(1).string("orders").count(2);
  request.int32(0).int64(70).int32(-1).string("").int32(1).int64(71).int32(-1).string("");
  Connection connection;
  connection.request(Api::offset_commit, 7, request.done());
  connection.respond(
      Api::offset_commit, 7,
      WireWriter{}.int32(0).count(1).string("orders").count(2).int32(0).int16(27).int32(1).int16(0).done());
  const auto offsets = connection.facts<Committed>().at(0).offsets;
  ASSERT_EQ(offsets.size(), 1);
  EXPECT_EQ(offsets[0].offset, 71);
  EXPECT_EQ(connection.all.at(0).group, "billing");
}

TEST(Decoder, AClassicRebalance) {
  const Buffer member = WireWriter{}.string("billing").int32(4).string("member").string("").done();
  const Buffer subscription = WireWriter{}.int16(1).count(1).string("orders").bytes({}).count(0).done();
  const Buffer assignment = WireWriter{}.int16(0).count(1).string("orders").count(2).int32(2).int32(3).bytes({}).done();
  WireWriter join;
  join.string("billing")
      .int32(45000)
      .int32(300000)
      .string("member")
      .string("")
      .string("consumer")
      .count(1)
      .string("range")
      .bytes(subscription);
  Connection connection;
  connection.request(Api::heartbeat, 3, member);
  connection.respond(Api::heartbeat, 3, WireWriter{}.int32(0).int16(27).done());
  connection.request(Api::join_group, 5, join.done());
  connection.request(Api::sync_group, 3, member);
  connection.respond(Api::sync_group, 3, WireWriter{}.int32(0).int16(0).bytes(assignment).done());

  EXPECT_EQ(connection.facts<RebalanceAnnounced>().size(), 1);
  EXPECT_EQ(connection.facts<Joining>().at(0).protocol, RebalanceProtocol::classic);
  EXPECT_THAT(connection.facts<Assigned>().at(0).partitions,
              ElementsAre(TopicPartition{"orders", 2}, TopicPartition{"orders", 3}));
}

}  // namespace
}  // namespace whylag::test
