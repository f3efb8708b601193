// Reads the JSON in which Paddle 3 saves its intermediate representation, PIR. `#` is a kind, `%` a
// value's number, `I`, `O` and `A` an operation's operands, results and attributes, and `D` data.

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <unordered_map>

#include "base/error.hpp"
#include "base/lists.hpp"
#include "base/text.hpp"
#include "result/json_reader.hpp"
#include "sources/paddle/program.hpp"

namespace infermeter::paddle {
namespace {

using Tree = JsonReader;

// Enough for 64 blocks, one inside the other.
constexpr int max_nesting = 400;

const std::map<std::string, ElementType> pir_element_types = {
    {"t_bool", ElementType::boolean},  {"t_i8", ElementType::int8},
    {"t_ui8", ElementType::uint8},     {"t_i16", ElementType::int16},
    {"t_i32", ElementType::int32},     {"t_i64", ElementType::int64},
    {"t_index", ElementType::int64},   {"t_f16", ElementType::float16},
    {"t_bf16", ElementType::bfloat16}, {"t_f32", ElementType::float32},
    {"t_f64", ElementType::float64}};

// Without its dialect: `1.conv2d` is `conv2d`.
std::string kind_of(const Tree& item) {
  const std::string_view kind = item["#"].text();
  return std::string(kind.substr(kind.find('.') + 1));
}

Fact read_type(const Tree& type) {
  if (kind_of(type) != "t_dtensor") return {};
  const Tree parts = type["D"];
  return {entry_or(pir_element_types, kind_of(parts.item(0)), ElementType::undefined),
          parts.item(1).map_items([](const Tree& size) { return to_size(size.as<double>()); })};
}

void read_setting(const Tree& item, Setting& setting) {
  if (item.is_boolean()) setting.numbers.push_back(item.as<bool>() ? 1 : 0);
  if (item.is_number()) setting.numbers.push_back(item.as<double>());
  if (item.is_text()) setting.text = item.text();
  for (size_t index = 0; item.is_list() && index < item.item_count(); ++index)
    read_setting(item.item(index), setting);
  if (item.has("D")) read_setting(item["D"], setting);
  // The numbers that JSON cannot spell.
  if (item.has("VD")) {
    using limits = std::numeric_limits<double>;
    const std::string_view word = item["VD"].text();
    const double size = contains(word, "INF") ? limits::infinity() : limits::quiet_NaN();
    setting.numbers.push_back(word.starts_with('-') ? -size : size);
  }
}

class Reader {
 public:
  Program read(const Tree& block) {
    block.for_each_in("ops", [&](const Tree& item) { read_item(item); });
    for (auto& output : outputs_) program_.outputs.push_back(std::move(output.second));
    return std::move(program_);
  }

 private:
  using Names = std::vector<std::string>;

  void read_item(const Tree& item) {
    Operation operation{kind_of(item)};
    if (operation.type == "p") {
      define(item["O"], item["A"].item(3).as<std::string>(), true);
      return;
    }
    item.for_each_in("A", [&](const Tree& attribute) {
      Setting& setting = operation.settings[attribute["N"].as<std::string>()];
      if (attribute.has("AT")) read_setting(attribute["AT"], setting);
    });
    item.for_each_in("I", [&](const Tree& operand) {
      const auto found = values_.find(number_of(operand));
      if (found == values_.end()) throw InputError("it reads a value that nothing makes");
      operation.inputs.push_back({"", found->second});
    });
    if (read_structure(operation, item)) return;
    // A trailing underscore marks the form that works in place.
    if (operation.type.ends_with('_')) operation.type.pop_back();
    Slot captured{"Captured"};
    capture(item, captured.variables);
    item.for_each_in("O", [&](const Tree& result) {
      const std::string name = fmt::format("{}_{}", operation.type, number_of(result));
      operation.outputs.push_back({"", define(result, name, false)});
    });
    name_slots(operation);
    operation.inputs.push_back(std::move(captured));
    program_.operations.push_back(std::move(operation));
  }

