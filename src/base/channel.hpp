#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "base/descriptor.hpp"

namespace infermeter {

/// Whole messages over a stream of bytes.
class Channel {
 public:
  explicit Channel(Descriptor socket = Descriptor()) : input_(std::move(socket)) {}
  /// For pipes. Unlike a socket's, a `send` that nobody reads raises SIGPIPE.
  Channel(Descriptor input, Descriptor output)
      : input_(std::move(input)), output_(std::move(output)) {}

  /// False when the other end is gone.
  bool send(std::string_view message);
  /// The next message, or nothing when it is not whole after `wait` or a signal. A negative wait
  /// has no end.
  std::optional<std::string> receive(std::chrono::milliseconds wait);
  /// Whether `receive` has found the other end gone.
  bool closed() const { return closed_; }

 private:
  std::optional<std::string> take_message();

  Descriptor input_;
  Descriptor output_;  // none for a socket
  std::string received_;
  bool closed_ = false;
};

}  // namespace infermeter
