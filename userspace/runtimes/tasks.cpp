#include "runtimes/tasks.h"

#include <array>

#include "runtimes/go/task_reader.h"
#include "runtimes/hotspot/thread_reader.h"
#include "runtimes/native/thread_reader.h"
#include "runtimes/python/task_reader.h"

namespace whylag::runtimes {

OpenedTasks open_task_reader(Pid pid, OpenFile open_file) {
  using Open = OpenedTasks (*)(Pid, OpenFile);
  const std::array<Open, 4> in_order{hotspot::open_threads, go::GoroutineReader::open, python::Tasks::open,
                                     native::ThreadReader::open};
  for (const Open open : in_order) {
    if (OpenedTasks opened = open(pid, open_file); !opened || *opened) return opened;
  }
  return nullptr;
}

}  // namespace whylag::runtimes
