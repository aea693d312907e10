// Gets the programs into the kernel, without those that it refuses and whylag can do without.
#pragma once

#include <memory>

#include "probe/options.h"

struct whylag_bpf;

namespace whylag::probe {

using Skeleton = std::unique_ptr<whylag_bpf, void (*)(whylag_bpf*)>;

struct Feature {
  std::string name;
  std::string failure;  // with what it costs. Empty if it works
};

struct Loaded {
  Skeleton skeleton;
  std::vector<Feature> features;  // those that were wanted, and that this kernel should have
};

// Loaded and attached. They observe nothing until a survey or the window's opening.
Result<Loaded> load_programs(const Options& options);

}  // namespace whylag::probe
