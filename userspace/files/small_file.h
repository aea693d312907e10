#pragma once

#include <string>

#include "whylag/result.h"

namespace whylag {

// Settings, keys and the like. An error never quotes the file, which may hold a password.
Result<std::string> read_small_file(const std::string& path);
// With no byte order mark, and each line ended by a newline alone.
Result<std::string> as_text(std::string_view bytes);

}  // namespace whylag
