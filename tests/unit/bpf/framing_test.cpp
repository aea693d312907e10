#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "bpf/kafka_framing.h"
#include "bpf/protocols.h"
#include "bpf/serving.h"
#include "support/wire_writer.h"

namespace whylag::test {
namespace {

constexpr int kProduce = 0;
constexpr int kSaslAuthenticate = 36;

Buffer request(int key, int correlation_id, std::string_view body, std::string_view client = "app") {
  return WireWriter{}
      .bytes(WireWriter{}.int16(key).int16(3).int32(correlation_id).string(client).raw(bytes_of(body)).done())
      .done();
}

Buffer response(int correlation_id, std::string_view body) {
  return WireWriter{}.bytes(WireWriter{}.int32(correlation_id).raw(bytes_of(body)).done()).done();
}

// Drives the framing as the kernel's loop does, and keeps what would be copied.
struct Socket {
  wl_connection connection{};
  std::string copied;

  void transfer(Bytes call, bool is_request) {
    wl_flow& flow = is_request ? connection.requests : connection.responses;
    for (std::size_t i = 0; i < call.size(); ++i) {
      if (flow.body_left > 0) {
        --flow.body_left;
        if (flow.copy) copied += static_cast<char>(call[i]);
      } else if ((is_request ? wl_request_header_byte(&connection, call[i], call.size() - i - 1)
                             : wl_response_header_byte(&connection, call[i])) == WL_HEADER_INVALID) {
        return;
      }
    }
  }
  void send(Bytes call) { transfer(call, true); }
  void receive(Bytes call) { transfer(call, false); }
};

RC_GTEST_PROP(Framing, OnlyDecodedApisAreCopiedHoweverTheStreamIsSplit, ()) {
  Socket socket;
  socket.send(request(WL_API_METADATA, 1, ""));
  WireWriter requests;
  WireWriter responses;
  responses.raw(response(1, "topics;"));
  int id = 1;
  for (const int key : {kSaslAuthenticate, kProduce, int{WL_API_FETCH}, kProduce}) {
    requests.raw(request(key, ++id, key == WL_API_FETCH ? "fetch;" : "SECRET"));
    responses.raw(response(id, key == WL_API_FETCH ? "records;" : "SECRET"));
  }
  for (const bool is_request : {true, false}) {
    const Buffer stream = (is_request ? requests : responses).done();
    for (Bytes rest{stream}; !rest.empty();) {
      const auto size = *rc::gen::inRange<std::size_t>(1, rest.size() + 1);
      socket.transfer(rest.first(size), is_request);
      rest = rest.subspan(size);
    }
  }
  RC_ASSERT(socket.copied == "appappfetch;topics;records;");
}

TEST(Framing, AttachingInTheMiddleOfAResponseCopiesFromTheNextOne) {
  const Buffer missed = response(7, "the records of a fetch that began earlier");
  for (std::size_t cut = 1; cut + WL_RESPONSE_HEADER_BYTES <= missed.size(); ++cut) {
    Socket socket;
    socket.receive(Bytes{missed}.subspan(cut));
    socket.send(request(WL_API_FETCH, 8, ""));
    socket.receive(response(8, "records"));
    EXPECT_EQ(socket.copied, "apprecords") << cut;
  }
}

TEST(Framing, ARequestInsideAProducedRecordIsNotBelieved) {
  Socket socket;
  socket.send(WireWriter{}.raw(request(WL_API_FETCH, 1, "SECRET")).raw(bytes_of("the rest of the value")).done());
  EXPECT_EQ(socket.copied, "");
}

TEST(Framing, ARawSaslTokenIsNotCopied) {
  Socket socket;
  socket.send(request(17, 1, "PLAIN"));
  socket.send(WireWriter{}.bytes(bytes_of({"\0alice\0a long password", 22})).done());
  EXPECT_EQ(socket.copied, "");
}

TEST(Framing, AClientWithNoIdIsBelievedOnceItIsAnswered) {
  Socket socket;
  socket.send(request(WL_API_FETCH, 1, "first;", ""));
  socket.receive(response(1, "records;"));
  socket.send(request(WL_API_FETCH, 2, "second;", ""));
  EXPECT_EQ(socket.copied, "records;second;");
}

RC_GTEST_PROP(Framing, RandomBytesAreNeverCopied, (const std::vector<Buffer>& calls)) {
  Socket socket;
  for (const Buffer& call : calls) socket.transfer(call, *rc::gen::arbitrary<bool>());
  RC_ASSERT(socket.copied.empty());
}

RC_GTEST_PROP(Protocols, NoKafkaRequestIsTakenForAnother, ()) {
  const Buffer bytes =
      request(*rc::gen::inRange(0, 100), *rc::gen::arbitrary<int>(), std::string(*rc::gen::inRange(0, 70'000), 'x'));
  RC_ASSERT(wl_sniff(bytes.data(), bytes.size()) == WL_PROTOCOL_UNKNOWN);
}

TEST(Protocols, OthersAreNamedAndNotTakenForKafka) {
  using namespace std::string_view_literals;
  for (const auto& [text, protocol] : {
           std::pair{"Q\0\0\0\x0dSELECT 1\0"sv, WL_PROTOCOL_POSTGRES},
           {"*2\r\n$3\r\nGET\r\n$1\r\nk\r\n"sv, WL_PROTOCOL_REDIS},
           {"GET /price HTTP/1.1\r\n\r\n"sv, WL_PROTOCOL_HTTP},
           {"\x17\x03\x03\x00\x10 ciphertext....."sv, WL_PROTOCOL_TLS},
           {"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"sv, WL_PROTOCOL_HTTP2},
           {"\0\0\x08\x01\x04\0\0\0\x01 headers"sv, WL_PROTOCOL_HTTP2},
           {"\x09\0\0\0\x03SELECT 1"sv, WL_PROTOCOL_MYSQL},
           // ZooKeeper, whose 65,537th request looks like a Fetch up to its client ID.
           {"\0\0\0\x0f\0\x01\0\x01\0\0\0\x04\0\0\0\x02/a\0"sv, WL_PROTOCOL_UNKNOWN},
       }) {
    const Buffer bytes = bytes_of(text);
    Buffer padded = bytes;
    padded.resize(WL_SNIFFED_BYTES);
    EXPECT_EQ(wl_sniff(padded.data(), bytes.size()), protocol) << text;
    Socket socket;
    socket.send(bytes);
    EXPECT_EQ(socket.copied, "") << text;
  }
}

TEST(Framing, AFetchIsUnansweredUntilItsResponsesLastByteAndItsSizeIsKnownFromTheFourth) {
  Socket socket;
  socket.send(request(WL_API_METADATA, 1, ""));
  EXPECT_FALSE(wl_is_fetch_unanswered(&socket.connection));
  socket.receive(response(1, "topics"));
  socket.send(request(WL_API_FETCH, 2, ""));
  const Buffer answer = response(2, "records");
  for (std::size_t read = 0; read < answer.size(); ++read) {
    EXPECT_TRUE(wl_is_fetch_unanswered(&socket.connection)) << read;
    EXPECT_EQ(wl_begun_answer_bytes(&socket.connection), read < 4 ? 0 : answer.size() - 4) << read;
    socket.receive(Bytes{answer}.subspan(read, 1));
  }
  EXPECT_FALSE(wl_is_fetch_unanswered(&socket.connection));
}

bool serves_kafka(const std::vector<Buffer>& receives, Buffer sent) {
  wl_serving serving{};
  for (Buffer received : receives) {
    const std::size_t length = received.size();
    received.resize(WL_REQUEST_HEADER_BYTES);
    wl_note_received(&serving, received.data(), length);
  }
  const std::size_t length = sent.size();
  sent.resize(WL_REQUEST_HEADER_BYTES);
  return wl_is_answer(&serving, sent.data(), length);
}

TEST(Serving, AProxyReadsARequestWholeAndABrokerReadsItsLengthFirst) {
  const Buffer fetch = request(WL_API_FETCH, 7, "fetch");
  EXPECT_TRUE(serves_kafka({fetch}, response(7, "records")));
  EXPECT_TRUE(
      serves_kafka({{fetch.begin(), fetch.begin() + 4}, {fetch.begin() + 4, fetch.end()}}, response(7, "records")));
}

TEST(Serving, AServerThatIsSentAFetchByMistakeIsNoKafkaServer) {
  const Buffer fetch = request(WL_API_FETCH, 7, "fetch");
  EXPECT_FALSE(serves_kafka({fetch}, bytes_of("HTTP/1.1 400 Bad Request")));
  EXPECT_FALSE(serves_kafka({fetch}, fetch));
  EXPECT_FALSE(serves_kafka({fetch}, response(8, "records")));
}

TEST(Serving, OnlyAConsumersRequestsCount) {
  EXPECT_FALSE(serves_kafka({request(kProduce, 7, "records")}, response(7, "done")));
  EXPECT_FALSE(serves_kafka({bytes_of("GET /healthz HTTP/1.1\r\n")}, response(0, "ok")));
}

RC_GTEST_PROP(Serving, OtherTrafficIsNeverKafkas, (const std::vector<Buffer>& receives, const Buffer& sent)) {
  RC_ASSERT(!serves_kafka(receives, sent));
}

}  // namespace
}  // namespace whylag::test
