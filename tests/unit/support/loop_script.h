// A consumer of two partitions that fetches, handles and commits a record of each, until something goes wrong.
#pragma once

#include "support/script.h"

namespace whylag::test {

enum class Seen : std::uint8_t { by_hooks, on_the_wire };

class LoopScript : public Script {
 public:
  // With hooks it is librdkafka, which fetches on a thread of its own. Without, it is an event loop.
  explicit LoopScript(Seen seen)
      : Script(seen == Seen::by_hooks ? Script{} : Script{ProcessFound{"app", "/bin/app", false, "no hooks."}}),
        has_hooks_(seen == Seen::by_hooks) {
    if (has_hooks_) poll();
    client_says(Assigned{1, {{"orders", 0}, {"orders", 1}}, "member", true});
  }

  LoopScript& run(Duration time) {
    for (const Duration end = elapsed() + time; elapsed() < end;) {
      std::vector<PartitionOffset> records = fetch();
      for (const PartitionOffset& record : records) handle(record);
      for (PartitionOffset& record : records) ++record.offset;
      client_says(Committed{records});
    }
    return *this;
  }

  LoopScript& calls_take(Duration time) {
    call_time_ = time;
    return *this;
  }
  LoopScript& stamps_are_older_by(Duration age) {
    age_ = age;
    return *this;
  }
  // From now on its fetches leave the partition out.
  LoopScript& pause(std::int32_t number) {
    partitions_.at(number).is_paused = true;
    return *this;
  }
  LoopScript& fail(std::int32_t number, std::string error) {
    partitions_.at(number).error = std::move(error);
    return *this;
  }
  LoopScript& skip(std::int32_t number, Offset records) {
    partitions_.at(number).next += records;
    partitions_.at(number).error.clear();
    return *this;
  }
  // A broker tells whylag that so many records wait.
  LoopScript& look_up(std::int32_t number, Offset waiting) {
    const Offset next = partitions_.at(number).next;
    say(LookedUp{"billing", kStart.monotonic + elapsed(), {{{"orders", number}, next, next + waiting, "member"}}});
    return *this;
  }

  // These three end the story.
  LoopScript& hang(Duration time) {
    const PartitionOffset record = fetch().at(0);
    if (has_hooks_) take(record.offset, age_, record.partition.partition);
    send(database());
    block(time,
          has_hooks_ ? Wait{.activity = Activity::read, .target = database(), .in_progress = true} : at_rest(true));
    return *this;
  }
  LoopScript& get_no_answer(Duration time) {
    ask();
    block(time, at_rest(true));
    return *this;
  }
  LoopScript& be_stopped(Duration time) {
    ask();
    block(time, {.activity = Activity::stopped, .uninterruptible = true, .in_progress = true});
    return *this;
  }

 private:
  struct Partition {
    Offset next = 100;
    bool is_paused = false;
    std::string error;
  };

  template <typename Fact>
  void client_says(Fact fact) {
    if (has_hooks_) as(kFetcher, Role::client_broker);
    wire(std::move(fact)).as(kHandler);
  }

  [[nodiscard]] Wait at_rest(bool in_progress = false) const {
    Wait wait = has_hooks_ ? on_queue() : Wait{.activity = Activity::multiplex};
    wait.in_progress = in_progress;
    return wait;
  }

  std::vector<PartitionOffset> ask() {
    std::vector<PartitionOffset> offsets;
    for (std::int32_t number = 0; number < std::ssize(partitions_); ++number) {
      if (!partitions_.at(number).is_paused) offsets.push_back({{"orders", number}, partitions_.at(number).next});
    }
    client_says(StillMember{"member"});
    client_says(Fetching{offsets, 500ms});
    return offsets;
  }

  std::vector<PartitionOffset> fetch() {
    const std::vector<PartitionOffset> asked = ask();
    block(200ms, at_rest());
    std::vector<PartitionOffset> records;
    for (const auto& [key, offset] : asked) {
      Partition& partition = partitions_.at(key.partition);
      if (!partition.error.empty()) {
        client_says(FetchFailed{key, partition.error});
        continue;
      }
      const Offset end = ++partition.next;
      client_says(
          Fetched{key,
                  end,
                  {{offset, offset, {{offset, std::chrono::floor<std::chrono::milliseconds>(wall_time() - age_)}}}},
                  end});
      records.push_back({key, offset});
    }
    client_says(FetchAnswered{});
    fetched_after_ = elapsed();
    pass(10us);
    return records;
  }

  void handle(const PartitionOffset& record) {
    if (has_hooks_) {
      take(record.offset, age_ + elapsed() - fetched_after_, record.partition.partition);
      call(database(), call_time_).poll();
    } else {
      send(database()).block(call_time_, at_rest()).receive(database()).pass(10us);
    }
  }

  static constexpr Tid kFetcher{4};

  bool has_hooks_;
  std::array<Partition, 2> partitions_;
  Duration call_time_ = 5ms;
  Duration age_{};
  Duration fetched_after_{};
};

}  // namespace whylag::test
