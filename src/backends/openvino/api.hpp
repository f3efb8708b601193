#pragma once

#include <openvino/c/openvino.h>

#include <array>
#include <memory>
#include <span>

#include "base/library.hpp"
#include "runtime/backend.hpp"

namespace infermeter {

/// OpenVINO's C functions, looked up in a library at run time. Unlike the C++ API, they keep their
/// binary form from one release to the next.
struct OpenVinoApi {
  Library library;

// NOLINTBEGIN(bugprone-macro-parentheses): it makes a declaration, not an expression.
#define INFERMETER_FUNCTION(name) \
  decltype(ov_##name)* name = library.function<decltype(ov_##name)>("ov_" #name)
  // NOLINTEND(bugprone-macro-parentheses)
  INFERMETER_FUNCTION(compiled_model_create_infer_request);
  INFERMETER_FUNCTION(compiled_model_export_model);
  INFERMETER_FUNCTION(compiled_model_free);
  INFERMETER_FUNCTION(compiled_model_get_property);
  INFERMETER_FUNCTION(compiled_model_input_by_index);
  INFERMETER_FUNCTION(compiled_model_input_by_name);
  INFERMETER_FUNCTION(compiled_model_inputs_size);
  INFERMETER_FUNCTION(compiled_model_output_by_index);
  INFERMETER_FUNCTION(compiled_model_output_by_name);
  INFERMETER_FUNCTION(compiled_model_outputs_size);
  INFERMETER_FUNCTION(core_add_extension);
  INFERMETER_FUNCTION(core_compile_model);
  INFERMETER_FUNCTION(core_create);
  INFERMETER_FUNCTION(core_free);
  INFERMETER_FUNCTION(core_get_property);
  INFERMETER_FUNCTION(core_import_model);
  INFERMETER_FUNCTION(core_read_model);
  INFERMETER_FUNCTION(core_set_property);
  INFERMETER_FUNCTION(free);
  INFERMETER_FUNCTION(get_last_err_msg);
  INFERMETER_FUNCTION(get_openvino_version);
  INFERMETER_FUNCTION(infer_request_free);
  INFERMETER_FUNCTION(infer_request_get_profiling_info);
  INFERMETER_FUNCTION(infer_request_get_tensor_by_const_port);
  INFERMETER_FUNCTION(infer_request_infer);
  INFERMETER_FUNCTION(infer_request_start_async);
  INFERMETER_FUNCTION(infer_request_wait);
  INFERMETER_FUNCTION(model_free);
  INFERMETER_FUNCTION(model_input_by_name);
  INFERMETER_FUNCTION(model_reshape);
  INFERMETER_FUNCTION(output_const_port_free);
  INFERMETER_FUNCTION(output_port_free);
  INFERMETER_FUNCTION(partial_shape_free);
  INFERMETER_FUNCTION(port_get_any_name);
  INFERMETER_FUNCTION(port_get_element_type);
  INFERMETER_FUNCTION(port_get_partial_shape);
  INFERMETER_FUNCTION(profiling_info_list_free);
  INFERMETER_FUNCTION(shape_free);
  INFERMETER_FUNCTION(tensor_create);
  INFERMETER_FUNCTION(tensor_data);
  INFERMETER_FUNCTION(tensor_free);
  INFERMETER_FUNCTION(tensor_get_byte_size);
  INFERMETER_FUNCTION(tensor_get_element_type);
  INFERMETER_FUNCTION(tensor_get_shape);
  INFERMETER_FUNCTION(tensor_set_shape);
  INFERMETER_FUNCTION(version_free);
#undef INFERMETER_FUNCTION

  /// Throws UnsupportedError or RunError with OpenVINO's message, unless the call succeeded.
  void check(ov_status_e status) const;
  /// Copies and frees a string that OpenVINO allocated.
  std::string take(const char* text) const;

  template <class Object>
  using Handle = std::unique_ptr<Object, void (*)(Object*)>;

  /// Calls a function whose last argument receives a new object, and owns that object.
  template <class Object, class Create, class... Arguments>
  Handle<Object> make(void (*release)(Object*), Create create, Arguments... arguments) const {
    Object* object = nullptr;
    check(create(arguments..., &object));
    return {object, release};
  }
};

inline constexpr auto openvino_types = std::to_array<std::pair<ov_element_type_e, ElementType>>({
    {BOOLEAN, ElementType::boolean},
    {BF16, ElementType::bfloat16},
    {F16, ElementType::float16},
    {F32, ElementType::float32},
    {F64, ElementType::float64},
    {I8, ElementType::int8},
    {I16, ElementType::int16},
    {I32, ElementType::int32},
    {I64, ElementType::int64},
    {U8, ElementType::uint8},
    {U16, ElementType::uint16},
    {U32, ElementType::uint32},
    {U64, ElementType::uint64},
});

/// Types that are not in the table are undefined.
ElementType type_of(const OpenVinoApi& api, const ov_tensor_t* tensor);
Shape shape_of(const OpenVinoApi& api, const ov_tensor_t* tensor);
std::span<char> bytes_of(const OpenVinoApi& api, const ov_tensor_t* tensor);

/// A port that has no name goes by `fallback_name`.
Port describe_port(const OpenVinoApi& api, const ov_output_const_port_t* port,
                   const std::string& fallback_name);

}  // namespace infermeter
