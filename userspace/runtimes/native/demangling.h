#pragma once

#include <string>

namespace whylag::runtimes::native {

// Without its parameters and template arguments, which bury a name.
std::string plain_name_of(const std::string& symbol);

}  // namespace whylag::runtimes::native
