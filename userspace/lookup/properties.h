#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "whylag/result.h"

namespace whylag::lookup {

struct Property {
  std::string name;
  std::string value;
  int line = 0;
};

// `name=value` lines, with # or ! comments. An error never quotes a line, which may hold a password.
Result<std::vector<Property>> parse_properties(std::string_view text);
Result<std::vector<Property>> read_properties(const std::string& path);

}  // namespace whylag::lookup
