#include <fmt/ranges.h>
#include <gmock/gmock.h>
#include <nghttp2/nghttp2.h>
#include <rapidcheck/gtest.h>

#include "protocols/calls/decoder.h"
#include "protocols/http/routes.h"
#include "protocols/sql/masking.h"
#include "support/kernel_excerpts.h"
#include "support/wire_writer.h"

namespace whylag::test::call_names {
namespace {

using namespace std::string_literals;
using calls::Dialect;

std::string big_endian(std::size_t number, int bytes) {
  std::string text;
  for (int place = bytes - 1; place >= 0; --place) text += static_cast<char>(number >> (8 * place));
  return text;
}

std::string little_endian(std::size_t number) {
  const std::string reversed = big_endian(number, 4);
  return {reversed.rbegin(), reversed.rend()};
}

std::string postgres(char type, const std::string& body) { return type + big_endian(body.size() + 4, 4) + body; }
std::string parse(const std::string& name, const std::string& sql) {
  return postgres('P', name + '\0' + sql + "\0\0\0"s);
}
std::string bind(const std::string& name) { return postgres('B', '\0' + name + "\0\0\0\0\1\0\0\0\6SECRET\0\0"s); }
std::string mysql(const std::string& body, std::size_t number = 0) {
  return little_endian(body.size() | number << 24U) + body;
}
std::string mongodb(const std::string& fields) {
  return little_endian(26 + fields.size()) + std::string(8, '\0') + little_endian(2013) + std::string(5, '\0') +
         little_endian(5 + fields.size()) + fields + '\0';
}

// One connection, from the kernel to what the analysis is told.
class Connection {
 public:
  explicit Connection(Protocol protocol, bool wants_text = true) : protocol_(protocol), wants_text_(wants_text) {}

  std::string request(const std::string& bytes) { return tell(bytes, true, ++requests_).operation; }
  std::string reply(const std::string& bytes) {
    const bool has_own_numbers = protocol_ == Protocol::grpc || protocol_ == Protocol::http2;
    return tell(bytes, false, has_own_numbers ? ++replies_ : requests_).error;
  }
  void miss_request() { ++requests_; }

  calls::Decoder decoder;
  std::string host;
  std::string left_kernel;

 private:
  CallDescribed tell(const std::string& bytes, bool is_request, std::uint32_t sequence) {
    Excerpt excerpt = excerpt_of(bytes_of(bytes), protocol_, is_request, wants_text_);
    excerpt.sequence = sequence;
    left_kernel = calls::text_of(excerpt.bytes);
    CallDescribed described;
    for (const auto& fact : decoder.add(excerpt)) {
      if (const auto* named = std::get_if<PeerNamed>(&fact)) host = named->name;
      if (const auto* call = std::get_if<CallDescribed>(&fact)) described = *call;
    }
    return described;
  }

  Protocol protocol_;
  bool wants_text_;
  std::uint32_t requests_ = 0;
  std::uint32_t replies_ = 0;
};

class HeaderEncoder {
 public:
  HeaderEncoder() {
    nghttp2_hd_deflater* made = nullptr;
    nghttp2_hd_deflate_new(&made, 4096);
    deflater_.reset(made);
  }

  std::string encode(const std::vector<std::pair<std::string, std::string>>& fields) {
    std::vector<Buffer> texts;
    std::vector<nghttp2_nv> all;
    for (const auto& [name, value] : fields) {
      std::uint8_t* const start = texts.emplace_back(name.begin(), name.end()).data();
      all.push_back({start, texts.emplace_back(value.begin(), value.end()).data(), name.size(), value.size(), 0});
    }
    Buffer block(4096);
    block.resize(nghttp2_hd_deflate_hd(deflater_.get(), block.data(), block.size(), all.data(), all.size()));
    return calls::text_of(block);
  }

