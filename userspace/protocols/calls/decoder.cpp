#include "protocols/calls/decoder.h"

#include "protocols/calls/names.h"
#include "protocols/dns/answers.h"
#include "protocols/http/http_reader.h"
#include "protocols/http2/http2_reader.h"
#include "protocols/mongodb/mongodb_reader.h"
#include "protocols/mysql/mysql_reader.h"
#include "protocols/postgres/postgres_reader.h"
#include "protocols/redis/redis_reader.h"
#include "protocols/tls/tls_reader.h"

namespace whylag::calls {
namespace {

constexpr std::size_t kMostConnections = 8192;
constexpr std::size_t kMostWeight = 4 << 20;

std::unique_ptr<CallReader> reader_of(Protocol protocol) {
  switch (protocol) {
    case Protocol::http: return std::make_unique<HttpReader>();
    case Protocol::http2: return std::make_unique<Http2Reader>();
    case Protocol::postgres: return std::make_unique<PostgresReader>();
    case Protocol::mysql: return std::make_unique<MysqlReader>();
    case Protocol::redis: return std::make_unique<RedisReader>();
    case Protocol::mongodb: return std::make_unique<MongodbReader>();
    default: return std::make_unique<TlsReader>();
  }
}

}  // namespace

std::vector<decltype(Event::what)> Decoder::add(const Excerpt& excerpt) {
  std::vector<decltype(Event::what)> facts;
  if (excerpt.protocol == Protocol::dns) {
    std::ranges::move(names_in_answer(excerpt.bytes), std::back_inserter(facts));
    return facts;
  }
  const Protocol protocol = excerpt.protocol == Protocol::grpc ? Protocol::http2 : excerpt.protocol;
  if (connections_[excerpt.socket].protocol != protocol || protocol == Protocol::unknown) forget(excerpt.socket);
  Connection& connection = connections_[excerpt.socket];
  if (!connection.reader) connection = {protocol, reader_of(protocol)};
  weight_ -= connection.reader->weight();
  auto [operation, error, host] = connection.reader->read(excerpt);
  weight_ += connection.reader->weight();

  if (host && std::exchange(connection.host, host) != host)
    facts.emplace_back(PeerNamed{excerpt.peer, host_name_in(*host), PeerNamed::Source::request, excerpt.socket});
  if (!operation.empty() || !error.empty()) {
    const Protocol spoken = excerpt.is_postgres_over_tls ? Protocol::postgres : excerpt.protocol;
    facts.emplace_back(CallDescribed{excerpt.socket, excerpt.stream, spoken, std::move(operation), std::move(error)});
  }
  while (connections_.size() > kMostConnections || weight_ > kMostWeight) forget(connections_.begin()->first);
  return facts;
}

void Decoder::forget(std::uint64_t socket) {
  if (const auto gone = connections_.extract(socket); gone && gone.mapped().reader)
    weight_ -= gone.mapped().reader->weight();
}

}  // namespace whylag::calls
