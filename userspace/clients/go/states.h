#pragma once

#include "clients/go/library.h"

namespace whylag::clients::go {

// Finds the consumers of a Go program among its goroutines, and says when their state is news.
class States {
 public:
  explicit States(Process& process);

  [[nodiscard]] bool wants_search(Instant now) const { return !libraries_.empty() && now >= next_search_; }
  void search(Instant now);
  // Those that have changed or have gone, and each of the others about once a second.
  std::vector<ClientState> news(Instant now);
  [[nodiscard]] Obstacle why_unread() const;
  Duty duty_of(const Goroutine& goroutine, const runtimes::Task& task);

 private:
  struct Followed {
    std::unique_ptr<Library> library;
    int failed_searches = 0;
    int failed_readings = 0;
  };
  struct Told {
    ClientState state;
    Instant time;
  };

  Followed* starter_of(Address go_statement);
  Library::Finding examine(Library& library, const Listed& listed);

  Process* process_;
  std::vector<Followed> libraries_;
  std::vector<std::uint64_t> settled_;  // goroutines that need not be examined again, in order
  Instant searched_at_;
  Instant next_search_;
  Duration between_searches_{};
  std::map<ClientHandle, Told> told_;
};

}  // namespace whylag::clients::go
