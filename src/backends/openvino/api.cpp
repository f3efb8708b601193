#include "backends/openvino/api.hpp"

#include "base/text.hpp"
#include "runtime/checks.hpp"

namespace infermeter {

void OpenVinoApi::check(ov_status_e status) const {
  if (status == OK) return;
  // Each layer that passes an error on adds a line with its own place in OpenVINO's source.
  auto lines = split(take(get_last_err_msg()), "\n");
  if (lines.size() > 1) {
    std::erase_if(lines,
                  [](const std::string& line) { return line.starts_with("Exception from "); });
  }
  std::string message = one_line(join(lines, " "));
  if (message.empty()) message = "OpenVINO failed with status " + std::to_string(status);
  throw_failure(message, {"not support", "unsupported", "no conversion rule",
                          "wasn't fully converted", "doesn't support"});
}

std::string OpenVinoApi::take(const char* text) const {
  if (text == nullptr) return "";
  std::string copy = text;
  free(text);
  return copy;
}

}  // namespace infermeter
