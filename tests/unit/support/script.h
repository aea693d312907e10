// Tells the analysis a story, as the probe would.
#pragma once

#include <gmock/gmock.h>

#include "analysis/analysis.h"
#include "diagnosis/diagnosis.h"
#include "session/merging.h"
#include "support/snapshots.h"

namespace whylag::test {

using namespace std::chrono_literals;

inline Target peer(std::string name, std::uint64_t socket) { return {Target::Type::network, std::move(name), socket}; }
inline Target database() { return peer("10.0.0.1:5432", 1); }
inline Target cache() { return peer("10.0.0.2:6379", 2); }
inline Target file(std::string path) { return {Target::Type::file, std::move(path)}; }

inline constexpr Tid kHandler{1};
inline constexpr Tid kHelper{2};
inline constexpr ClientHandle kClient{0x1000};
inline constexpr std::uint64_t kQueueFutex = 0x2028;
inline constexpr std::uint64_t kLock = 0x9000;
inline constexpr const char* kBroker = "10.0.0.9:9092";
inline constexpr Clocks kStart{Instant{1000s}, std::chrono::sys_days{std::chrono::January / 1 / 2026}};

inline Wait woken_by(Tid waker) { return {.activity = Activity::futex, .futex = kLock, .waker = waker}; }

inline Duration time_of(const Causes& causes, Cause cause, std::optional<std::string> target = std::nullopt) {
  return total_of(causes, [&](const CauseTime& entry) {
    return entry.cause == cause && target.value_or(entry.target) == entry.target;
  });
}

inline bool has_note(const ConsumerReport& report, const std::string& code) {
  return std::ranges::count(report.notes, code, &Note::code) > 0;
}

// A whole window has a snapshot every 2 s. A periodic one has them where the story says `cut`.
enum class Window : std::uint8_t { whole, periodic };

class Script {
 public:
  explicit Script(Window window = Window::whole) : window_(window) {
    say(ProcessFound{"app", "/bin/app", true, std::nullopt});
    say(ClientIdentified{kClient, "billing", "rdkafka", {{kQueueFutex, kQueueFutex + 48}}, {}});
  }
  explicit Script(ProcessFound process) { say(std::move(process)); }

  template <typename What>
  Script& say(What what) {
    story_.push_back({now_, process_, thread_, role_, std::exchange(after_loss_, false), std::move(what)});
    return *this;
  }
  template <typename Fact>
  Script& wire(Fact fact) {
    constexpr bool kNamesNoGroup = std::is_same_v<Fact, Fetching> || std::is_same_v<Fact, Fetched> ||
                                   std::is_same_v<Fact, FetchAnswered> || std::is_same_v<Fact, TopicNamed> ||
                                   std::is_same_v<Fact, FetchFailed>;
    return say(KafkaFact{"rdkafka", kNamesNoGroup ? std::nullopt : std::optional{"billing"}, std::move(fact),
                         SocketId{9}, kBroker});
  }

  Script& as(Tid thread, Role role = Role::application) {
    thread_ = thread;
    role_ = role;
    return *this;
  }
  Script& in_process(Pid process) {
    process_ = process;
    return *this;
  }
  Script& pass(Duration time) {
    now_ += time;
    return *this;
  }
  // Ends a period.
  Report cut() {
    say(Wait{.blocked = now_, .woken = now_, .activity = Activity::runnable, .in_progress = true, .is_interim = true});
    story_.push_back({.time = now_, .what = SnapshotEnded{now_}});
    const std::vector<Report> all = periods();
    return all.at(all.size() - 2);
  }
  Script& lose_events() {
    after_loss_ = true;
    return *this;
  }

  Script& poll(ClientHandle client = kClient) { return say(PollEntered{client}); }
  // The record was produced `age` ago.
  Script& take(Offset offset, Duration age = {}, std::int32_t partition = 0, ClientHandle client = kClient) {
    return say(PollReturned{client}).also(offset, age, partition, client);
  }
  Script& also(Offset offset, Duration age = {}, std::int32_t partition = 0, ClientHandle client = kClient) {
    return say(RecordTaken{
        client, {"orders", partition}, offset, kStart.to_wall(now_ - age), {}, "trace" + std::to_string(offset)});
  }
  Script& send(Target to, std::optional<std::int16_t> api = {}) { return say(Transfer{true, std::move(to), api}); }
  Script& receive(Target from, std::optional<std::int16_t> api = {}) {
    return say(Transfer{false, std::move(from), api});
  }

  Script& block(Duration time, Wait wait, Duration runnable = {}) {
    return pass(time).blocked_for(time, std::move(wait), runnable);
  }
  // For a wait during which other things were told.
  Script& blocked_for(Duration time, Wait wait, Duration runnable = {}) {
    wait.blocked = now_ - time;
    wait.woken = now_;
    return pass(runnable).say(std::move(wait));
  }
  Script& call(const Target& to, Duration time, Duration runnable = {}) {
    return send(to).block(time, {.activity = Activity::read, .target = to}, runnable).receive(to);
  }
  Script& idle(Duration time) { return block(time, on_queue()); }
  static Wait on_queue() { return {.activity = Activity::futex, .futex = kQueueFutex, .timed = true}; }

  // All that the probe would have sent, had the window ended now.
  [[nodiscard]] std::vector<Event> events() const {
    std::vector<Event> all = story_;
    const auto* last = std::get_if<Wait>(&all.back().what);
    if (last == nullptr || !last->in_progress || all.back().tid != thread_) {
      const Wait running{.blocked = now_, .woken = now_, .activity = Activity::runnable, .in_progress = true};
      all.push_back({now_, Pid{1}, thread_, role_, after_loss_, running});
    }
    return window_ == Window::whole ? with_snapshots(all, kStart.monotonic) : all;
  }

  [[nodiscard]] std::vector<ConsumerReport> reports() const {
    const std::vector<Report> all = periods();
    Report whole = all.front();
    for (const Report& period : std::span{all}.subspan(1)) session::extend(whole, period);
    session::settle(whole);
    return whole.consumers;
  }
  [[nodiscard]] ConsumerReport diagnosed() const {
    auto all = reports();
    diagnosis::diagnose(all, {}, elapsed());
    return all.at(0);
  }
  [[nodiscard]] ConsumerReport report() const { return reports().at(0); }
  [[nodiscard]] Causes handler_time() const { return report().handler_time; }
  [[nodiscard]] WallTime wall_time() const { return kStart.to_wall(now_); }
  [[nodiscard]] Duration elapsed() const { return now_ - kStart.monotonic; }

 private:
  [[nodiscard]] std::vector<Report> periods() const {
    analysis::Analysis analysis{{}, kStart};
    std::vector<Report> all;
    Instant start = kStart.monotonic;
    const auto end_period = [&](Instant end, std::vector<ConsumerReport> consumers) {
      all.push_back({{start, kStart.wall + (start - kStart.monotonic)}, end - start, std::move(consumers), {}});
      start = end;
    };
    for (Event& event : events()) {
      const Instant time = event.time;
      const bool ends_period = std::holds_alternative<SnapshotEnded>(event.what);
      analysis.add(std::move(event));
      if (ends_period) end_period(time, analysis.cut({time, time}));
    }
    end_period(now_, analysis.close(now_));
    return all;
  }

  Window window_ = Window::whole;
  std::vector<Event> story_;
  Instant now_ = kStart.monotonic;
  Pid process_{1};
  Tid thread_ = kHandler;
  Role role_ = Role::application;
  bool after_loss_ = false;
};

}  // namespace whylag::test
