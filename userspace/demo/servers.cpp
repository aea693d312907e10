#include <fmt/format.h>
#include <sys/socket.h>

#include <array>
#include <random>
#include <thread>

#include "demo/processes.h"
// It must follow rdkafka.h.
#include <librdkafka/rdkafka_mock.h>

namespace whylag::demo {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr int kPartitions = 2;
constexpr int kOrdersPerSecond = 40;
constexpr auto kSecondMemberJoins = 14s;
constexpr auto kHalfARebalance = 1s;

void serve_prices(const Descriptor& listener) {
  constexpr std::string_view kReply = "HTTP/1.1 200 OK\r\nContent-Length: 4\r\n\r\n9.99";
  const Descriptor connection{accept(listener.get(), nullptr, nullptr)};
  std::array<char, 512> request{};
  for (ssize_t size = 0; (size = recv(connection.get(), request.data(), request.size(), 0)) > 0;) {
    const bool is_rare =
        std::string_view{request.data(), static_cast<std::size_t>(size)}.find(kRareProduct) != std::string_view::npos;
    std::this_thread::sleep_for(is_rare ? 2000ms : 4ms);
    send(connection.get(), kReply.data(), kReply.size(), MSG_NOSIGNAL);
  }
}

bool has_partitions(rd_kafka_t* member) {
  rd_kafka_topic_partition_list_t* partitions = nullptr;
  if (rd_kafka_assignment(member, &partitions) != RD_KAFKA_RESP_ERR_NO_ERROR) return false;
  const bool has_any = partitions->cnt > 0;
  rd_kafka_topic_partition_list_destroy(partitions);
  return has_any;
}

// The embedded broker refuses a member that asks for its assignment after the leader has, and rebalances again. The
// leader asks for metadata first, so slow answers keep it last.
void be_second_member(rd_kafka_mock_cluster_t* cluster, const std::string& broker) {
  constexpr int kRoundTripMilliseconds = 100;
  std::this_thread::sleep_for(kSecondMemberJoins);
  const Client member = join_group(broker);
  const auto poll = [&](int milliseconds) {
    if (rd_kafka_message_t* message = rd_kafka_consumer_poll(member.get(), milliseconds))
      rd_kafka_message_destroy(message);
  };
  std::this_thread::sleep_for(kHalfARebalance);
  rd_kafka_mock_broker_set_rtt(cluster, 1, kRoundTripMilliseconds);
  while (!has_partitions(member.get())) poll(10);
  rd_kafka_mock_broker_set_rtt(cluster, 1, 0);
  while (true) poll(100);
}

// By order number from the start of the faults: each comes at a random point within its second.
std::map<int, std::string_view> plan_faults(std::mt19937_64& random) {
  std::map<int, std::string_view> plan;
  std::uniform_int_distribution<int> jitter{0, kOrdersPerSecond - 1};
  for (const auto& [second, fault] : {std::pair{1, kRareProduct}, {5, kForeignCurrency}, {8, kRareProduct}}) {
    plan[second * kOrdersPerSecond + jitter(random)] = fault;
  }
  return plan;
}

void place_order(rd_kafka_t* producer, std::string order, std::mt19937_64& random) {
  const std::string traceparent = fmt::format("00-{:016x}{:016x}-{:016x}-01", random(), random(), random());
  rd_kafka_producev(producer, RD_KAFKA_VTYPE_TOPIC, kTopic, RD_KAFKA_VTYPE_PARTITION,
                    static_cast<std::int32_t>(random() % kPartitions), RD_KAFKA_VTYPE_MSGFLAGS, RD_KAFKA_MSG_F_COPY,
                    RD_KAFKA_VTYPE_VALUE, order.data(), order.size(), RD_KAFKA_VTYPE_HEADER, "traceparent",
                    traceparent.data(), std::ssize(traceparent), RD_KAFKA_VTYPE_END);
  rd_kafka_poll(producer, 0);
}

}  // namespace

void run_servers(const Channel& parent) {
  const Client producer = make_client(RD_KAFKA_PRODUCER, {{"test.mock.num.brokers", "1"}, {"linger.ms", "0"}});
  rd_kafka_mock_cluster_t* cluster = rd_kafka_handle_mock_cluster(producer.get());
  rd_kafka_mock_topic_create(cluster, kTopic, kPartitions, 1);
  const std::string broker = rd_kafka_mock_cluster_bootstraps(cluster);

  const Descriptor listener{socket(AF_INET, SOCK_STREAM, 0)};
  sockaddr_in address = loopback(0);
  socklen_t size = sizeof(address);
  auto* any_address = reinterpret_cast<sockaddr*>(&address);
  if (bind(listener.get(), any_address, size) != 0 || listen(listener.get(), 1) != 0) return;
  getsockname(listener.get(), any_address, &size);
  std::thread{serve_prices, std::cref(listener)}.detach();
  parent.send(fmt::format("{} {}", broker, ntohs(address.sin_port)));

  std::mt19937_64 random{std::random_device{}()};
  const auto plan = plan_faults(random);
  std::optional<int> number;
  for (auto next = Clock::now();; next += 1000ms / kOrdersPerSecond) {
    std::this_thread::sleep_until(next);
    if (!number && parent.receive(0ms)) {
      number = 0;
      std::thread{be_second_member, cluster, broker}.detach();
    }
    const auto fault = number ? plan.find((*number)++) : plan.end();
    place_order(producer.get(), std::string{fault == plan.end() ? "common-product" : fault->second}, random);
  }
}

}  // namespace whylag::demo