 private:
  std::unique_ptr<nghttp2_hd_deflater, void (*)(nghttp2_hd_deflater*)> deflater_{nullptr, nghttp2_hd_deflate_del};
};

struct Example {
  Protocol protocol;
  std::string request;
  std::string verb;
  std::string operation;
};

// Nothing that says SECRET may leave the kernel. What says 4711 may with --operations, and is then masked.
std::vector<Example> examples() {
  const std::string sql = "/* 4711 */ update accounts SET note = '4711' WHERE id IN (4711, 4711)";
  const std::string masked = "UPDATE accounts SET note = ? WHERE id IN (?)";
  return {
      {Protocol::http, "PUT /accounts/4711/limit?key=SECRET HTTP/1.1\r\nCookie: SECRET\r\nhost: Bank:80\r\n\r\nSECRET",
       "PUT", "PUT /accounts/*/limit"},
      {Protocol::redis, "*3\r\n$5\r\nblpop\r\n$6\r\nSECRET\r\n$1\r\n0\r\n", "BLPOP", "BLPOP"},
      {Protocol::redis, "*2\r\n$4\r\nAUTH\r\n$6\r\nSECRET\r\n", "AUTH", "AUTH"},
      {Protocol::postgres, postgres('Q', sql + '\0'), "UPDATE", masked},
      {Protocol::postgres, parse("", "BEGIN") + bind("") + parse("", sql) + bind(""), "UPDATE", masked},
      {Protocol::postgres, postgres('Q', "ALTER ROLE shop PASSWORD '4711'\0"s), "ALTER", "ALTER"},
      {Protocol::mysql, mysql('\3' + sql), "UPDATE", masked},
      {Protocol::mongodb, mongodb("\2find\0\7\0\0\0orders\0\2buyer\0\7\0\0\0SECRET\0"s), "find", "find orders"},
  };
}

TEST(Calls, OnlyTheVerbLeavesTheKernelUnlessMoreIsAskedFor) {
  for (const auto& [protocol, request, verb, operation] : examples()) {
    Connection plain{protocol, false};
    Connection detailed{protocol};
    EXPECT_EQ(plain.request(request), verb);
    EXPECT_EQ(detailed.request(request), operation);
    EXPECT_THAT(plain.left_kernel, testing::Not(testing::ContainsRegex("SECRET|4711|accounts|orders")));
    EXPECT_EQ(detailed.left_kernel.find("SECRET"), std::string::npos);
  }
}

TEST(Calls, APartOfARequestHasItsNameOrLess) {
  for (const auto& [protocol, request, verb, operation] : examples()) {
    for (std::size_t cut = 1; cut < request.size(); ++cut) {
      const std::string name = Connection{protocol}.request(request.substr(0, cut));
      const bool is_its_start = name.ends_with(" ...") && operation.starts_with(name.substr(0, name.size() - 4));
      EXPECT_TRUE(name.empty() || name == verb || name == operation || name == "BEGIN" || is_its_start) << name;
      const std::string of_rest = Connection{protocol}.request(request.substr(cut));
      EXPECT_TRUE(of_rest.empty() || of_rest == operation) << of_rest;
    }
  }
}

TEST(Calls, AnotherProtocolsRequestHasNoName) {
  for (const Example& spoken : examples()) {
    for (const Example& expected : examples()) {
      const std::string name = Connection{expected.protocol}.request(spoken.request);
      EXPECT_EQ(name.empty(), spoken.protocol != expected.protocol) << name;
    }
  }
}

TEST(Calls, ErrorsAreKnownByTheirCodesAlone) {
  const std::vector<std::tuple<Protocol, std::string, std::string>> replies{
      {Protocol::http, "HTTP/1.1 503 SECRET\r\n\r\n", "503"},
      {Protocol::http, "HTTP/1.1 304 Not Modified\r\n\r\n", ""},
      {Protocol::redis, "-WRONGTYPE SECRET\r\n", "WRONGTYPE"},
      {Protocol::redis, "$6\r\nSECRET\r\n", ""},
      {Protocol::postgres, postgres('2', "") + postgres('E', "SERROR\0C40P01\0MSECRET\0\0"s), "40P01"},
      {Protocol::postgres, postgres('D', "E\0\0\0\11S\0C40P01\0"s), ""},
      {Protocol::mysql, mysql("\xff\xbd\4#40001SECRET", 1), "40001"},
      {Protocol::mongodb, mongodb("\1ok\0\0\0\0\0\0\0\0\0\2errmsg\0\7\0\0\0SECRET\0\20code\0\62\0\0\0"s), "50"}};
  for (const auto& [protocol, reply, error] : replies) {
    Connection connection{protocol};
    EXPECT_EQ(connection.reply(reply), error);
    EXPECT_EQ(connection.left_kernel.find("SECRET"), std::string::npos);
  }
}

TEST(Calls, AStatementIsResolvedOnlyIfItWasSeenToBePrepared) {
  Connection to_postgres{Protocol::postgres};
  to_postgres.request(parse("S_1", "SELECT a FROM b WHERE c = $1") + parse("", "DELETE FROM b"));
  EXPECT_EQ(to_postgres.request(bind("S_1")), "SELECT a FROM b WHERE c = ?");
  EXPECT_EQ(to_postgres.request(bind("S_2")), "");
  EXPECT_EQ(to_postgres.request(bind("")), "DELETE FROM b");
  to_postgres.miss_request();
  EXPECT_EQ(to_postgres.request(bind("")), "");

  Connection to_mysql{Protocol::mysql};
  to_mysql.request(mysql("\26SELECT a FROM b WHERE c = ?"));
  to_mysql.reply(mysql('\0' + little_endian(7) + std::string(7, '\0'), 1));
  EXPECT_EQ(to_mysql.request(mysql('\27' + little_endian(7) + "SECRET")), "SELECT a FROM b WHERE c = ?");
  EXPECT_EQ(to_mysql.request(mysql('\27' + little_endian(8) + "SECRET")), "");
}

TEST(Calls, GrpcIsReadAsFarAsItsTableWasSeenToBeFilled) {
  HeaderEncoder client;
  const auto call = [&](const std::string& path) {
    return client.encode({{":method", "POST"}, {":path", path}, {":authority", "stock:443"}, {"token", "SECRET"}});
  };
  Connection early{Protocol::grpc};
  Connection late{Protocol::grpc};
  EXPECT_EQ(early.request(call("/shop.Stock/Hold")), "shop.Stock/Hold");
  const std::string second = call("/shop.Stock/Free");
  EXPECT_EQ(early.request(second), "shop.Stock/Free");
  EXPECT_EQ(late.request(second), "shop.Stock/Free");
  EXPECT_EQ(std::pair(early.host, late.host), std::pair("stock"s, ""s));

  HeaderEncoder server;
  for (int time = 0; time < 2; ++time)
    EXPECT_EQ(early.reply(server.encode({{":status", "200"}, {"grpc-status", "14"}})), "UNAVAILABLE");
  EXPECT_EQ(early.reply(server.encode({{"grpc-status", "0"}, {"x-shard", "14"}})), "");
}

TEST(Calls, AGrpcCallWhoseMethodIsNotKnownIsNotCalledPost) {
  EXPECT_EQ((Connection{Protocol::grpc}.request("\x83\xbe")), "");
  EXPECT_EQ((Connection{Protocol::http2}.request("\x83\xbe")), "POST");
}

TEST(Calls, AHostIsNamedByARequestAHelloOrAnAnswer) {
  Connection http{Protocol::http, false};
  http.request(examples().front().request);
  EXPECT_EQ(http.host, "bank");

  Connection tls{Protocol::tls};
  tls.request("\26\3\1\0\0\1\0\0\0\3\3"s + std::string(33, '\0') +
              "\0\2\23\1\1\0\0\0\0\12\0\2ab\0\0\0\11\0\7\0\0\4bank"s);
  EXPECT_EQ(tls.host, "bank");

  Connection dns{Protocol::dns};
  dns.reply("\0\1\x81\x80\0\1\0\1\0\0\0\0\4bank\4test\0\0\1\0\1\xc0\14\0\1\0\1\0\0\0\0\0\4\12\0\0\1"s);
  EXPECT_EQ(dns.host, "bank.test");
}

TEST(Calls, WhatLooksLikeAnIdOrATokenIsMaskedInARoute) {
  for (const char* id : {"7", "3fa85f64-5717-4562-b3fc-2c963f66afa6", "deadbeef", "a@b.example", "eyJhbGciOiJIUzI",
                         "kXqTzRwPbN", "ord_8Kd2", "%41", "sk-live-qzkxvbnm"})
    EXPECT_EQ(calls::route_of("GET", "/v2/userAccounts/"s + id + "/line-items"), "GET /v2/userAccounts/*/line-items");
}

RC_GTEST_PROP(Calls, NoLiteralOutlivesMasking, ()) {
  const bool is_mysql = *rc::gen::arbitrary<bool>();
  const auto piece = rc::gen::elementOf(std::vector<std::string>{"SECRET", " ", "''", "\\\\", "--", "/*", "*/", "$$"});
  std::string statement = "SELECT";
  for (const auto& pieces : *rc::gen::container<std::vector<std::vector<std::string>>>(
           4, rc::gen::container<std::vector<std::string>>(piece))) {
    const std::string text = fmt::format("{}", fmt::join(pieces, ""));
    const std::string other = is_mysql ? " \"" + text + R"(\"SECRET")" : " $a$ " + text + "'$a$";
    statement += *rc::gen::element(" '" + text + "'", " E'" + text + "\\'SECRET'", other, " -4711.4711e+4711"s,
                                   " 0x4711"s, " -- SECRET'\n"s, " /* SECRET' */"s, ", a"s);
  }
  statement.resize(*rc::gen::inRange<std::size_t>(0, statement.size() + 1));
  const std::string masked = mask_statement(statement, is_mysql ? Dialect::mysql : Dialect::postgres, false);
  RC_ASSERT(masked.find("SEC") == std::string::npos && masked.find('4') == std::string::npos);
}

TEST(Calls, AHundredThousandStatementsTakeBoundedMemory) {
  Connection connection{Protocol::postgres};
  for (int number = 0; number < 100'000; ++number)
    connection.request(parse(std::to_string(number), fmt::format("TABLE t{}", number)));
  EXPECT_THAT(connection.decoder.weight(), testing::AllOf(testing::Gt(0U), testing::Lt(200'000U)));
}

}  // namespace
}  // namespace whylag::test::call_names
