#pragma once

#include <array>
#include <span>

#include "backends/openvino/api.hpp"
#include "runtime/backend.hpp"

namespace infermeter {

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
