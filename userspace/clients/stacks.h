#pragma once

#include "clients/client.h"
#include "runtimes/frames.h"
#include "runtimes/native/symbols.h"

namespace whylag::clients {

// Turns one process's sampled stacks into events, with the names of its native code and of its runtime's.
class Stacks {
 public:
  Stacks(const Subject& subject, std::shared_ptr<runtimes::SymbolFiles> files)
      : subject_(subject), symbol_files_(std::move(files)) {}
  Stacks(const Stacks&) = delete;
  Stacks& operator=(const Stacks&) = delete;
  ~Stacks() { forget_program(); }

  // Looks for a runtime that can be read, once the process is watched.
  void refresh(Instant now);
  void on_stack(Bytes raw, Events& out);
  void forget_program();
  void shed();

 private:
  Stack name(Instant sampled, const wl_guided_stack& raw);

  const Subject& subject_;
  std::shared_ptr<runtimes::SymbolFiles> symbol_files_;
  runtimes::Symbols symbols_{subject_.pid, *symbol_files_};
  std::unique_ptr<runtimes::FrameReader> reader_;
  Instant next_search_;
  Duration between_searches_{};
};

}  // namespace whylag::clients
