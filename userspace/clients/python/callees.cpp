#include "clients/python/callees.h"

namespace whylag::clients::python {
namespace {

constexpr std::size_t kMostCallees = 32;
constexpr std::size_t kMostGlobals = 512;

// Its dict.
runtimes::Address class_with_method(runtimes::python::Objects& objects, runtimes::Address globals,
                                    const Called& called) {
  const auto items = objects.items_of(globals);
  for (const auto& [name, value] : first_of(items, kMostGlobals)) {
    const runtimes::Address methods = objects.dict_of_class(value);
    const runtimes::Address method = objects.item_of(methods, plain_name_of(called.frame));
    if (runtimes::python::code_of_function(objects, method) == called.activation.code()) return methods;
  }
  return 0;
}

}  // namespace

std::vector<Callee> callees_in_loops(runtimes::python::Objects& objects, const Called& called,
                                     const runtimes::python::Bytecode& code) {
  const runtimes::Address globals = runtimes::python::globals_of(objects, called.activation);
  std::optional<runtimes::Address> methods;
  std::vector<Callee> callees;
  std::size_t tried = 0;
  for (const runtimes::python::Bytecode::Reference& each : code.references) {
    if (!code.loop_around(each.place) || (each.is_attribute && (each.owner != "self" || !each.is_called))) continue;
    if (++tried > kMostCallees) break;
    if (each.is_attribute && !methods) methods = class_with_method(objects, globals, called);
    const runtimes::Address function = objects.item_of(each.is_attribute ? *methods : globals, each.name);
    if (auto callee = runtimes::python::bytecode_of(objects, runtimes::python::code_of_function(objects, function)))
      callees.push_back({each, std::move(*callee)});
  }
  return callees;
}

}  // namespace whylag::clients::python
