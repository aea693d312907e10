#pragma once

#include <string>
#include <string_view>

namespace whylag::calls {

// Whether it reads as words that a programmer chose, and not as an ID or a token.
bool is_plain_name(std::string_view name);
// Without its port, in small letters. Empty for an IP address, or for what is no host's name.
std::string host_name_in(std::string_view authority);

}  // namespace whylag::calls
