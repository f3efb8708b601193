#include "backends/openvino/api.hpp"

#include <algorithm>
#include <regex>

#include "base/text.hpp"
#include "runtime/checks.hpp"

namespace infermeter {
namespace {

ElementType from_number(ov_element_type_e number) {
  const auto* known =
      std::ranges::find(openvino_types, number, [](const auto& type) { return type.first; });
  return known == openvino_types.end() ? ElementType::undefined : known->second;
}

}  // namespace

void OpenVinoApi::check(ov_status_e status) const {
  if (status == OK) return;
  // Places in OpenVINO's source, and its conditions, tell a user nothing.
  static const std::regex internals(
      R"(Exception from \S{1,200}:\d+:|Check '[^\n]{0,300}?' failed at \S{1,200}:\d+:|)"
      R"(FrontEnd API failed with \w+:|Failed operations detailed log:)");
  const std::string whole = take(get_last_err_msg());
  std::string message = one_line(std::regex_replace(whole, internals, ""));
  if (message.empty()) message = one_line(whole);
  if (const size_t summary = message.rfind("Summary: -- "); summary != std::string::npos) {
    const std::string_view lead = "Summary: -- ";
    message = message.substr(summary + lead.size()) + ". " + message.substr(0, summary - 1);
  }
  if (message.empty()) message = "OpenVINO failed with status " + std::to_string(status);
  throw_failure(message,
                {"not support", "unsupported", "no conversion rule", "wasn't fully converted",
                 "doesn't support", "could not create a primitive descriptor"});
}

std::string OpenVinoApi::take(const char* text) const {
  if (text == nullptr) return "";
  std::string copy = text;
  free(text);
  return copy;
}

ElementType type_of(const OpenVinoApi& api, const ov_tensor_t* tensor) {
  ov_element_type_e number{};
  api.check(api.tensor_get_element_type(tensor, &number));
  return from_number(number);
}

Shape shape_of(const OpenVinoApi& api, const ov_tensor_t* tensor) {
  ov_shape_t shape{};
  const ov_status_e status = api.tensor_get_shape(tensor, &shape);
  // In 2026.5 the C API's shape cannot have rank 0, and asking for one fails this way.
  if (status == INVALID_C_PARAM) return {};
  api.check(status);
  Shape sizes(shape.dims, shape.dims + shape.rank);
  api.shape_free(&shape);
  return sizes;
}

std::span<char> bytes_of(const OpenVinoApi& api, const ov_tensor_t* tensor) {
  size_t size = 0;
  void* data = nullptr;
  api.check(api.tensor_get_byte_size(tensor, &size));
  if (size > 0) api.check(api.tensor_data(tensor, &data));
  return {static_cast<char*>(data), size};
}

Port describe_port(const OpenVinoApi& api, const ov_output_const_port_t* port,
                   const std::string& fallback_name) {
  char* name = nullptr;
  ov_element_type_e number{};
  api.check(api.port_get_element_type(port, &number));
  Port described{api.port_get_any_name(port, &name) == OK ? api.take(name) : fallback_name,
                 from_number(number),
                 {}};
  ov_partial_shape_t shape{};
  api.check(api.port_get_partial_shape(port, &shape));
  const size_t rank = shape.rank.min == shape.rank.max ? std::max<int64_t>(shape.rank.max, 0) : 0;
  for (const ov_dimension_t& size : std::span(shape.dims, rank)) {
    described.shape.push_back(size.min == size.max ? size.max : -1);
  }
  api.partial_shape_free(&shape);
  return described;
}

}  // namespace infermeter
