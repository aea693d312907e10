// Preloaded, it takes memory that its process cannot give back.
#include <vector>

// NOLINTNEXTLINE(cert-err58-cpp)
extern const std::vector<char> kBallast(std::size_t{32} << 20U, 1);
