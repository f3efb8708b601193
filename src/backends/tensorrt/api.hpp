#pragma once

#include <mutex>
#include <type_traits>

#include "backends/tensorrt/callbacks.hpp"
#include "base/library.hpp"
#include "runtime/backend.hpp"

namespace infermeter::trt {

struct Deleter {
  uint32_t slot = 0;

  void operator()(Interface* object) const {
    reinterpret_cast<void (*)(Interface*)>(object->table[slot])(object);
  }
};

template <class Class>
using Owned = std::unique_ptr<Class, Deleter>;

/// Keeps TensorRT's errors, since its functions return only null or false.
class ErrorLog final : public Logger {
 public:
  void log(Severity severity, const char* message) noexcept override;
  /// The first errors since the last call, on one line.
  std::string take();

 private:
  std::mutex mutex_;  // the builder logs from several threads
  std::vector<std::string> errors_;
};

/// One installation of TensorRT. TensorRT keeps the first logger that it is given for the whole
/// process, so this must outlive all use of the library.
class Api {
 public:
  /// Throws UnsupportedError, naming the version, unless the declarations are for it.
  explicit Api(const Library& nvinfer);

  Major major() const { return major_; }
  /// The version and the file, with which a session's settings start.
  const Effective& identity() const { return identity_; }

  /// Registers NVIDIA's plugins, which the parser makes of some standard operators, and the user's.
  void load_plugins(const RuntimeSettings& settings);
  /// Another of TensorRT's libraries, such as `nvonnxparser`. Throws UnsupportedError.
  Library load_beside(std::string_view name) const;

  Owned<Builder> create_builder();
  Owned<Parser> create_parser(Network& network);
  Owned<Runtime> create_runtime();

  template <class Class, class Result, class... Arguments>
  Result call(Class& object, Method<Class, Result(Arguments...)> method,
              std::type_identity_t<Arguments>... arguments) const {
    Interface* self = &object;
    if constexpr (std::is_base_of_v<Wrapper, Class>) self = object.implementation;
    using Function = Result(Interface*, Arguments...);
    return reinterpret_cast<Function*>(self->table[method.slot.in(major_)])(self, arguments...);
  }

  /// Returns the result, unless it is null or false: then throws RunError with TensorRT's errors.
  template <class Result>
  Result check(Result result, std::string_view action) {
    if (!result) fail(action);
    return result;
  }

  template <class Class>
  Owned<Class> own(Class* object, std::string_view action) {
    return {check(object, action), Deleter{Class::deleter.in(major_)}};
  }

  std::string take_errors() { return log_.take(); }

 private:
  [[noreturn]] void fail(std::string_view action);

  Library nvinfer_;
  int32_t version_number_;
  Major major_;
  Effective identity_;
  ErrorLog log_;
  bool has_plugins_ = false;
};

/// Finds `libnvinfer`, as `load_runtime` does. Throws UnsupportedError with the remedy.
Library find_library(const std::string& named);

Shape shape_of(const Dims& dims);
/// Throws UnsupportedError for more axes than TensorRT has.
Dims dims_of(const Shape& shape);

}  // namespace infermeter::trt
