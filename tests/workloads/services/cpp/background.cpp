#include <httplib.h>

#include <chrono>
#include <mutex>
#include <thread>

#include "service.h"

namespace service {
namespace {

std::mutex rates_mutex;
int rates_version = 0;

void refresh_rates(const std::string& url) {
  const std::lock_guard lock{rates_mutex};
  request(url);
  ++rates_version;
}

void serve(const std::string& port) {
  httplib::Server server;
  server.Get("/healthz", [](const httplib::Request&, httplib::Response&) {});
  server.Get("/orders",
             [](const httplib::Request& asked, httplib::Response&) { query(std::stoi(asked.get_param_value("ms"))); });
  if (!server.listen("127.0.0.1", std::stoi(port))) throw std::runtime_error("cannot listen on " + port);
}

void repeat(const std::string& argument, std::chrono::milliseconds pause, void (*job)(const std::string&)) {
  if (!arguments.contains(argument)) return;
  std::thread{[=] {
    while (true) {
      job(arguments.at(argument));
      std::this_thread::sleep_for(pause);
    }
  }}.detach();
}

}  // namespace

int read_rates() {
  const std::lock_guard lock{rates_mutex};
  return rates_version;
}

void start_background() {
  const std::chrono::milliseconds pause{std::stoi(arguments.at("every"))};
  repeat("long_poll", {}, [](const std::string& url) { request(url); });
  repeat("metrics", pause, [](const std::string& url) { request(url, "up 1\n"); });
  repeat("query", pause, [](const std::string& milliseconds) { query(std::stoi(milliseconds)); });
  repeat("refresh", pause, refresh_rates);
  repeat("listen", {}, serve);
}

}  // namespace service
