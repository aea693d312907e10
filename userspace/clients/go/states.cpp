#include "clients/go/states.h"

#include <fmt/format.h>

#include "clients/client.h"

namespace whylag::clients::go {
namespace {

constexpr Duration kSoonestSearch = std::chrono::milliseconds{200};
constexpr Duration kRarestSearch = std::chrono::seconds{8};
// No race with the client outlasts so many attempts.
constexpr int kMostFailedSearches = 3;
constexpr std::size_t kMostExaminedAtOnce = 4096;

}  // namespace

States::States(Process& process) : process_(&process) {
  for (auto& library :
       std::array{find_sarama(process, "github.com/IBM/sarama"), find_sarama(process, "github.com/Shopify/sarama"),
                  find_franz_go(process), find_kafka_go(process)}) {
    if (library) libraries_.push_back({std::move(library)});
  }
}

States::Followed* States::starter_of(Address go_statement) {
  const auto site = process_->code().site_at(go_statement - 1);
  const auto found = std::ranges::find_if(
      libraries_, [&](const Followed& each) { return site && each.library->may_start(site->calls.front().name); });
  return found == libraries_.end() ? nullptr : &*found;
}

// One that has only just started does not yet show what it is for.
Library::Finding States::examine(Library& library, const Listed& listed) {
  const auto goroutine = process_->goroutines().read(listed);
  if (!goroutine || goroutine->activations.size() < 2) return Library::Finding::not_yet;
  return library.adopt(listed, *goroutine);
}

void States::search(Instant now) {
  std::map<Address, Followed*> starters;
  std::set<Followed*> failed;
  std::vector<std::uint64_t> settled;
  std::size_t examined = 0;
  for (const Listed& listed : process_->goroutines().list()) {
    const auto [starter, is_new] = starters.try_emplace(listed.started_at);
    if (is_new) starter->second = starter_of(listed.started_at);
    if (starter->second == nullptr) continue;
    auto finding = Library::Finding::other;
    if (!std::ranges::binary_search(settled_, listed.id))
      finding =
          ++examined > kMostExaminedAtOnce ? Library::Finding::not_yet : examine(*starter->second->library, listed);
    if (finding == Library::Finding::adopted) between_searches_ = {};
    if (finding == Library::Finding::unrecognised) failed.insert(starter->second);
    if (finding == Library::Finding::other || finding == Library::Finding::adopted) settled.push_back(listed.id);
  }
  settled_ = std::move(settled);
  for (Followed& each : libraries_)
    each.failed_searches = failed.contains(&each) ? std::min(each.failed_searches + 1, kMostFailedSearches) : 0;
  between_searches_ = std::clamp(2 * between_searches_, kSoonestSearch, kRarestSearch);
  searched_at_ = now;
  next_search_ = now + between_searches_;
}

std::vector<ClientState> States::news(Instant now) {
  std::vector<ClientState> news;
  std::set<ClientHandle> alive;
  for (Followed& each : libraries_) {
    Library::Reading reading = each.library->read();
    if (reading.misses_goroutines) next_search_ = std::min(next_search_, searched_at_ + kSoonestSearch);
    bool has_failed = false;
    for (auto& [client, state] : reading.clients) {
      alive.insert(client);
      has_failed |= !state;
      const auto told = told_.find(client);
      const bool is_known =
          told != told_.end() && told->second.state == state && now - told->second.time < kBetweenRetellings;
      if (!state || is_known) continue;
      told_[client] = {*state, now};
      news.push_back(std::move(*state));
    }
    each.failed_readings = has_failed ? std::min(each.failed_readings + 1, kMostFailedReadings) : 0;
  }
  std::erase_if(told_, [&](const auto& entry) {
    const ClientState& last = entry.second.state;
    if (alive.contains(last.client)) return false;
    news.push_back(having_left(last));
    // Another may take its place.
    between_searches_ = {};
    next_search_ = now;
    return true;
  });
  return news;
}

Obstacle States::why_unread() const {
  for (const Followed& each : libraries_) {
    if (each.failed_searches == kMostFailedSearches || each.failed_readings == kMostFailedReadings)
      return fmt::format("its version of {} is laid out in a way that is not recognised", each.library->name());
  }
  return {};
}

Duty States::duty_of(const Goroutine& goroutine, const runtimes::Task& task) {
  for (const Followed& each : libraries_) {
    if (const Duty duty = each.library->duty_of(goroutine, task); duty != Duty::unknown) return duty;
  }
  return Duty::unknown;
}

}  // namespace whylag::clients::go
