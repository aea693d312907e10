#pragma once

#include <string>
#include <string_view>

namespace whylag::calls {

enum class Dialect : std::uint8_t { postgres, mysql };

// With ? for each literal, parameter and list of them, and with no comments. Only the verb of a statement that neither
// reads nor writes rows. Empty if it does not begin with a verb.
std::string mask_statement(std::string_view statement, Dialect dialect, bool is_whole);

}  // namespace whylag::calls
