#include "clients/go/workers.h"

#include <ranges>

namespace whylag::clients::go {
namespace {

constexpr std::size_t kMostOrigins = 1024;
constexpr std::size_t kMostQueuesOfAnOrigin = 16;
constexpr std::size_t kMostLoopsKnown = 4096;
// A worker's loop is in the function that it was started with, or in one that this calls.
constexpr std::size_t kDeepestWorkLoop = 3;
// A channel carries records if it has moved with them this often, and seldom without. Old votes fade past the most.
constexpr int kFewestAgreements = 4;
constexpr int kAgreementsForEachMiss = 3;
constexpr int kMostVotes = 64;

bool is_receive(std::string_view function) {
  return function.starts_with("runtime.chanrecv") || function == "runtime.selectgo";
}

bool is_applications(const runtimes::go::Goroutine::Activation& activation) {
  return activation.site->calls.back().frame.is_library == false;
}

}  // namespace

bool Workers::Origin::has_workers() const {
  return is_started_by_holder ||
         (has_queue && agreements >= kFewestAgreements && agreements >= kAgreementsForEachMiss * disagreements);
}

const Workers::Member* Workers::member(std::uint64_t id) const {
  const auto found = std::ranges::lower_bound(members_, id, {}, &Member::id);
  return found != members_.end() && found->id == id ? &*found : nullptr;
}

bool Workers::is_holder(std::uint64_t id) const {
  const Member* known = member(id);
  const auto origin = known != nullptr ? origins_.find(known->origin) : origins_.end();
  return takers_.contains(light_task(id)) || (origin != origins_.end() && origin->second.has_workers());
}

Workers::Origin* Workers::open(std::uint64_t origin) {
  return origin != 0 && (origins_.size() < kMostOrigins || origins_.contains(origin)) ? &origins_[origin] : nullptr;
}

// One that is new since the last list. A library starts goroutines of its own in the middle of a handler's call.
Workers::Member Workers::admit(const Listed& listed) {
  const bool is_launched = runtimes::go::starts_any_function(process_->code(), listed);
  Member admitted{listed.id, is_launched ? 0 : listed.origin(), listed.runs};
  if (!is_holder(listed.parent)) return admitted;
  const auto go_statement = process_->code().site_at(listed.started_at - 1);
  admitted.is_started_by_holder =
      go_statement && (is_launched || go_statement->calls.front().frame.is_library == false);
  if (Origin* origin = admitted.is_started_by_holder ? open(admitted.origin) : nullptr)
    origin->is_started_by_holder = origin->is_applications = true;
  return admitted;
}

void Workers::on_listed(const std::set<TaskId>& takers, std::optional<bool> have_records_come) {
  std::vector<Member> members;
  members.reserve(process_->goroutines().last_list().size());
  std::set<Address> addresses_of_takers;
  bool has_taker_run = false;
  for (const Listed& listed : process_->goroutines().last_list()) {
    const Member* known = member(listed.id);
    Member& now = members.emplace_back(known != nullptr ? *known : admit(listed));
    const bool has_run = std::exchange(now.runs, listed.runs) != listed.runs;
    if (takers.contains(light_task(listed.id))) {
      has_taker_run |= has_run;
      addresses_of_takers.insert(listed.address);
    } else if (const auto origin = origins_.find(now.origin); origin != origins_.end()) {
      Stir& stir = origin->second.stir;
      stir = {stir.has_run || has_run, stir.has_woken || (has_run && now.is_idle), stir.is_busy || !now.is_idle};
    }
    now.is_idle &= !has_run;
  }
  std::set<std::uint64_t> ended;
  for (const Listed& listed : process_->goroutines().ended()) {
    if (!ended_.contains(listed.id) && member(listed.id) == nullptr) admit(listed);
    ended.insert(listed.id);
  }
  const bool has_records = have_records_come.value_or(has_taker_run);
  for (auto& [key, origin] : origins_) weigh(origin, has_records, addresses_of_takers);
  std::tie(members_, ended_, takers_, had_records_come_) =
      std::tuple{std::move(members), std::move(ended), takers, has_records};
}

// Workers that have all hung show only in what piles up for them.
void Workers::weigh(Origin& origin, bool have_records_come, const std::set<Address>& takers) {
  const Stir stir = std::exchange(origin.stir, {});
  bool has_grown = false;
  for (auto& [address, backlog] : origin.backlogs) {
    if (stir.has_run) break;
    const auto channel = process_->channel_at(address);
    const std::int64_t now = channel.backlog().value_or(0);
    has_grown |= now > std::exchange(backlog, now);
    if (now > 0 && takers.contains(channel.first_sender())) origin.agreements += kFewestAgreements;
  }
  if (have_records_come && (stir.has_run || has_grown)) ++origin.agreements;
  if (have_records_come ? !stir.has_run && !stir.is_busy : stir.has_woken && !had_records_come_) ++origin.disagreements;
  if (origin.agreements + origin.disagreements < kMostVotes) return;
  origin.agreements /= 2;
  origin.disagreements /= 2;
}

bool Workers::is_in_receiving_loop(const runtimes::go::Site& site) {
  if (const auto known = receiving_loops_.find(site.address); known != receiving_loops_.end()) return known->second;
  if (receiving_loops_.size() >= kMostLoopsKnown) receiving_loops_.clear();
  runtimes::go::Code& code = process_->code();
  const auto instructions = code.instructions_of(site.entry);
  const Address here = instructions.start_of(site.address);
  const std::set<Address> ahead = instructions.after(here);
  return receiving_loops_[site.address] = std::ranges::any_of(instructions.calls(), [&](const auto& call) {
           const auto callee = ahead.contains(call.first) ? code.site_at(call.second) : nullptr;
           return callee && is_receive(callee->function()) && instructions.after(call.first).contains(here);
         });
}

Employment Workers::employment_of(const Goroutine& goroutine, const runtimes::Task& task) {
  const auto known = std::ranges::lower_bound(members_, goroutine.id, {}, &Member::id);
  if (known == members_.end() || known->id != goroutine.id || goroutine.activations.empty()) return Employment::none;
  const auto outward = goroutine.activations | std::views::reverse;
  const auto outermost_own = std::ranges::find_if(outward, is_applications);
  if (known->origin == 0 && outermost_own != outward.end()) known->origin = outermost_own->site->entry;
  Origin* origin = open(known->origin);
  if (origin == nullptr) return Employment::none;
  origin->is_started_by_holder |= known->is_started_by_holder;
  origin->is_applications |= outermost_own != outward.end();

  const auto waiter = std::ranges::find_if(
      goroutine.activations, [](const auto& each) { return !each.site->function().starts_with("runtime."); });
  const bool is_receiving = waiter != goroutine.activations.begin() && waiter != goroutine.activations.end() &&
                            is_receive(std::prev(waiter)->site->function()) && task.awaiting == Awaiting::task;
  known->is_idle = is_receiving && std::cmp_less_equal(goroutine.activations.end() - waiter, kDeepestWorkLoop);
  if (known->is_idle && !origin->has_queue) origin->has_queue = is_in_receiving_loop(*waiter->site);
  const bool may_have_hung = !known->is_idle && outermost_own != outward.end() && !origin->has_workers();
  if (may_have_hung && is_in_receiving_loop(*outermost_own->site)) {
    origin->has_queue = true;
    for (const Address slot : process_->code().pointer_slots(*outermost_own->site, outermost_own->top)) {
      const auto backlog = process_->channel_at(goroutine.word_at(slot)).backlog();
      if (backlog && origin->backlogs.size() < kMostQueuesOfAnOrigin)
        origin->backlogs.try_emplace(goroutine.word_at(slot), *backlog);
    }
  }
  if (known->is_idle) return Employment::idle;
  return origin->has_workers() ? Employment::busy : Employment::none;
}

}  // namespace whylag::clients::go
