#pragma once

#include <string>
#include <string_view>

namespace whylag::calls {

// As in "GET /accounts/*/balance", or with no path "GET". Empty if that is no method.
std::string route_of(std::string_view method, std::string_view path);
// The three digits, if they are an error's.
std::string error_status_in(std::string_view status);

}  // namespace whylag::calls
