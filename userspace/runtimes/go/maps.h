#pragma once

#include "runtimes/go/value.h"

namespace whylag::runtimes::go {

// Of a map with buckets, up to Go 1.23, or of a Swiss table. Nothing if it is being changed, or is very large.
std::optional<Value::Entries> entries_of_map(Types& types, const Type& type, Address map);

}  // namespace whylag::runtimes::go
