// Reads the protobuf messages of Paddle's framework.proto, by their field numbers.

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "base/error.hpp"
#include "sources/paddle/program.hpp"

namespace infermeter::paddle {
namespace {

enum Wire : uint64_t { varint = 0, fixed64 = 1, delimited = 2, fixed32 = 5 };

struct Field {
  uint64_t number = 0;
  uint64_t wire = varint;
  uint64_t value = 0;
  std::string_view bytes{};
};

struct Damaged {
  bool ran_out;
};

std::string_view take(std::string_view& rest, uint64_t size) {
  if (size > rest.size()) throw Damaged{true};
  const std::string_view taken = rest.substr(0, size);
  rest.remove_prefix(size);
  return taken;
}

uint64_t take_number(std::string_view& rest, uint64_t wire) {
  uint64_t value = 0;
  if (wire == fixed32 || wire == fixed64) {
    const std::string_view bytes = take(rest, wire == fixed32 ? 4 : 8);
    for (size_t at = bytes.size(); at-- > 0;) value = value << 8U | static_cast<uint8_t>(bytes[at]);
    return value;
  }
  for (unsigned shift = 0; wire == varint && shift < 64; shift += 7) {
    const auto byte = static_cast<uint8_t>(take(rest, 1)[0]);
    value |= uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) return value;
  }
  throw Damaged{false};
}

std::vector<Field> fields_of(std::string_view message) {
  std::vector<Field> fields;
  while (!message.empty()) {
    const uint64_t tag = take_number(message, varint);
    Field& field = fields.emplace_back(tag >> 3U, tag & 7U);
    if (field.number == 0) throw Damaged{false};
    field.value = take_number(message, field.wire == delimited ? varint : field.wire);
    if (field.wire == delimited) field.bytes = take(message, field.value);
  }
  return fields;
}

// An empty one when the message lacks it.
Field field_of(std::string_view message, uint64_t number) {
  const std::vector<Field> fields = fields_of(message);
  const auto found = std::ranges::find(fields, number, &Field::number);
  return found == fields.end() ? Field{} : *found;
}

// The numbers of a field, which may be packed.
void append_numbers(const Field& field, Wire wire, std::vector<double>& numbers) {
  const auto append = [&](uint64_t bits) {
    if (wire == varint) numbers.push_back(static_cast<double>(static_cast<int64_t>(bits)));
    if (wire == fixed32) numbers.push_back(std::bit_cast<float>(static_cast<uint32_t>(bits)));
    if (wire == fixed64) numbers.push_back(std::bit_cast<double>(bits));
  };
  if (field.wire != delimited) append(field.value);
  for (std::string_view rest = field.bytes; !rest.empty();) append(take_number(rest, wire));
}

const std::map<uint64_t, ElementType> element_types = {
    {0, ElementType::boolean},  {1, ElementType::int16},   {2, ElementType::int32},
    {3, ElementType::int64},    {4, ElementType::float16}, {5, ElementType::float32},
    {6, ElementType::float64},  {20, ElementType::uint8},  {21, ElementType::int8},
    {22, ElementType::bfloat16}};

void read_variable(std::string_view message, Program& program) {
  constexpr uint64_t dense_tensor = 7;
  Variable& variable = program.variables[std::string(field_of(message, 1).bytes)];
  const std::string_view type = field_of(message, 2).bytes;
  if (field_of(type, 1).value != dense_tensor) return;
  variable.is_weight = field_of(message, 3).value != 0;
  std::vector<double> sizes;
  for (const Field& field : fields_of(field_of(field_of(type, 3).bytes, 1).bytes)) {
    if (field.number == 1 && element_types.contains(field.value))
      variable.recorded.type = element_types.at(field.value);
    if (field.number == 2) append_numbers(field, varint, sizes);
  }
  Shape& shape = variable.recorded.shape.emplace();
  for (const double size : sizes)
    shape.push_back(static_cast<int64_t>(std::clamp(size, -1.0, 0x1p53)));
}

Slot read_slot(std::string_view message) {
  Slot slot;
  for (const Field& field : fields_of(message)) {
    if (field.number == 1) slot.name = field.bytes;
    if (field.number == 2) slot.variables.emplace_back(field.bytes);
  }
  return slot;
}

// The fields of an attribute that hold numbers, and those of a Scalar message inside it.
const std::map<uint64_t, Wire> number_fields = {
    {3, varint},  {4, fixed32}, {6, varint},  {7, fixed32},  {10, varint},
    {11, varint}, {13, varint}, {15, varint}, {16, fixed64}, {19, fixed64}};
const std::map<uint64_t, Wire> scalar_fields = {{2, varint}, {3, varint}, {4, fixed64}};

void read_attribute(std::string_view message, Operation& operation) {
  Slot slot;
  Setting setting;
  for (const Field& field : fields_of(message)) {
    if (field.number == 1) slot.name = field.bytes;
    if (field.number == 5) setting.text = field.bytes;
    if (number_fields.contains(field.number))
      append_numbers(field, number_fields.at(field.number), setting.numbers);
    if (field.number == 17 || field.number == 18) slot.variables.emplace_back(field.bytes);
    if (field.number != 20 && field.number != 21) continue;
    for (const Field& part : fields_of(field.bytes)) {
      if (scalar_fields.contains(part.number))
        append_numbers(part, scalar_fields.at(part.number), setting.numbers);
    }
  }
  // An attribute whose value is in variables is one more operand.
  if (slot.variables.empty()) {
    operation.settings[slot.name] = std::move(setting);
  } else {
    operation.inputs.push_back(std::move(slot));
  }
}

Operation read_operation(std::string_view message) {
  Operation operation;
  for (const Field& field : fields_of(message)) {
    if (field.number == 1) operation.inputs.push_back(read_slot(field.bytes));
    if (field.number == 2) operation.outputs.push_back(read_slot(field.bytes));
    if (field.number == 3) operation.type = field.bytes;
    if (field.number == 4) read_attribute(field.bytes, operation);
  }
  if (operation.type.empty()) throw Damaged{false};
  return operation;
}

// Takes the `feed` or the `fetch` operations out, and gives their variables in column order.
std::vector<std::string> take_ports(Program& program, std::string_view type) {
  std::multimap<int64_t, std::string> ports;
  for (Operation& operation : program.operations) {
    if (operation.type != type) continue;
    const auto& slots = type == "feed" ? operation.outputs : operation.inputs;
    const std::vector<double>& column = operation.settings["col"].numbers;
    if (slots.empty() || slots[0].variables.empty()) throw Damaged{false};
    const bool placed = !column.empty() && column[0] >= 0 && column[0] < INT32_MAX;
    ports.emplace(placed ? static_cast<int64_t>(column[0]) : 0, slots[0].variables[0]);
  }
  std::erase_if(program.operations, [&](const Operation& each) { return each.type == type; });
  std::vector<std::string> names;
  names.reserve(ports.size());
  for (const auto& port : ports) names.push_back(port.second);
  return names;
}

}  // namespace

Program parse_pdmodel(std::string_view bytes) {
  // A program starts with field 1, its blocks.
  if (!bytes.starts_with('\x0a'))
    throw InputError(
        "it is not a Paddle program; pass the .pdmodel or .json file that paddle.jit.save wrote");
  bool is_whole = false;
  try {
    const std::string_view block = field_of(bytes, 1).bytes;
    is_whole = true;
    Program program;
    for (const Field& field : fields_of(block)) {
      if (field.number == 3) read_variable(field.bytes, program);
      if (field.number == 4) program.operations.push_back(read_operation(field.bytes));
    }
    program.inputs = take_ports(program, "feed");
    for (const std::string& name : take_ports(program, "fetch"))
      program.outputs.emplace_back(name, name);
    return program;
  } catch (const Damaged& damage) {
    if (is_whole || !damage.ran_out) throw InputError("it is damaged; export or copy it again");
    throw InputError(
        fmt::format("it is cut off after {} bytes; download or copy it again", bytes.size()));
  }
}

}  // namespace infermeter::paddle
