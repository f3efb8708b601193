#include "sources/op/op_call.hpp"

#include <fmt/format.h>

#include <set>

#include "base/error.hpp"
#include "base/lists.hpp"
#include "base/text.hpp"

namespace infermeter {
namespace {

constexpr int64_t most_opset = 1000;

std::optional<ElementType> numeric_type(std::string_view text) {
  const auto type = parse_element_type(text);
  return type && is_numeric(*type) ? type : std::nullopt;
}

bool starts_with_shape(std::string_view field) {
  return field.find_first_of("0123456789?-") == 0 || split(field, "@=").front() == "scalar";
}

// SHAPE[@TYPE][@const]
Operand parse_typed_shape(const std::string& text, ElementType type) {
  const std::vector<std::string> parts = split(text, "@");
  const auto shape = parse_shape(parts.front());
  if (!shape || !is_known(*shape)) {
    throw InputError(quote(parts.front()) + " is not a fixed shape, such as 2x64 or scalar");
  }
  check_shape_limits(*shape, "an operand");
  Operand operand{.type = type, .shape = *shape};
  for (const std::string& part : std::span(parts).subspan(1)) {
    if (part == "const") {
      operand.kind = Operand::Kind::seeded;
    } else if (const auto named = numeric_type(part)) {
      operand.type = *named;
    } else {
      throw InputError(quote(part) + " is neither const nor a type, such as int64 or float16");
    }
  }
  return operand;
}

std::optional<Operand> parse_operand(const std::string& field, ElementType type) {
  if (field == "none") return Operand{.kind = Operand::Kind::omitted};
  const size_t equals = field.find('=');
  const std::string head = field.substr(0, equals);
  const auto list_type = numeric_type(head);
  if (!starts_with_shape(field) && (!list_type || equals == std::string::npos)) return std::nullopt;
  if (equals == std::string::npos) return parse_typed_shape(field, type);

  const std::vector<std::string> values = split(field.substr(equals + 1), ",");
  Operand operand = list_type ? Operand{.type = *list_type, .shape = {std::ssize(values)}}
                              : parse_typed_shape(head, type);
  operand.kind = Operand::Kind::given;
  operand.values = values;
  return operand;
}

int64_t count_setting(const std::string& key, const std::string& value, int64_t most) {
  const auto count = parse_int(value);
  if (!count || *count < 1 || *count > most) {
    throw InputError(
        fmt::format("{} takes a number from 1 to {}, not {}", key, most, quote(value)));
  }
  return *count;
}

void apply_setting(const std::string& key, const std::string& value, OperatorCall& call) {
  if (key == "type") {
    const auto type = numeric_type(value);
    if (!type) throw InputError(quote(value) + " is not a type, such as float16 or int32");
    call.type = *type;
  } else if (key == "weights" && (value == "const" || value == "input")) {
    call.constant_weights = value == "const";
  } else if (key == "opset") {
    call.opset = count_setting(key, value, most_opset);
  } else if (key == "outputs") {
    call.output_count = count_setting(key, value, most_outputs);
  } else {
    call.attributes[key] = value;
  }
}

// In 64 bits a double would round.
int64_t whole_value(ElementType type, const std::string& text) {
  const auto value = text == "true" ? 1 : (text == "false" ? 0 : parse_int(text));
  const bool is_signed = traits(type).kind == ElementKind::signed_integer;
  const int bits = type == ElementType::boolean ? 1 : traits(type).bits - (is_signed ? 1 : 0);
  const int64_t most = bits >= 63 ? INT64_MAX : (int64_t{1} << bits) - 1;
  if (!value || *value > most || *value < (is_signed ? -most - 1 : 0)) {
    throw InputError(fmt::format("{} is not a value of type {}", quote(text), name_of(type)));
  }
  return *value;
}

}  // namespace

OperatorCall parse_operator_call(std::string_view spec) {
  const std::vector<std::string> words = split(spec, ":");
  const auto fields = std::span(words).subspan(1);
  OperatorCall call;
  const size_t dot = words.front().rfind('.');
  call.op = words.front().substr(dot + 1);
  if (dot != std::string::npos) call.domain = words.front().substr(0, dot);
  if (call.domain == "ai.onnx") call.domain.clear();
  if (call.op.empty()) throw InputError("it names no operator");

  // The settings come first, since `type` applies wherever it stands.
  std::set<std::string> keys;
  for (const std::string& field : fields) {
    if (field.starts_with("out=") || parse_operand(field, call.type)) continue;
    const size_t equals = field.find('=');
    if (equals == std::string::npos || equals == 0) {
      throw InputError(quote(field) + " is neither a shape nor KEY=VALUE");
    }
    const std::string key = field.substr(0, equals);
    if (!keys.insert(key).second) throw InputError(quote(key) + " is given twice");
    apply_setting(key, field.substr(equals + 1), call);
  }
  for (const std::string& field : fields) {
    if (field.starts_with("out=")) {
      call.declared_outputs.push_back(parse_typed_shape(field.substr(4), call.type));
    } else if (auto operand = parse_operand(field, call.type)) {
      call.operands.push_back(std::move(*operand));
    }
  }
  return call;
}

Tensor given_tensor(const Operand& operand) {
  const int64_t count = std::ssize(operand.values);
  if (count != 1 && count != element_count(operand.shape)) {
    throw InputError(
        fmt::format("{} values do not fill a shape of {}", count, format_shape(operand.shape)));
  }
  if (!is_floating(operand.type)) {
    auto values = map_list(operand.values, std::bind_front(whole_value, operand.type));
    values.resize(element_count(operand.shape), values.front());
    return make_int_tensor(operand.type, operand.shape, values);
  }
  const auto values = map_list(operand.values, [](const std::string& text) {
    const auto value = parse_double(text);
    if (!value) throw InputError(quote(text) + " is not a number");
    return *value;
  });
  return make_tensor(operand.type, operand.shape, [&](int64_t i) { return values[i % count]; });
}

}  // namespace infermeter
