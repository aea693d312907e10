#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <chrono>
#include <sstream>
#include <thread>

#include "service.h"

namespace service {
namespace {

void tell(const char* event, const std::string& value, const std::string& step = "") {
  static const int truth = open(arguments.at("truth").c_str(), O_WRONLY | O_APPEND | O_CREAT, 0644);
  const std::chrono::duration<double> now = std::chrono::system_clock::now().time_since_epoch();
  const std::string line = fmt::format(R"({{"event": "{}", "record": "{}", "step": "{}", "time": {:.6f}}}{})", event,
                                       value.substr(0, value.find(';')), step, now.count(), '\n');
  if (write(truth, line.data(), line.size()) < 0) throw std::runtime_error("cannot write the truth");
}

[[gnu::noinline]] void score(int milliseconds) {
  const auto end = std::chrono::steady_clock::now() + std::chrono::milliseconds{milliseconds};
  volatile unsigned total = 0;
  while (std::chrono::steady_clock::now() < end) {
    for (unsigned i = 0; i < 10'000; ++i) total = total + i;
  }
}

void get_balance(int milliseconds) {
  request(fmt::format("http://{}/accounts/7/balance?ms={}", arguments.at("http"), milliseconds));
}

const std::map<std::string, void (*)(int)> steps{
    {"postgres", query},
    {"row_lock", [](int) { debit(); }},
    {"http", get_balance},
    {"redis", await_key},
    {"sleep", [](int milliseconds) { std::this_thread::sleep_for(std::chrono::milliseconds{milliseconds}); }},
    {"spin", score},
    {"lock", [](int) { read_rates(); }},
};

void run_steps(const std::string& value) {
  std::istringstream parts{value};
  std::string step;
  std::getline(parts, step, ';');
  while (std::getline(parts, step, ';')) {
    const std::size_t space = step.find(' ');
    tell("begin", value, step);
    steps.at(step.substr(0, space))(std::stoi(step.substr(space)));
    tell("end", value, step);
  }
}

}  // namespace

void handle_all(std::span<const std::string> values) {
  for (const std::string& value : values) run_steps(value);
  for (const std::string& value : values) tell("done", value);
}

}  // namespace service
