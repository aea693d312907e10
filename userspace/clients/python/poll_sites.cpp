#include "clients/python/poll_sites.h"

#include <cctype>

namespace whylag::clients::python {
namespace {

using Names = std::initializer_list<std::string_view>;

bool is_one_of(const std::string& name, Names names) { return std::ranges::count(names, name) != 0; }

bool mentions(std::string name, std::string_view word) {
  std::ranges::transform(name, name.begin(), [](unsigned char letter) { return std::tolower(letter); });
  return name.find(word) != std::string::npos;
}

bool uses(const Bytecode& code, const std::string& owner, Names attributes) {
  return !owner.empty() && std::ranges::any_of(code.references, [&](const Bytecode::Reference& each) {
    return each.owner == owner && is_one_of(each.name, attributes);
  });
}

// confluent-kafka's messages are asked for their error, and then for the rest.
bool takes_message_apart(const Bytecode& code) {
  return std::ranges::any_of(code.references, [&](const Bytecode::Reference& each) {
    return each.name == "error" && uses(code, each.owner, {"value", "key", "offset", "partition", "topic"});
  });
}

}  // namespace

bool is_poll(const Bytecode& code, const Bytecode::Reference& reference) {
  if (!reference.is_attribute) return false;
  if (is_one_of(reference.name, {"getone", "getmany"})) return true;
  const std::string& owner = reference.owner;
  if (!is_one_of(reference.name, {"poll", "consume"}) || mentions(owner, "produc") ||
      uses(code, owner, {"produce", "flush", "pid", "returncode", "wait", "terminate", "kill", "recv", "register"}))
    return false;
  return mentions(owner, "consumer") || takes_message_apart(code) ||
         uses(code, owner, {"subscribe", "assign", "commit", "store_offsets"});
}

}  // namespace whylag::clients::python
