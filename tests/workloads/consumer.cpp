// A consumer on librdkafka's C API, with each of its ways of handing records over. See README.md.
#include <fcntl.h>
#include <librdkafka/rdkafka.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <cstring>
#include <fstream>
#include <iostream>
#include <map>
#include <nlohmann/json.hpp>
#include <span>
#include <sstream>
#include <string>

namespace {

double now() { return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count(); }

void count_down_in_generated_code(std::uint64_t count) {
  // x86-64: dec %rdi; jnz to that; ret
  constexpr std::array<std::uint8_t, 6> kLoop{0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3};
  static void* const kPage =
      std::memcpy(mmap(nullptr, kLoop.size(), PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
                  kLoop.data(), kLoop.size());
  reinterpret_cast<void (*)(std::uint64_t)>(kPage)(count);
}

class Workload {
 public:
  explicit Workload(std::map<std::string, std::string> arguments)
      : arguments_(std::move(arguments)),
        truth_(arguments_["truth"], std::ios::app),
        redis_(socket(AF_INET, SOCK_STREAM, 0)) {
    const sockaddr_in address{AF_INET, htons(std::stoi(arguments_["redis"])), {htonl(INADDR_LOOPBACK)}, {}};
    if (connect(redis_, reinterpret_cast<const sockaddr*>(&address), sizeof(address)) != 0)
      throw std::runtime_error("no Redis");
  }

  void run() {
    rd_kafka_t* client = subscribe();
    rd_kafka_queue_t* queue = rd_kafka_queue_get_consumer(client);
    const std::string api = arguments_["api"];
    while (true) {
      try {
        take(api, client, queue);
      } catch (const Thrown&) {
        tell({{"event", "caught"}, {"time", now()}});
      }
    }
  }

 private:
  struct Thrown {};

  void take(const std::string& api, rd_kafka_t* client, rd_kafka_queue_t* queue) {
    if (api == "event") {
      take_event(client, queue);
    } else if (api == "callback") {
      rd_kafka_consume_callback_queue(queue, 100, on_message, this);
    } else {
      std::array<rd_kafka_message_t*, 10> messages{api == "batch" ? nullptr : rd_kafka_consumer_poll(client, -1)};
      const ssize_t count = api == "batch" ? rd_kafka_consume_batch_queue(queue, 100, messages.data(), messages.size())
                                           : static_cast<ssize_t>(messages[0] != nullptr);
      const auto taken = std::span{messages}.first(static_cast<std::size_t>(count));
      handle(taken);
      for (rd_kafka_message_t* message : taken) rd_kafka_message_destroy(message);
    }
  }
  static void on_message(rd_kafka_message_t* message, void* self) {
    static_cast<Workload*>(self)->handle({&message, 1});
  }

  static void on_rebalance(rd_kafka_t* client, rd_kafka_resp_err_t kind, rd_kafka_topic_partition_list_t* partitions,
                           void* self) {
    const bool assigns = kind == RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS;
    static_cast<Workload*>(self)->tell({{"event", assigns ? "assign" : "revoke"}, {"time", now()}});
    rd_kafka_assign(client, assigns ? partitions : nullptr);
  }

  rd_kafka_t* subscribe() {
    std::array<char, 512> error{};
    rd_kafka_conf_t* configuration = rd_kafka_conf_new();
    arguments_.insert({{"bootstrap.servers", arguments_["brokers"]},
                       {"group.id", arguments_["group"]},
                       {"auto.offset.reset", "earliest"}});
    for (const auto& [name, value] : arguments_) {
      if (name.find('.') == std::string::npos) continue;
      if (rd_kafka_conf_set(configuration, name.c_str(), value.c_str(), error.data(), error.size()) !=
          RD_KAFKA_CONF_OK) {
        throw std::runtime_error(error.data());
      }
    }
    rd_kafka_conf_set_opaque(configuration, this);
    if (arguments_["api"] != "callback") rd_kafka_conf_set_rebalance_cb(configuration, on_rebalance);
    rd_kafka_t* client = rd_kafka_new(RD_KAFKA_CONSUMER, configuration, error.data(), error.size());
    rd_kafka_poll_set_consumer(client);
    rd_kafka_topic_partition_list_t* topics = rd_kafka_topic_partition_list_new(1);
    rd_kafka_topic_partition_list_add(topics, arguments_["topic"].c_str(), RD_KAFKA_PARTITION_UA);
    rd_kafka_subscribe(client, topics);
    return client;
  }

  void take_event(rd_kafka_t* client, rd_kafka_queue_t* queue) {
    rd_kafka_event_t* event = rd_kafka_queue_poll(queue, 100);
    if (rd_kafka_event_type(event) == RD_KAFKA_EVENT_FETCH) {
      handle(std::array{rd_kafka_event_message_next(event)});
    } else if (rd_kafka_event_type(event) == RD_KAFKA_EVENT_REBALANCE) {
      on_rebalance(client, rd_kafka_event_error(event), rd_kafka_event_topic_partition_list(event), this);
    }
    rd_kafka_event_destroy(event);
  }

  void handle(std::span<const rd_kafka_message_t* const> messages) {
    const double start = now();
    nlohmann::json records;
    for (const rd_kafka_message_t* message : messages) {
      if (message->err != RD_KAFKA_RESP_ERR_NO_ERROR) continue;
      std::istringstream steps{std::string{static_cast<const char*>(message->payload), message->len}};
      for (std::string step; std::getline(steps, step, ';');)
        run_step(step.substr(0, step.find(' ')), step.substr(step.find(' ') + 1));
      records.push_back({rd_kafka_topic_name(message->rkt), message->partition, message->offset});
    }
    if (!records.empty()) tell({{"event", "work"}, {"start", start}, {"end", now()}, {"records", records}});
  }

  void run_step(const std::string& name, const std::string& argument) {
    if (name == "call") {
      call(std::to_string(std::stod(argument) / 1000));
    } else if (name == "generated") {
      count_down_in_generated_code(std::stoull(argument));
    } else if (name == "throw") {
      throw Thrown{};
    } else if (name == "parse") {
      const int file = open(argument.c_str(), O_RDONLY);
      posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED);
      close(file);
      if (nlohmann::json::parse(std::ifstream{argument}).empty()) throw std::runtime_error("nothing in " + argument);
    } else {
      throw std::runtime_error("unknown step " + name);
    }
  }

  void call(const std::string& seconds) {
    const std::string request =
        "*3\r\n$5\r\nBLPOP\r\n$5\r\nempty\r\n$" + std::to_string(seconds.size()) + "\r\n" + seconds + "\r\n";
    std::array<char, 64> reply{};
    pollfd readable{redis_, POLLIN, 0};
    send(redis_, request.data(), request.size(), 0);
    if (arguments_["wait"] == "poll") poll(&readable, 1, -1);
    recv(redis_, reply.data(), reply.size(), 0);
  }

  void tell(const nlohmann::json& event) { truth_ << event.dump() + "\n" << std::flush; }

  std::map<std::string, std::string> arguments_;
  std::ofstream truth_;
  int redis_;
};

}  // namespace

int main(int argc, char** argv) {
  try {
    std::map<std::string, std::string> arguments;
    for (const std::string argument : std::span{argv, static_cast<std::size_t>(argc)}.subspan(1)) {
      arguments[argument.substr(0, argument.find('='))] = argument.substr(argument.find('=') + 1);
    }
    Workload{arguments}.run();
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
