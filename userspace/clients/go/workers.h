#pragma once

#include "clients/client.h"
#include "runtimes/go/process.h"

namespace whylag::clients::go {

// Finds the goroutines to which records are handed. Those that one go statement starts are alike, and are workers if
// a holder of records keeps starting them, or if they wait at a queue that moves when records come and not otherwise.
class Workers {
 public:
  explicit Workers(runtimes::go::Process& process) : process_(&process) {}

  // `have_records_come` is since the last list, if a hook would have shown that.
  void on_listed(const std::set<TaskId>& takers, std::optional<bool> have_records_come);
  [[nodiscard]] bool are_known() const {
    return std::ranges::any_of(
        origins_, [](const auto& entry) { return entry.second.is_applications && entry.second.has_workers(); });
  }
  Employment employment_of(const runtimes::go::Goroutine& goroutine, const runtimes::Task& task);

 private:
  using Address = runtimes::Address;
  using Goroutine = runtimes::go::Goroutine;
  using Listed = runtimes::go::Goroutines::Listed;

  struct Member {
    std::uint64_t id = 0;
    std::uint64_t origin = 0;  // zero until it has been read, if its go statement starts anything
    std::uint64_t runs = 0;
    bool is_started_by_holder = false;
    bool is_idle = false;
  };
  // What the members of one origin did between two lists.
  struct Stir {
    bool has_run = false;
    bool has_woken = false;  // from its wait for work
    bool is_busy = false;
  };
  struct Origin {
    [[nodiscard]] bool has_workers() const;

    bool is_started_by_holder = false;
    bool has_queue = false;
    bool is_applications = false;
    std::map<Address, std::int64_t> backlogs;  // of the channels that its busy members loop over
    int agreements = 0;
    int disagreements = 0;
    Stir stir;
  };

  [[nodiscard]] const Member* member(std::uint64_t id) const;
  [[nodiscard]] bool is_holder(std::uint64_t id) const;
  Member admit(const Listed& listed);
  Origin* open(std::uint64_t origin);
  void weigh(Origin& origin, bool have_records_come, const std::set<Address>& takers);
  bool is_in_receiving_loop(const runtimes::go::Site& site);

  runtimes::go::Process* process_;
  std::vector<Member> members_;  // by ID
  std::set<std::uint64_t> ended_;
  std::map<std::uint64_t, Origin> origins_;
  std::map<Address, bool> receiving_loops_;
  std::set<TaskId> takers_;
  bool had_records_come_ = false;
};

}  // namespace whylag::clients::go
