#include <curl/curl.h>
#include <librdkafka/rdkafkacpp.h>

#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <queue>
#include <thread>
#include <vector>

#include "service.h"

namespace service {
namespace {

constexpr int pool_size = 4;

class Workers {
 public:
  explicit Workers(int count) {
    while (count-- > 0) std::thread{&Workers::work, this}.detach();
  }

  void submit(std::string value) {
    const std::lock_guard lock{mutex_};
    values_.push(std::move(value));
    has_values_.notify_one();
  }

 private:
  void work() {
    while (true) {
      std::unique_lock lock{mutex_};
      has_values_.wait(lock, [this] { return !values_.empty(); });
      const std::string value = std::move(values_.front());
      values_.pop();
      lock.unlock();
      handle_all({&value, 1});
    }
  }

  std::mutex mutex_;
  std::condition_variable has_values_;
  std::queue<std::string> values_;
};

struct Record {
  int partition;
  std::string value;
};

std::unique_ptr<RdKafka::KafkaConsumer> subscribe() {
  std::map<std::string, std::string> properties{{"bootstrap.servers", arguments.at("brokers")},
                                                {"group.id", arguments.at("group")},
                                                {"auto.offset.reset", "earliest"}};
  if (arguments.contains("certificate"))
    properties.insert({{"security.protocol", "SSL"}, {"ssl.ca.location", arguments.at("certificate")}});
  std::string error;
  const std::unique_ptr<RdKafka::Conf> configuration{RdKafka::Conf::create(RdKafka::Conf::CONF_GLOBAL)};
  for (const auto& [name, value] : properties) {
    if (configuration->set(name, value, error) != RdKafka::Conf::CONF_OK) throw std::runtime_error(error);
  }
  std::unique_ptr<RdKafka::KafkaConsumer> consumer{RdKafka::KafkaConsumer::create(configuration.get(), error)};
  if (!consumer) throw std::runtime_error(error);
  consumer->subscribe({arguments.at("topic")});
  return consumer;
}

std::optional<Record> take(RdKafka::KafkaConsumer& consumer, std::chrono::milliseconds timeout) {
  const std::unique_ptr<RdKafka::Message> message{consumer.consume(static_cast<int>(timeout.count()))};
  if (message->err() != RdKafka::ERR_NO_ERROR) return std::nullopt;
  return Record{message->partition(), {static_cast<const char*>(message->payload()), message->len()}};
}

void consume_in_batches(RdKafka::KafkaConsumer& consumer) {
  using Clock = std::chrono::steady_clock;
  while (true) {
    std::vector<std::string> batch;
    const auto deadline = Clock::now() + std::chrono::milliseconds{std::stoi(arguments.at("linger"))};
    for (auto now = Clock::now(); now < deadline; now = Clock::now()) {
      if (const auto record = take(consumer, ceil<std::chrono::milliseconds>(deadline - now)))
        batch.push_back(record->value);
    }
    if (batch.empty()) continue;
    handle_all(batch);
    consumer.commitSync();
  }
}

void consume_one_by_one(RdKafka::KafkaConsumer& consumer) {
  const std::string& shape = arguments.at("shape");
  std::map<int, Workers> lanes;
  while (true) {
    const auto record = take(consumer, std::chrono::seconds{1});
    if (!record) continue;
    if (shape == "loop") {
      handle_all({&record->value, 1});
    } else if (shape == "pool") {
      lanes.try_emplace(0, pool_size).first->second.submit(record->value);
    } else {
      lanes.try_emplace(record->partition, 1).first->second.submit(record->value);
    }
  }
}

}  // namespace
}  // namespace service

int main(int argc, char** argv) {
  for (const std::string argument : std::span{argv, static_cast<std::size_t>(argc)}.subspan(1))
    service::arguments[argument.substr(0, argument.find('='))] = argument.substr(argument.find('=') + 1);
  curl_global_init(CURL_GLOBAL_DEFAULT);
  service::start_background();
  const auto consumer = service::subscribe();
  (service::arguments.at("shape") == "batch" ? service::consume_in_batches : service::consume_one_by_one)(*consumer);
}
