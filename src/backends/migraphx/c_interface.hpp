// The part of MIGraphX's C interface that the back end calls, so that a build needs no ROCm.
// tools/migraphx_header.cpp holds it against the real header.

#pragma once

#include <cstddef>

namespace infermeter::mgx {

struct Argument;
struct Arguments;
struct CompileOptions;
struct Context;
struct FileOptions;
struct OnnxOptions;
struct ParameterShapes;
struct Parameters;
struct Program;
struct Shape;
struct Shapes;
struct Target;

/// What every function returns.
enum class Status : unsigned { success = 0 };
/// What a number means depends on the release; see MigraphxTypes.
enum class TypeNumber : unsigned {};

}  // namespace infermeter::mgx

/// Calls `X(name, parameters...)` for each function. Its symbol is the name after `migraphx_`.
#define INFERMETER_MIGRAPHX_FUNCTIONS(X)                                                     \
  X(argument_buffer, char**, const mgx::Argument*)                                           \
  X(argument_create, mgx::Argument**, const mgx::Shape*, void*)                              \
  X(argument_destroy, mgx::Argument*)                                                        \
  X(arguments_destroy, mgx::Arguments*)                                                      \
  X(arguments_get, const mgx::Argument**, mgx::Arguments*, size_t)                           \
  X(compile_options_create, mgx::CompileOptions**)                                           \
  X(compile_options_destroy, mgx::CompileOptions*)                                           \
  X(compile_options_set_exhaustive_tune_flag, mgx::CompileOptions*, bool)                    \
  X(compile_options_set_fast_math, mgx::CompileOptions*, bool)                               \
  X(compile_options_set_offload_copy, mgx::CompileOptions*, bool)                            \
  X(context_finish, const mgx::Context*)                                                     \
  X(context_get_queue, void**, mgx::Context*)                                                \
  X(file_options_create, mgx::FileOptions**)                                                 \
  X(file_options_destroy, mgx::FileOptions*)                                                 \
  X(load, mgx::Program**, const char*, mgx::FileOptions*)                                    \
  X(onnx_options_create, mgx::OnnxOptions**)                                                 \
  X(onnx_options_destroy, mgx::OnnxOptions*)                                                 \
  X(onnx_options_set_input_parameter_shape, mgx::OnnxOptions*, const char*, size_t*, size_t) \
  X(parse_onnx, mgx::Program**, const char*, mgx::OnnxOptions*)                              \
  X(program_compile, mgx::Program*, mgx::Target*, mgx::CompileOptions*)                      \
  X(program_create, mgx::Program**)                                                          \
  X(program_destroy, mgx::Program*)                                                          \
  X(program_experimental_get_context, mgx::Context**, const mgx::Program*)                   \
  X(program_get_output_shapes, mgx::Shapes**, mgx::Program*)                                 \
  X(program_get_parameter_shapes, mgx::ParameterShapes**, mgx::Program*)                     \
  X(program_parameter_shapes_destroy, mgx::ParameterShapes*)                                 \
  X(program_parameter_shapes_get, const mgx::Shape**, mgx::ParameterShapes*, const char*)    \
  X(program_parameter_shapes_names, const char**, mgx::ParameterShapes*)                     \
  X(program_parameter_shapes_size, size_t*, mgx::ParameterShapes*)                           \
  X(program_parameters_add, mgx::Parameters*, const char*, const mgx::Argument*)             \
  X(program_parameters_create, mgx::Parameters**)                                            \
  X(program_parameters_destroy, mgx::Parameters*)                                            \
  X(program_run, mgx::Arguments**, mgx::Program*, mgx::Parameters*)                          \
  X(save, mgx::Program*, const char*, mgx::FileOptions*)                                     \
  X(shape_bytes, size_t*, const mgx::Shape*)                                                 \
  X(shape_create_scalar, mgx::Shape**, mgx::TypeNumber)                                      \
  X(shape_destroy, mgx::Shape*)                                                              \
  X(shape_dynamic, bool*, const mgx::Shape*)                                                 \
  X(shape_lengths, const size_t**, size_t*, const mgx::Shape*)                               \
  X(shape_strides, const size_t**, size_t*, const mgx::Shape*)                               \
  X(shape_type, mgx::TypeNumber*, const mgx::Shape*)                                         \
  X(shapes_destroy, mgx::Shapes*)                                                            \
  X(shapes_get, const mgx::Shape**, mgx::Shapes*, size_t)                                    \
  X(shapes_size, size_t*, mgx::Shapes*)                                                      \
  X(target_create, mgx::Target**, const char*)                                               \
  X(target_destroy, mgx::Target*)
