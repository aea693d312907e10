#include "runtimes/native/demangling.h"

#include <cxxabi.h>

#include <memory>

namespace whylag::runtimes::native {

std::string plain_name_of(const std::string& symbol) {
  constexpr std::size_t kLongestName = 200;
  constexpr std::size_t kRustHash = std::string_view{"::h0123456789abcdef"}.size();
  // After a dot, the compiler says which part or copy of the function this is.
  const std::string mangled = symbol.substr(0, symbol.ends_with('E') ? std::string::npos : symbol.find('.'));
  const std::unique_ptr<char, decltype(&free)> whole{
      mangled.starts_with("_Z") ? abi::__cxa_demangle(mangled.c_str(), nullptr, nullptr, nullptr) : nullptr, free};
  if (!whole) return mangled.substr(0, kLongestName);
  std::string name;
  for (int depth = 0; const char letter : std::string_view{whole.get()}) {
    if (depth == 0 && name.ends_with("operator")) return (name + (letter == '(' ? "()" : "")).substr(0, kLongestName);
    depth += letter == '<' || letter == '(' ? 1 : 0;
    if (depth == 0) name += letter;
    depth -= letter == '>' || letter == ')' ? 1 : 0;
  }
  if (name.ends_with(" const")) name.erase(name.rfind(' '));
  if (name.size() > kRustHash && name.rfind("::h") == name.size() - kRustHash) name.resize(name.size() - kRustHash);
  // A template's name comes after its type, and an anonymous namespace has left its colons.
  name.erase(0, name.rfind(' ') + 1);
  while (name.find("::::") != std::string::npos) name.erase(name.find("::::"), 2);
  return name.substr(name.starts_with("::") ? 2 : 0, kLongestName);
}

}  // namespace whylag::runtimes::native
