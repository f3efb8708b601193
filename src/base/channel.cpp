#include "base/channel.hpp"

#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <cstdint>
#include <cstring>

namespace infermeter {

bool Channel::send(std::string_view message) {
  const uint64_t size = message.size();
  const std::string frame =
      std::string(reinterpret_cast<const char*>(&size), sizeof size).append(message);
  for (std::string_view rest = frame; !rest.empty();) {
    const ssize_t count = output_ ? write(output_.get(), rest.data(), rest.size())
                                  : ::send(input_.get(), rest.data(), rest.size(), MSG_NOSIGNAL);
    if (count < 0 && errno != EINTR) return false;
    if (count > 0) rest.remove_prefix(static_cast<size_t>(count));
  }
  return true;
}

std::optional<std::string> Channel::receive(std::chrono::milliseconds wait) {
  std::array<char, 65536> buffer;
  while (true) {
    if (auto message = take_message()) return message;
    pollfd watch{.fd = input_.get(), .events = POLLIN, .revents = 0};
    if (closed_ || poll(&watch, 1, static_cast<int>(wait.count())) <= 0) return std::nullopt;
    const ssize_t count = read(input_.get(), buffer.data(), buffer.size());
    if (count > 0) received_.append(buffer.data(), static_cast<size_t>(count));
    closed_ = count == 0 || (count < 0 && errno != EINTR);
  }
}

std::optional<std::string> Channel::take_message() {
  uint64_t size = 0;
  if (received_.size() < sizeof size) return std::nullopt;
  std::memcpy(&size, received_.data(), sizeof size);
  if (received_.size() - sizeof size < size) return std::nullopt;
  std::string message = received_.substr(sizeof size, size);
  received_.erase(0, sizeof size + size);
  return message;
}

}  // namespace infermeter
