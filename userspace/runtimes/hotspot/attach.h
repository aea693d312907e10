// HotSpot's attach mechanism. A careless attach kills a JVM, so every step is checked first.
#pragma once

#include <sys/types.h>

#include <stop_token>
#include <string>

#include "whylag/basics.h"
#include "whylag/descriptor.h"
#include "whylag/result.h"

namespace whylag::runtimes {

struct Jvm {
  Pid pid{};
  std::string own_pid;  // in its own PID namespace
  uid_t uid = 0;
  gid_t gid = 0;
  Descriptor handle;
  Descriptor temporary_directory;
  bool is_known_to_allow_attach = false;
};

// Waits for a JVM that has just been launched. An error says why it cannot take the agent.
Result<Jvm> examine_jvm(Pid pid, const std::stop_token& stop);

// Gives the calling thread, alone and for good, the JVM's user. Files in its /tmp can then lead nowhere that the JVM
// itself could not go.
Result<> act_as(const Jvm& jvm);

// `argument` is the jar's path inside the JVM, `=`, and the agent's options.
Result<> load_agent(const Jvm& jvm, const std::string& argument, const std::stop_token& stop);

}  // namespace whylag::runtimes
