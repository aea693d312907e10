#include <fcntl.h>
#include <fmt/format.h>
#include <sys/socket.h>

#include <array>
#include <nlohmann/json.hpp>

#include "demo/processes.h"

namespace whylag::demo {
namespace {

using namespace std::chrono_literals;

constexpr auto kLoadingTime = 800ms;

void look_up_price(const Descriptor& pricing, std::string_view product) {
  const std::string request = fmt::format("GET /price/{} HTTP/1.1\r\nHost: pricing\r\n\r\n", product);
  std::array<char, 512> reply{};
  send(pricing.get(), request.data(), request.size(), MSG_NOSIGNAL);
  recv(pricing.get(), reply.data(), reply.size(), 0);
}

// Dropped from the cache and read with no read-ahead, so that even a fast disk is waited for.
bool load_rates(const std::string& path) {
  const Descriptor file{open(path.c_str(), O_RDONLY | O_CLOEXEC)};
  posix_fadvise(file.get(), 0, 0, POSIX_FADV_DONTNEED);
  posix_fadvise(file.get(), 0, 0, POSIX_FADV_RANDOM);
  std::string text;
  std::array<char, 4096> page{};
  for (ssize_t size = 0; (size = read(file.get(), page.data(), page.size())) > 0;)
    text.append(page.data(), static_cast<std::size_t>(size));
  return nlohmann::json::accept(text);
}

// Disks differ a thousandfold, so the file is loaded until the order has taken long enough to matter.
void convert_currency(const std::string& rates_file) {
  const auto end = std::chrono::steady_clock::now() + kLoadingTime;
  while (load_rates(rates_file) && std::chrono::steady_clock::now() < end) {
  }
}

}  // namespace

void run_consumer(const Channel& parent, const Addresses& addresses, const std::string& rates_file) {
  const Descriptor pricing{socket(AF_INET, SOCK_STREAM, 0)};
  const sockaddr_in address = loopback(addresses.pricing_port);
  if (connect(pricing.get(), reinterpret_cast<const sockaddr*>(&address), sizeof(address)) != 0) return;

  const Client consumer = join_group(addresses.broker);
  for (bool is_ready = false;;) {
    const std::unique_ptr<rd_kafka_message_t, decltype(&rd_kafka_message_destroy)> message{
        rd_kafka_consumer_poll(consumer.get(), 100), rd_kafka_message_destroy};
    if (!message || message->err != RD_KAFKA_RESP_ERR_NO_ERROR) continue;
    const std::string_view order{static_cast<const char*>(message->payload), message->len};
    if (order == kForeignCurrency) convert_currency(rates_file);
    look_up_price(pricing, order);
    if (!std::exchange(is_ready, true)) parent.send("ready");
  }
}

}  // namespace whylag::demo
