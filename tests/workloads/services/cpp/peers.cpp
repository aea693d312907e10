#include <curl/curl.h>
#include <hiredis/hiredis.h>
#include <libpq-fe.h>

#include <memory>
#include <stdexcept>

#include "service.h"

namespace service {
namespace {

void execute(const std::string& statement) {
  thread_local const std::unique_ptr<PGconn, decltype(&PQfinish)> database{
      PQconnectdb(("postgresql://shop@" + arguments.at("postgres") + "/postgres").c_str()), PQfinish};
  const std::unique_ptr<PGresult, decltype(&PQclear)> result{PQexec(database.get(), statement.c_str()), PQclear};
  if (PQresultStatus(result.get()) == PGRES_FATAL_ERROR) throw std::runtime_error(PQerrorMessage(database.get()));
}

}  // namespace

void query(int milliseconds) { execute("SELECT pg_sleep(" + std::to_string(milliseconds / 1000.0) + ")"); }

void debit() { execute("UPDATE accounts SET balance = balance - 1 WHERE id = 1"); }

void await_key(int milliseconds) {
  const std::string& address = arguments.at("redis");
  const std::size_t colon = address.find(':');
  thread_local const std::unique_ptr<redisContext, decltype(&redisFree)> cache{
      redisConnect(address.substr(0, colon).c_str(), std::stoi(address.substr(colon + 1))), redisFree};
  void* reply = redisCommand(cache.get(), "BLPOP empty %f", milliseconds / 1000.0);
  if (reply == nullptr) throw std::runtime_error(cache->errstr);
  freeReplyObject(reply);
}

void request(const std::string& url, const char* body) {
  thread_local const std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> web{curl_easy_init(), curl_easy_cleanup};
  curl_easy_reset(web.get());
  curl_easy_setopt(web.get(), CURLOPT_URL, url.c_str());
  if (body != nullptr) curl_easy_setopt(web.get(), CURLOPT_POSTFIELDS, body);
  if (const CURLcode error = curl_easy_perform(web.get())) throw std::runtime_error(curl_easy_strerror(error));
}

}  // namespace service
