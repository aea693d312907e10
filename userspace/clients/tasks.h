#pragma once

#include <deque>
#include <unordered_map>
#include <unordered_set>

#include "clients/client.h"
#include "clients/light_tasks.h"
#include "clients/pace.h"

namespace whylag::clients {

// Decides which of one process's tasks are read, and when, and tells of them. All are searched at attach, and again as
// the budget allows. Those that poll or handle records are followed, and another thread is read once it has been
// blocked for --slow.
class Tasks {
 public:
  Tasks(Subject& subject, const std::vector<std::unique_ptr<Client>>& clients) : subject_(subject), clients_(clients) {}

  void on_event(Bytes raw);
  // `out` ends with what the clients have just told, from `first_told` on.
  void refresh(Instant now, Events& out, std::size_t first_told);
  void forget_program();
  void shed() const;

 private:
  struct Followed {
    enum class For : std::uint8_t { duty, one_call, lock };

    For why = For::duty;
    TaskSeen last;
    std::uint64_t wait_id = 0;
    Instant still_since;
    Instant read_at;
    Instant told_at;
    bool was_told_still = false;
  };
  struct Activity {
    enum class Reading : std::uint8_t {
      due,
      overdue,  // it has not run since it was found
      put_off,
      done
    };

    Instant ran_at;
    Reading reading = Reading::due;  // of its present wait
    bool is_fed = false;
    unsigned fruitless_readings = 0;
    unsigned waits_to_skip = 0;
  };

  void open_reader(Instant now, Events& out);
  void search(Instant now, std::size_t most);
  void follow(TaskId task, Followed::For why = Followed::For::duty);
  [[nodiscard]] bool is_needed(TaskId task, const Followed& followed) const;
  void read_followed(Events& out);
  void read_blocked_threads(Instant now, bool are_overdue, Events& out);
  void read_light_tasks(Events& out);
  // False if the task has ended.
  bool read(TaskId task, Followed& followed, Events& out);
  [[nodiscard]] TaskSeen describe(const runtimes::Task& task) const;
  [[nodiscard]] Duty duty_of(const runtimes::Task& task) const;
  [[nodiscard]] Employment employment_of(const runtimes::Task& task) const;
  [[nodiscard]] bool has_run_since(TaskId task, Instant time) const;
  // Nothing has been received on it since this was last asked.
  bool has_stayed_silent(std::uint64_t socket);

  static constexpr Duration kBetweenReadings = std::chrono::milliseconds{80};
  // The first reading of a web framework's stack takes some 15 ms.
  static constexpr Duration kForNewStacks = std::chrono::milliseconds{100};

  Subject& subject_;
  const std::vector<std::unique_ptr<Client>>& clients_;
  Instant next_opening_;
  Duration between_openings_{};

  std::deque<runtimes::ListedTask> unsearched_;
  std::map<std::uint64_t, int> searched_in_vain_;  // by origin
  Instant next_listing_;
  Duration between_listings_{};
  std::map<TaskId, Followed> followed_;
  std::unordered_map<Tid, Activity> threads_;
  LightTasks light_tasks_;
  bool has_light_tasks_ = false;
  std::unordered_set<std::uint64_t> silent_sockets_;
  // Together with the clients' own, these shares keep reading to about 1% of a core at most.
  Pace searching_{kBetweenReadings, 0.0003};
  Pace following_{kBetweenReadings, 0.0015, kForNewStacks};
  Pace reading_blocked_{kBetweenReadings, 0.0008, kForNewStacks};
  // Nothing else shows a worker that hung before whylag came, so these do not wait behind the busy threads.
  Pace reading_overdue_{kBetweenReadings, 0.0003, kForNewStacks};
  Pace reading_light_{kBetweenReadings, 0.002};
  // Only a whole reading shows whether one of these has run.
  Pace reading_coroutines_{kBetweenReadings, 0.005};
};

}  // namespace whylag::clients
