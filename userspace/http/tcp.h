#pragma once

#include <cstdint>

namespace whylag::http {

// By the kernel's count, in which a FIN is a byte.
std::uint64_t bytes_received_on(int socket);

}  // namespace whylag::http
