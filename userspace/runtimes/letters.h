#pragma once

#include <string>

#include "whylag/basics.h"

namespace whylag::runtimes {

// A runtime's string, whose letters each take `width` bytes, in UTF-8. Empty unless all could be part of a name.
std::string name_from_letters(Bytes letters, std::size_t width);

}  // namespace whylag::runtimes
