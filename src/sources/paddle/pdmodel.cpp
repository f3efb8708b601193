// Reads the protobuf messages of Paddle's framework.proto, by their field numbers.

#include <fmt/format.h>
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/unknown_field_set.h>

#include <algorithm>
#include <bit>

#include "base/error.hpp"
#include "base/lists.hpp"
#include "sources/paddle/program.hpp"

namespace infermeter::paddle {
namespace {

using Field = google::protobuf::UnknownField;
using google::protobuf::io::CodedInputStream;

constexpr Field::Type varint = Field::TYPE_VARINT;
constexpr Field::Type fixed32 = Field::TYPE_FIXED32;
constexpr Field::Type fixed64 = Field::TYPE_FIXED64;

struct Damaged {
  bool ran_out = false;
};

CodedInputStream stream_of(std::string_view bytes) {
  if (bytes.size() > INT32_MAX) throw Damaged{};
  return CodedInputStream(reinterpret_cast<const uint8_t*>(bytes.data()),
                          static_cast<int>(bytes.size()));
}

double to_number(uint64_t bits, Field::Type type) {
  if (type == fixed32) return std::bit_cast<float>(static_cast<uint32_t>(bits));
  return type == fixed64 ? std::bit_cast<double>(bits)
                         : static_cast<double>(static_cast<int64_t>(bits));
}

class Message {
 public:
  explicit Message(std::string_view bytes) {
    CodedInputStream in = stream_of(bytes);
    if (!fields_.ParseFromCodedStream(&in))
      throw Damaged{in.CurrentPosition() == std::ssize(bytes)};
  }

  // The strings or messages in a field.
  std::vector<std::string_view> all(int number) const {
    std::vector<std::string_view> values;
    for (int i = 0; i < fields_.field_count(); ++i) {
      const Field& field = fields_.field(i);
      if (field.number() == number && field.type() == Field::TYPE_LENGTH_DELIMITED)
        values.push_back(field.length_delimited());
    }
    return values;
  }
  std::string_view first(int number) const {
    const auto values = all(number);
    return values.empty() ? "" : values.front();
  }

  // The numbers in a field, which may be packed.
  std::vector<double> numbers(int number, Field::Type type = varint) const {
    std::vector<double> values;
    for (int i = 0; i < fields_.field_count(); ++i) {
      const Field& field = fields_.field(i);
      if (field.number() != number || field.type() != type) continue;
      const uint64_t bits =
          type == varint ? field.varint() : (type == fixed32 ? field.fixed32() : field.fixed64());
      values.push_back(to_number(bits, type));
    }
    for (const std::string_view packed : all(number)) {
      for (CodedInputStream in = stream_of(packed); in.CurrentPosition() < std::ssize(packed);) {
        uint64_t bits = 0;
        if (type == varint ? !in.ReadVarint64(&bits) : !in.ReadRaw(&bits, type == fixed32 ? 4 : 8))
          throw Damaged{};
        values.push_back(to_number(bits, type));
      }
    }
    return values;
  }
  double number(int number) const {
    const auto values = numbers(number);
    return values.empty() ? 0 : values.front();
  }

 private:
  google::protobuf::UnknownFieldSet fields_;
};

const std::map<double, ElementType> element_types = {
    {0, ElementType::boolean},  {1, ElementType::int16},   {2, ElementType::int32},
    {3, ElementType::int64},    {4, ElementType::float16}, {5, ElementType::float32},
    {6, ElementType::float64},  {20, ElementType::uint8},  {21, ElementType::int8},
    {22, ElementType::bfloat16}};

void read_variable(const Message& message, Program& program) {
  constexpr double dense_tensor = 7;
  Variable& variable = program.variables[std::string(message.first(1))];
  const Message type(message.first(2));
  if (type.number(1) != dense_tensor) return;
  variable.is_weight = message.number(3) != 0;
  const Message tensor(Message(type.first(3)).first(1));
  for (const double code : tensor.numbers(1))
    variable.recorded.type = entry_or(element_types, code, variable.recorded.type);
  variable.recorded.shape = map_list(tensor.numbers(2), to_size);
}

Slot read_slot(const Message& message, std::initializer_list<int> variable_fields) {
  Slot slot{std::string(message.first(1))};
  for (const int field : variable_fields) {
    for (const std::string_view name : message.all(field)) slot.variables.emplace_back(name);
  }
  return slot;
}

// The fields of an attribute that hold numbers, and those of a Scalar message inside it.
using NumberFields = std::map<int, Field::Type>;
const NumberFields number_fields = {{3, varint},   {4, fixed32}, {6, varint},  {7, fixed32},
                                    {10, varint},  {11, varint}, {13, varint}, {15, varint},
                                    {16, fixed64}, {19, fixed64}};
const NumberFields scalar_fields = {{2, varint}, {3, varint}, {4, fixed64}};

void read_attribute(const Message& message, Operation& operation) {
  Slot slot = read_slot(message, {17, 18});
  Setting setting{.text = std::string(message.first(5))};
  const auto add_numbers = [&](const Message& from, const NumberFields& fields) {
    for (const auto& [field, type] : fields)
      std::ranges::copy(from.numbers(field, type), std::back_inserter(setting.numbers));
  };
  add_numbers(message, number_fields);
  for (const int field : {20, 21}) {
    for (const std::string_view scalar : message.all(field))
      add_numbers(Message(scalar), scalar_fields);
  }
  // An attribute whose value is in variables is one more operand.
  if (slot.variables.empty()) {
    operation.settings[slot.name] = std::move(setting);
  } else {
    operation.inputs.push_back(std::move(slot));
  }
}

Operation read_operation(const Message& message) {
  Operation operation{std::string(message.first(3))};
  if (operation.type.empty()) throw Damaged{};
  for (const auto slot : message.all(1)) operation.inputs.push_back(read_slot(Message(slot), {2}));
  for (const auto slot : message.all(2)) operation.outputs.push_back(read_slot(Message(slot), {2}));
  for (const auto attribute : message.all(4)) read_attribute(Message(attribute), operation);
  return operation;
}

// Takes the `feed` or the `fetch` operations out, and gives their variables in column order.
std::vector<std::string> take_ports(Program& program, std::string_view type) {
  std::multimap<int64_t, std::string> ports;
  for (Operation& operation : program.operations) {
    if (operation.type != type) continue;
    const auto& slots = type == "feed" ? operation.outputs : operation.inputs;
    const std::vector<double>& column = operation.settings["col"].numbers;
    if (slots.empty() || slots[0].variables.empty()) throw Damaged{};
    const bool placed = !column.empty() && column[0] >= 0 && column[0] < INT32_MAX;
    ports.emplace(placed ? static_cast<int64_t>(column[0]) : 0, slots[0].variables[0]);
  }
  std::erase_if(program.operations, [&](const Operation& each) { return each.type == type; });
  return map_list(ports, [](const auto& port) { return port.second; });
}

}  // namespace

Program parse_pdmodel(std::string_view bytes) {
  // A program starts with field 1, its blocks.
  if (!bytes.starts_with('\x0a'))
    throw InputError(
        "it is not a Paddle program; pass the .pdmodel or .json file that paddle.jit.save wrote");
  bool is_whole = false;
  try {
    const Message file(bytes);
    is_whole = true;
    const Message block(file.first(1));
    Program program;
    for (const auto variable : block.all(3)) read_variable(Message(variable), program);
    for (const auto operation : block.all(4))
      program.operations.push_back(read_operation(Message(operation)));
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
