#pragma once

#include <NvInfer.h>

#include <mutex>

#include "base/library.hpp"
#include "runtime/backend.hpp"

namespace infermeter {

/// Keeps TensorRT's errors, since its functions return only null or false.
class TensorRtLog final : public nvinfer1::ILogger {
 public:
  void log(Severity severity, const char* message) noexcept override;
  /// The first errors since the last call, on one line.
  std::string take();

  /// Returns the result, unless it is null or false: then throws RunError with the errors.
  template <class Result>
  Result check(Result result, std::string_view action) {
    if (!result) fail(action);
    return result;
  }

  template <class Object>
  std::unique_ptr<Object> own(Object* object, std::string_view action) {
    return std::unique_ptr<Object>(check(object, action));
  }

 private:
  [[noreturn]] void fail(std::string_view action);

  std::mutex mutex_;  // the builder logs from several threads
  std::vector<std::string> errors_;
};

/// Loads another of TensorRT's libraries, such as `nvonnxparser`, from beside `nvinfer`.
Library load_beside(const Library& nvinfer, std::string_view name);

Shape shape_of(const nvinfer1::Dims& dims);
/// Throws UnsupportedError for more axes than TensorRT has.
nvinfer1::Dims dims_of(const Shape& shape);

void build_engine(const Library& nvinfer, TensorRtLog& log, const SessionConfig& config,
                  const Path& engine);
std::unique_ptr<Session> load_engine(const Library& nvinfer, TensorRtLog& log,
                                     const SessionConfig& config, Effective identity);

}  // namespace infermeter
