#pragma once

#include "base/library.hpp"
#include "runtime/backend.hpp"

namespace infermeter {

/// What the program asks of the code that was compiled against one major version of TensorRT. The
/// GPU of `config` must be there.
class TensorRtModule {
 public:
  virtual ~TensorRtModule() = default;

  /// That of its headers. A library of an earlier minor version lacks what they promise.
  virtual int minor_version() const = 0;
  virtual void build(const Library& nvinfer, const SessionConfig& config, const Path& engine) = 0;
  /// `identity` holds what the back end knows of the settings.
  virtual std::unique_ptr<Session> load(const Library& nvinfer, const SessionConfig& config,
                                        Effective identity) = 0;
};

}  // namespace infermeter

/// A module's one export. Its number goes up when the class above, or a type in it, changes.
extern "C" [[gnu::visibility("default")]] infermeter::TensorRtModule*
infermeter_tensorrt_module_1();