  // The operations that only name values, or pack and unpack lists of them.
  bool read_structure(Operation& operation, const Tree& item) {
    const std::string& type = operation.type;
    Names operands;
    for (const Slot& slot : operation.inputs)
      operands.insert(operands.end(), slot.variables.begin(), slot.variables.end());
    const auto text = [&](const char* name) { return operation.settings.at(name).text; };
    const auto index = [&](const char* name) {
      const double value = operation.settings.at(name).numbers.at(0);
      return value >= 0 && value < INT32_MAX ? static_cast<size_t>(value) : SIZE_MAX;
    };
    const bool is_builtin =
        item["#"].text().starts_with("0.") || item["#"].text().starts_with("builtin.");
    if (type == "data" || type == "feed") {
      program_.inputs.push_back(define(item["O"].item(0), text("name"), false).at(0));
    } else if (type == "fetch") {
      outputs_.emplace(index("col"), std::pair(text("name"), operands.at(0)));
    } else if (!is_builtin) {
      return false;
    } else if (type == "parameter" || type == "constant") {
      define(item["O"].item(0), text(type == "constant" ? "value" : "parameter_name"), true);
    } else if (type == "combine") {
      if (operands.size() > UINT16_MAX) throw InputError("it has a list of too many values");
      values_[number_of(item["O"].item(0))] = operands;
    } else if (type == "slice") {
      values_[number_of(item["O"].item(0))] = {operands.at(index("index"))};
    } else if (type == "split") {
      for (size_t i = 0; i < item["O"].item_count(); ++i)
        values_[number_of(item["O"].item(i))] = {operands.at(i)};
    }
    return true;
  }

  // The outer values that the blocks of an `if` or a `while` read.
  void capture(const Tree& item, Names& names) const {
    const auto add_reads = [&](const Tree& inner) {
      inner.for_each_in("I", [&](const Tree& operand) {
        append(names, entry_or(values_, number_of(operand), {}));
      });
      capture(inner, names);
    };
    item.for_each_in("regions", [&](const Tree& region) {
      region.for_each_in("blocks", [&](const Tree& block) { block.for_each_in("ops", add_reads); });
    });
  }

  static int64_t number_of(const Tree& value) {
    return static_cast<int64_t>(std::clamp(value["%"].as<double>(), -0x1p53, 0x1p53));
  }

  // A result that is a list becomes one variable for each of its items.
  Names define(const Tree& result, const std::string& name, bool is_weight) {
    if (number_of(result) == 0 || kind_of(result["TT"]) == "NULL") {
      return values_[number_of(result)] = {};
    }
    Names names;
    const auto add = [&](const Tree& type) {
      std::string unique = name;
      while (program_.variables.contains(unique))
        unique = fmt::format("{}.{}", name, ++repeats_[name]);
      program_.variables[names.emplace_back(unique)] = {read_type(type), is_weight};
    };
    const Tree type = result["TT"];
    if (kind_of(type) == "t_vec") {
      type.for_each_in("D", add);
    } else {
      add(type);
    }
    return values_[number_of(result)] = names;
  }

  Program program_;
  std::unordered_map<int64_t, Names> values_ = {{0, {}}};  // 0 is an operand that is left out
  std::map<std::string, int64_t> repeats_;
  std::multimap<size_t, std::pair<std::string, std::string>> outputs_;
};

}  // namespace

Program parse_pir(std::string_view text) {
  const JsonDocument document(text, max_nesting);
  const Tree tree(document);
  if (!tree.has("base_code") || !tree.has("program")) {
    throw InputError(
        "it is JSON, but no Paddle program; pass an ONNX model, or the .json or .pdmodel file "
        "that paddle.jit.save wrote");
  }
  try {
    return Reader().read(tree["program"]["regions"].item(0)["blocks"].item(0));
  } catch (const InputError& error) {
    throw InputError(
        fmt::format("it is damaged, or from a newer Paddle ({}); export it again", error.what()));
  } catch (const std::out_of_range&) {
    throw InputError("it is damaged, as an operation lacks a part; export it again");
  }
}

}  // namespace infermeter::paddle
