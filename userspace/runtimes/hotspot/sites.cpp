#include "runtimes/hotspot/sites.h"

namespace whylag::runtimes::hotspot {

std::size_t weight_of(const Site& site) {
  std::size_t bytes = sizeof(site);
  for (const Frame& frame : site.frames) bytes += weight_of(frame);
  return bytes;
}

std::optional<Site> Sites::returned_to(Instant sampled, Address pc) {
  return returns_.find(pc, sampled, [&](Witnesses& witnesses) { return read(sampled, pc, scopes_at, witnesses); });
}

// Few samples fall on the same instruction, so these are not kept.
std::optional<Site> Sites::running_at(Instant sampled, Address pc) {
  Witnesses witnesses{memory_};
  auto site = read(sampled, pc, scopes_around, witnesses);
  return witnesses.agree() ? site : std::nullopt;
}

std::optional<Site> Sites::read(Instant sampled, Address pc, FindScopes& find_scopes, Witnesses& witnesses) {
  const auto blob = find_blob(memory_, layout_, pc, witnesses);
  if (!blob) return std::nullopt;
  Site site{*blob};
  if (!blob->is_method()) return site;
  for (const Scope& scope : find_scopes(memory_, layout_, *blob, pc)) {
    auto frame = methods_.at_index(sampled, scope.method, scope.bytecode_index);
    if (!frame) return std::nullopt;
    site.frames.push_back(std::move(*frame));
  }
  std::ranges::reverse(site.frames);
  return site;
}

}  // namespace whylag::runtimes::hotspot
