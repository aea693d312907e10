#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "whylag/basics.h"
#include "whylag/descriptor.h"
#include "whylag/result.h"

namespace whylag::demo {

// Whole messages between a parent and its child.
class Channel {
 public:
  explicit Channel(Descriptor socket) : socket_(std::move(socket)) {}

  void send(const std::string& message) const;
  [[nodiscard]] std::optional<std::string> receive(std::chrono::milliseconds timeout) const;

 private:
  Descriptor socket_;
};

// A forked process, which is killed when this is destroyed or the parent dies.
class Child {
 public:
  static Result<std::unique_ptr<Child>> start(const char* name, const std::function<void(const Channel&)>& run);
  Child(pid_t pid, Channel channel) : pid_(pid), channel_(std::move(channel)) {}
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  [[nodiscard]] Pid pid() const { return Pid{static_cast<std::uint32_t>(pid_)}; }
  [[nodiscard]] const Channel& channel() const { return channel_; }

 private:
  pid_t pid_;
  Channel channel_;
};

}  // namespace whylag::demo
