#pragma once

#include <tvm/ffi/c_api.h>

#include <initializer_list>
#include <memory>
#include <span>
#include <string>

#include "base/library.hpp"

namespace infermeter {

/// What a TVM function returned. Copies share the object, if it is one.
struct TvmValue {
  TVMFFIAny any{};
  std::shared_ptr<void> owner;

  /// Throws RunError for any other kind of value.
  DLTensor& tensor() const;
};

// Arguments, which own nothing.
TVMFFIAny tvm_int(int64_t value);
TVMFFIAny tvm_text(const char* text);
TVMFFIAny tvm_device(DLDevice device);
TVMFFIAny tvm_tensor(DLTensor& tensor);
/// Empty for a value that is no string.
std::string_view text_of(const TVMFFIAny& value);

/// TVM's runtime, loaded and called through tvm-ffi's C interface, which keeps its binary form from
/// one release to the next. Calls throw RunError with TVM's message.
class TvmApi {
 public:
  /// `named` is as for `load_runtime`. Throws UnsupportedError with the remedy.
  explicit TvmApi(const std::string& named);

  Path library() const { return runtime_.path(); }
  /// The wheel's; empty for a library that came from elsewhere.
  std::string version() const;

  TvmValue global(std::string_view name) const;
  TvmValue method(const TvmValue& module, const char* name) const;
  /// A function that TVM can call back. `self` is handed to `body`, and must outlive its calls.
  TvmValue callback(void* self, TVMFFISafeCallType body) const;
  TvmValue call(const TvmValue& function, std::initializer_list<TVMFFIAny> arguments) const;
  TvmValue call(std::string_view global_name, std::initializer_list<TVMFFIAny> arguments) const {
    return call(global(global_name), arguments);
  }
  /// Allocates nothing. What `result` held is released, and the caller must `release` it at last.
  void call_into(const TvmValue& function, std::span<const TVMFFIAny> arguments,
                 TVMFFIAny& result) const;
  void release(TVMFFIAny& value) const;
  /// A value of its own for an argument.
  TvmValue share(const TVMFFIAny& value) const;

  TvmValue allocate(std::span<const int64_t> shape, DLDataType type, DLDevice device) const;

 private:
  void check(int status) const;
  TvmValue own(const TVMFFIAny& value) const;

  Library ffi_;
  Library runtime_;

// NOLINTBEGIN(bugprone-macro-parentheses): it makes a declaration, not an expression.
#define INFERMETER_FUNCTION(member, name) \
  decltype(name)* member = ffi_.function<decltype(name)>(#name)
  // NOLINTEND(bugprone-macro-parentheses)
  INFERMETER_FUNCTION(get_global_, TVMFFIFunctionGetGlobal);
  INFERMETER_FUNCTION(create_function_, TVMFFIFunctionCreate);
  INFERMETER_FUNCTION(call_, TVMFFIFunctionCall);
  INFERMETER_FUNCTION(take_error_, TVMFFIErrorMoveFromRaised);
  INFERMETER_FUNCTION(add_reference_, TVMFFIObjectIncRef);
  INFERMETER_FUNCTION(drop_reference_, TVMFFIObjectDecRef);
#undef INFERMETER_FUNCTION
};

}  // namespace infermeter
