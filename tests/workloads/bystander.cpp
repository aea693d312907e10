// A process that is no consumer, and is bound by one thing: `bystander syscalls|switches|loopback COUNT_FILE`.
#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <array>
#include <iostream>
#include <span>
#include <thread>

#include "counter.h"

namespace {

using Ends = std::array<int, 2>;

Ends connected_sockets() {
  sockaddr_in address{AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
  auto* const any = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof(address);
  const int listener = socket(AF_INET, SOCK_STREAM, 0);
  const int client = socket(AF_INET, SOCK_STREAM, 0);
  if (bind(listener, any, size) != 0 || listen(listener, 1) != 0 || getsockname(listener, any, &size) != 0 ||
      connect(client, any, size) != 0) {
    throw std::runtime_error("no loopback");
  }
  return {client, accept(listener, nullptr, nullptr)};
}

// Each side reads from its first descriptor and writes to its second.
void play_ping_pong(Ends own, Ends other, Counter& counter) {
  std::array<char, 100> ball{};
  const std::jthread partner{[other, ball]() mutable {
    while (read(other[0], ball.data(), ball.size()) > 0 && write(other[1], ball.data(), ball.size()) > 0) {
    }
  }};
  while (write(own[1], ball.data(), ball.size()) > 0 && read(own[0], ball.data(), ball.size()) > 0) counter.add();
}

void run(std::string_view kind, Counter counter) {
  if (kind == "loopback") {
    const auto [client, server] = connected_sockets();
    return play_ping_pong({client, client}, {server, server}, counter);
  }
  if (Ends there{}, back{}; kind == "switches" && pipe(there.data()) == 0 && pipe(back.data()) == 0) {
    return play_ping_pong({back[0], there[1]}, {there[0], back[1]}, counter);
  }
  while (getppid() > 0) counter.add();
}

}  // namespace

int main(int argc, char** argv) {
  try {
    const std::span arguments{argv, static_cast<std::size_t>(argc)};
    if (arguments.size() != 3) throw std::runtime_error("give a kind and a file");
    run(arguments[1], Counter{arguments[2]});
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
