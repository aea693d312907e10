// The flags of `serve` that come from a config file or the environment.
#pragma once

#include <vector>

#include "whylag/result.h"

namespace whylag::cli {

struct Setting {
  std::string flag;  // without its dashes
  std::vector<std::string> values;
  std::string place;  // "whylag.conf, line 3", or the variable's name
};

// `name = value` lines, as in TOML: a value may be quoted or a [list], and a comment may follow it.
Result<std::vector<Setting>> read_settings(const std::string& path);

// WHYLAG_MAX_MEMORY for max-memory. Commas separate the values of a flag that is `repeatable`. No values if it is
// unset.
Setting setting_in_environment(const std::string& flag, bool is_repeatable);

}  // namespace whylag::cli
