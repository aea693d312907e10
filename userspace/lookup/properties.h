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
using Properties = std::vector<Property>;

// librdkafka's properties, from a file of those or from a Java client's. An error never quotes a value.
Result<Properties> parse_properties(std::string_view bytes);
Result<Properties> read_properties(const std::string& path);

}  // namespace whylag::lookup
