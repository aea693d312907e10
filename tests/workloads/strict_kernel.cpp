// Preloaded, it plays a kernel whose verifier refuses the BPF programs whose names begin with $REFUSED_PROGRAMS.
#include <dlfcn.h>
#include <linux/bpf.h>
#include <sys/syscall.h>

#include <cerrno>
#include <cstdlib>
#include <string_view>

// glibc's is variadic, but passes its arguments as this does.
extern "C" long syscall(long number, long command, const bpf_attr* request, long third, long fourth, long fifth,
                        long sixth) {
  static const auto real = reinterpret_cast<decltype(&syscall)>(dlsym(RTLD_NEXT, "syscall"));
  static const char* const refused = secure_getenv("REFUSED_PROGRAMS");
  if (number != SYS_bpf || static_cast<int>(command) != BPF_PROG_LOAD || refused == nullptr ||
      !std::string_view{static_cast<const char*>(request->prog_name)}.starts_with(refused)) {
    return real(number, command, request, third, fourth, fifth, sixth);
  }
  errno = EINVAL;
  return -1;
}
