// A short search through the references between objects.
#pragma once

#include <functional>

#include "runtimes/hotspot/collections.h"

namespace whylag::clients::java {

using runtimes::hotspot::Object;

struct Match {
  Object object;
  Object holder;  // which refers to it
};

// The wanted objects that are fewest steps from the root. It enters no array, record or thread but the root, and few
// of the JDK's classes.
std::vector<Match> nearest(const Object& root, int most_steps, const std::function<bool(const Object&)>& is_wanted);

}  // namespace whylag::clients::java
