#pragma once

#include "runtimes/hotspot/jvm.h"

namespace whylag::runtimes::hotspot {

// Each takes a Frame's `code`.
Address class_of_method(const Jvm& jvm, Address method);
std::string descriptor_of(const Jvm& jvm, Address method);
// Those of its class that have this name.
std::vector<Address> methods_beside(const Jvm& jvm, Address method, std::string_view name);
bool has_annotation(const Jvm& jvm, Address method, std::span<const std::string_view> descriptors);
// Whether its bytecode calls a method of that name, whose descriptor ends so: itself, or in a method of its own class
// that returns a value.
bool calls(const Jvm& jvm, Address method, std::string_view name, std::string_view end_of_descriptor);

}  // namespace whylag::runtimes::hotspot
