#pragma once

// infermeter's commands for C++17 and later. Fields have the names that they have in the JSON.

#include <infermeter/infermeter.h>

#include <cmath>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace infermeter {
inline namespace v1 {

/// A command gave no result. The message names the cause and the remedy.
struct Error : std::runtime_error {
  Error(const std::string& message, int exit_status)
      : std::runtime_error(message), status(exit_status) {}
  int status;
};

/// A place in a result, which it keeps alive. A path such as `latency_ms/median` leads on from it.
class Fields {
 public:
  /// These give nothing where the field is absent, null, or of another type.
  std::optional<double> number(const std::string& path) const {
    const double value = infermeter_number(result_.get(), pointer_to(path).c_str());
    return std::isnan(value) ? std::nullopt : std::optional(value);
  }

  std::optional<std::string> text(const std::string& path) const {
    const char* value = infermeter_text(result_.get(), pointer_to(path).c_str());
    return value == nullptr ? std::nullopt : std::optional<std::string>(value);
  }

  /// The entries of a list. An empty path reads an entry itself.
  std::vector<Fields> list(const std::string& path) const {
    const std::string pointer = pointer_to(path);
    const size_t length = infermeter_length(result_.get(), pointer.c_str());
    std::vector<Fields> entries;
    entries.reserve(length);
    for (size_t i = 0; i < length; ++i) {
      entries.push_back({result_, pointer + "/" + std::to_string(i)});
    }
    return entries;
  }

 protected:
  Fields(std::shared_ptr<InfermeterResult> result, std::string pointer)
      : result_(std::move(result)), pointer_(std::move(pointer)) {}
  const InfermeterResult* handle() const { return result_.get(); }

 private:
  std::string pointer_to(const std::string& path) const {
    return path.empty() ? pointer_ : pointer_ + "/" + path;
  }

  std::shared_ptr<InfermeterResult> result_;
  std::string pointer_;
};

class Result : public Fields {
 public:
  /// Takes ownership.
  explicit Result(InfermeterResult* result) : Fields({result, infermeter_free}, "") {}

  /// 0, or 1 when a gate failed, or 3 when some case did not run.
  int status() const { return infermeter_status(handle()); }
  std::vector<Fields> rows() const { return list("results"); }
  std::string messages() const { return infermeter_messages(handle()); }
  std::string json() const { return infermeter_json(handle()); }
};

inline std::string version() { return infermeter_version(); }

/// Runs a command, as in `run({"bench", "model.onnx", "--threads", "1,2"})`. Throws Error.
inline Result run(const std::vector<std::string>& words) {
  std::vector<const char*> pointers;
  pointers.reserve(words.size());
  for (const std::string& word : words) pointers.push_back(word.c_str());
  InfermeterResult* handle = infermeter_run(pointers.data(), pointers.size());
  if (handle == nullptr) throw std::bad_alloc();
  Result result(handle);
  if (*infermeter_json(handle) == '\0') throw Error(result.messages(), result.status());
  return result;
}

}  // namespace v1
}  // namespace infermeter
