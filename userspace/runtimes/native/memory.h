#pragma once

#include <string>
#include <vector>

#include "whylag/basics.h"
#include "whylag/descriptor.h"

namespace whylag::runtimes {

using Address = std::uint64_t;
inline constexpr std::uint64_t kWordBytes = sizeof(Address);

// A process's memory, opened only for reading. It is untrusted, and changes between any two reads.
class Memory {
 public:
  explicit Memory(Pid pid);
  // An address is an offset in the file.
  explicit Memory(Descriptor file) : file_(std::move(file)) {}

  // Fewer where the memory ends.
  [[nodiscard]] std::vector<std::uint8_t> bytes_at(Address address, std::size_t size) const;
  // Zero where it cannot be read.
  template <typename Value = Address>
  [[nodiscard]] Value at(Address address) const {
    return value_in<Value>(bytes_at(address, sizeof(Value)), 0);
  }
  // Up to its NUL.
  [[nodiscard]] std::string text_at(Address address, std::size_t longest) const;

 private:
  Descriptor file_;
};

}  // namespace whylag::runtimes
