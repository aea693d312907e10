// Linked into the TSan build. librdkafka starts C11 threads, which TSan does not see begin and then crashes in.
#include <pthread.h>
#include <threads.h>

#include <cstdint>

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" int thrd_create(thrd_t* thread, thrd_start_t start, void* argument) {
  const auto as_posix = reinterpret_cast<void* (*)(void*)>(reinterpret_cast<void (*)()>(start));
  return pthread_create(thread, nullptr, as_posix, argument) == 0 ? thrd_success : thrd_error;
}

extern "C" int thrd_join(thrd_t thread, int* result) {
  void* returned = nullptr;
  if (pthread_join(thread, &returned) != 0) return thrd_error;
  if (result != nullptr) *result = static_cast<int>(reinterpret_cast<std::intptr_t>(returned));
  return thrd_success;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
