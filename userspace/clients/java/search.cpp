#include "clients/java/search.h"

#include <set>

namespace whylag::clients::java {
namespace {

constexpr std::size_t kMostObjectsSearched = 512;

bool is_worth_entering(const Object& object) {
  const std::string_view name = object.class_name();
  const auto is_under = [name](std::initializer_list<std::string_view> prefixes) {
    return std::ranges::any_of(prefixes, [name](std::string_view prefix) { return name.starts_with(prefix); });
  };
  if (object.as("java/lang/Thread") || object.as("java/lang/ClassLoader") ||
      name.find("/ConsumerRecord") != std::string_view::npos || name.ends_with("Logger"))
    return false;
  return !is_under({"java/", "javax/", "jdk/", "sun/"}) ||
         is_under({"java/lang/Thread$FieldHolder", "java/lang/VirtualThread$", "java/util/Optional",
                   "java/util/concurrent/FutureTask", "java/util/concurrent/Executors$",
                   "java/util/concurrent/ThreadPerTaskExecutor$", "java/util/concurrent/ConcurrentLinkedQueue",
                   "java/util/concurrent/atomic/AtomicReference"});
}

}  // namespace

std::vector<Match> nearest(const Object& root, int most_steps, const std::function<bool(const Object&)>& is_wanted) {
  std::set<runtimes::Address> seen{root.address()};
  std::vector<Object> holders{root};
  std::vector<Match> matches;
  for (int step = 0; step < most_steps && matches.empty(); ++step) {
    for (const Object& holder : std::exchange(holders, {})) {
      if (seen.size() > kMostObjectsSearched) return matches;
      for (const Object& each : holder.references()) {
        if (!seen.insert(each.address()).second) continue;
        if (is_wanted(each)) matches.push_back({each, holder});
        if (is_worth_entering(each)) holders.push_back(each);
      }
    }
  }
  return matches;
}

}  // namespace whylag::clients::java
