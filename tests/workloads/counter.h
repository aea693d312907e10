// A count in a mapped file, which another process can read at no cost to this one.
#pragma once

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cstdint>
#include <stdexcept>
#include <string>

class Counter {
 public:
  explicit Counter(const std::string& path) {
    const int file = open(path.c_str(), O_RDWR | O_CREAT, S_IRUSR | S_IWUSR);
    if (file < 0 || ftruncate(file, sizeof(*count_)) != 0) throw std::runtime_error("cannot write " + path);
    count_ = static_cast<std::uint64_t*>(mmap(nullptr, sizeof(*count_), PROT_WRITE, MAP_SHARED, file, 0));
    close(file);
  }

  void add() { std::atomic_ref{*count_}.store(*count_ + 1, std::memory_order_relaxed); }

 private:
  std::uint64_t* count_ = nullptr;
};
