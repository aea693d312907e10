#pragma once

#include "runtimes/go/channel.h"
#include "runtimes/go/goroutines.h"
#include "whylag/result.h"

namespace whylag::runtimes::go {

// A running Go program.
class Process {
 public:
  // Null if it is not written in Go.
  static Result<std::shared_ptr<Process>> open(Pid pid, OpenFile open_file, Memory memory);

  Process(Memory memory, Memory file, const ElfFile::Section& table, const Module& module);

  [[nodiscard]] bool is_recognised() const { return goroutines_.has_value(); }
  Code& code() { return code_; }
  Types& types() { return types_; }
  Goroutines& goroutines() { return *goroutines_; }

  Channel channel_at(Address address) { return {types_, {types_, channel_type_, address}}; }
  // What the live pointers of a frame point to, were each of this type. The caller must tell which one is.
  std::vector<Value> candidates_in(const Goroutine& goroutine, const Goroutine::Activation& activation,
                                   const Type* type);

 private:
  Memory memory_;
  Code code_;
  Types types_;
  std::optional<Goroutines> goroutines_;
  const Type* channel_type_ = nullptr;
};

}  // namespace whylag::runtimes::go
