#pragma once

#include <memory>
#include <sstream>

#include "backends/migraphx/types.hpp"
#include "base/library.hpp"
#include "base/scratch.hpp"

namespace infermeter {

/// Collects what is written to `std::cerr` while it lives: MIGraphX gives its reasons only there.
class MigraphxMessages {
 public:
  MigraphxMessages();
  MigraphxMessages(const MigraphxMessages&) = delete;
  MigraphxMessages& operator=(const MigraphxMessages&) = delete;
  ~MigraphxMessages();

  /// Throws UnsupportedError or RunError with the reason.
  [[noreturn]] void fail(mgx::Status status) const;

 private:
  std::stringbuf text_;
  std::streambuf* earlier_;
};

template <class Object>
using MigraphxHandle = std::unique_ptr<Object, mgx::Status (*)(Object*)>;

/// MIGraphX's C functions, looked up in a library at run time.
struct MigraphxApi {
  Library library;
  std::string version{};
  MigraphxTypes types{};

// NOLINTBEGIN(bugprone-macro-parentheses): it makes a declaration, not an expression.
#define INFERMETER_FUNCTION(name, ...)                                           \
  mgx::Status (*name)(__VA_ARGS__) = library.function<mgx::Status(__VA_ARGS__)>( \
      "migraphx"                                                                 \
      "_" #name);
  // NOLINTEND(bugprone-macro-parentheses)
  INFERMETER_MIGRAPHX_FUNCTIONS(INFERMETER_FUNCTION)
#undef INFERMETER_FUNCTION

  /// Throws UnsupportedError or RunError with MIGraphX's message, unless the call succeeds.
  template <class Function, class... Arguments>
  static void call(Function function, Arguments... arguments) {
    MigraphxMessages messages;
    const mgx::Status status = function(arguments...);
    if (status != mgx::Status::success) messages.fail(status);
  }

  /// Calls a function whose first argument receives the result.
  template <class Result, class... Parameters, class... Arguments>
  static Result get(mgx::Status (*function)(Result*, Parameters...), Arguments... arguments) {
    Result result{};
    call(function, &result, arguments...);
    return result;
  }

  /// The same for a result that is a new object, which it owns.
  template <class Object, class Create, class... Arguments>
  static MigraphxHandle<Object> make(mgx::Status (*release)(Object*), Create create,
                                     Arguments... arguments) {
    return {get(create, arguments...), release};
  }

  /// The bytes of a program's `.mxr` file, which lies in `scratch`.
  Blob serialize(mgx::Program* program, Scratch& scratch) const;
};

/// Loads the library that the user named, a file or a folder; with none named, ROCm's or the
/// system's. Throws UnsupportedError with the remedy when it is missing or of an unknown release.
MigraphxApi load_migraphx(const std::string& named);

}  // namespace infermeter
