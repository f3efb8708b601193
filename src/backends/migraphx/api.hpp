#pragma once

#include <migraphx/migraphx.h>

#include <memory>
#include <sstream>

#include "base/library.hpp"

namespace infermeter {

/// Collects what is written to `std::cerr` while it lives: MIGraphX gives its reasons only there.
class MigraphxMessages {
 public:
  MigraphxMessages();
  MigraphxMessages(const MigraphxMessages&) = delete;
  MigraphxMessages& operator=(const MigraphxMessages&) = delete;
  ~MigraphxMessages();

  /// Throws UnsupportedError or RunError with the reason.
  [[noreturn]] void fail(migraphx_status status) const;

 private:
  std::stringbuf text_;
  std::streambuf* earlier_;
};

/// MIGraphX's C functions, looked up in a library at run time.
struct MigraphxApi {
  Library library;

// NOLINTBEGIN(bugprone-macro-parentheses): it makes a declaration, not an expression.
#define INFERMETER_FUNCTION(name) \
  decltype(migraphx_##name)* name = library.function<decltype(migraphx_##name)>("migraphx_" #name)
  // NOLINTEND(bugprone-macro-parentheses)
  INFERMETER_FUNCTION(argument_buffer);
  INFERMETER_FUNCTION(argument_create);
  INFERMETER_FUNCTION(argument_destroy);
  INFERMETER_FUNCTION(arguments_destroy);
  INFERMETER_FUNCTION(arguments_get);
  INFERMETER_FUNCTION(compile_options_create);
  INFERMETER_FUNCTION(compile_options_destroy);
  INFERMETER_FUNCTION(compile_options_set_exhaustive_tune_flag);
  INFERMETER_FUNCTION(compile_options_set_fast_math);
  INFERMETER_FUNCTION(compile_options_set_offload_copy);
  INFERMETER_FUNCTION(context_finish);
  INFERMETER_FUNCTION(context_get_queue);
  INFERMETER_FUNCTION(file_options_create);
  INFERMETER_FUNCTION(file_options_destroy);
  INFERMETER_FUNCTION(load);
  INFERMETER_FUNCTION(onnx_options_create);
  INFERMETER_FUNCTION(onnx_options_destroy);
  INFERMETER_FUNCTION(onnx_options_set_input_parameter_shape);
  INFERMETER_FUNCTION(parse_onnx);
  INFERMETER_FUNCTION(program_compile);
  INFERMETER_FUNCTION(program_create);
  INFERMETER_FUNCTION(program_destroy);
  INFERMETER_FUNCTION(program_experimental_get_context);
  INFERMETER_FUNCTION(program_get_output_shapes);
  INFERMETER_FUNCTION(program_get_parameter_shapes);
  INFERMETER_FUNCTION(program_parameter_shapes_destroy);
  INFERMETER_FUNCTION(program_parameter_shapes_get);
  INFERMETER_FUNCTION(program_parameter_shapes_names);
  INFERMETER_FUNCTION(program_parameter_shapes_size);
  INFERMETER_FUNCTION(program_parameters_add);
  INFERMETER_FUNCTION(program_parameters_create);
  INFERMETER_FUNCTION(program_parameters_destroy);
  INFERMETER_FUNCTION(program_run);
  INFERMETER_FUNCTION(save);
  INFERMETER_FUNCTION(shape_bytes);
  INFERMETER_FUNCTION(shape_create_scalar);
  INFERMETER_FUNCTION(shape_destroy);
  INFERMETER_FUNCTION(shape_dynamic);
  INFERMETER_FUNCTION(shape_lengths);
  INFERMETER_FUNCTION(shape_strides);
  INFERMETER_FUNCTION(shape_type);
  INFERMETER_FUNCTION(shapes_destroy);
  INFERMETER_FUNCTION(shapes_get);
  INFERMETER_FUNCTION(shapes_size);
  INFERMETER_FUNCTION(target_create);
  INFERMETER_FUNCTION(target_destroy);
#undef INFERMETER_FUNCTION

  /// Throws UnsupportedError or RunError with MIGraphX's message, unless the call succeeds.
  template <class Function, class... Arguments>
  static void call(Function function, Arguments... arguments) {
    MigraphxMessages messages;
    const migraphx_status status = function(arguments...);
    if (status != migraphx_status_success) messages.fail(status);
  }

  /// Calls a function whose first argument receives the result.
  template <class Result, class... Parameters, class... Arguments>
  static Result get(migraphx_status (*function)(Result*, Parameters...), Arguments... arguments) {
    Result result{};
    call(function, &result, arguments...);
    return result;
  }

  template <class Object>
  using Handle = std::unique_ptr<Object, migraphx_status (*)(Object*)>;

  /// The same for a result that is a new object, which it owns.
  template <class Object, class Create, class... Arguments>
  static Handle<Object> make(migraphx_status (*release)(Object*), Create create,
                             Arguments... arguments) {
    return {get(create, arguments...), release};
  }
};

/// Loads the library that the user named, a file or a folder; with none named, ROCm's or the
/// system's. Throws UnsupportedError with the remedy.
MigraphxApi load_migraphx(const std::string& named);

}  // namespace infermeter
