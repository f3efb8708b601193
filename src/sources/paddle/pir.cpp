// Reads the JSON in which Paddle 3 saves its intermediate representation, PIR. `#` is a kind, `%` a
// value's number, `I`, `O` and `A` an operation's operands, results and attributes, and `D` data.

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "base/error.hpp"
#include "base/json.hpp"
#include "base/lists.hpp"
#include "base/text.hpp"
#include "sources/paddle/program.hpp"

namespace infermeter::paddle {
namespace {

// Unlike the ordered kind, it never copies its members, which would recurse.
using Tree = nlohmann::json;

constexpr int max_depth = 64;

const std::map<std::string, ElementType> pir_element_types = {
    {"t_bool", ElementType::boolean},  {"t_i8", ElementType::int8},
    {"t_ui8", ElementType::uint8},     {"t_i16", ElementType::int16},
    {"t_i32", ElementType::int32},     {"t_i64", ElementType::int64},
    {"t_index", ElementType::int64},   {"t_f16", ElementType::float16},
    {"t_bf16", ElementType::bfloat16}, {"t_f32", ElementType::float32},
    {"t_f64", ElementType::float64}};

// Without its dialect: `1.conv2d` is `conv2d`.
std::string kind_of(const Tree& item) {
  const auto kind = item.at("#").get<std::string>();
  return kind.substr(kind.find('.') + 1);
}

const Tree& list_at(const Tree& item, const char* key) {
  static const Tree none = Tree::array();
  return item.contains(key) ? item.at(key) : none;
}

Fact read_type(const Tree& type) {
  if (kind_of(type) != "t_dtensor") return {};
  const Tree& parts = type.at("D");
  return {entry_or(pir_element_types, kind_of(parts.at(0)), ElementType::undefined),
          map_list(parts.at(1), [](const Tree& size) { return to_size(size.get<double>()); })};
}

void check_depth(int depth) {
  if (depth > max_depth) throw InputError("it is nested too deeply to be a Paddle program");
}

void read_setting(const Tree& item, Setting& setting, int depth) {
  check_depth(depth);
  if (item.is_boolean()) setting.numbers.push_back(item.get<bool>() ? 1 : 0);
  if (item.is_number()) setting.numbers.push_back(item.get<double>());
  if (item.is_string()) setting.text = item.get<std::string>();
  if (item.is_array()) {
    for (const Tree& each : item) read_setting(each, setting, depth + 1);
  }
  if (item.contains("D")) read_setting(item.at("D"), setting, depth + 1);
  // The numbers that JSON cannot spell.
  if (item.contains("VD")) {
    using limits = std::numeric_limits<double>;
    const auto word = item.at("VD").get<std::string>();
    const double size = contains(word, "INF") ? limits::infinity() : limits::quiet_NaN();
    setting.numbers.push_back(word.starts_with('-') ? -size : size);
  }
}

class Reader {
 public:
  Program read(const Tree& block) {
    for (const Tree& item : block.at("ops")) read_item(item);
    for (auto& output : outputs_) program_.outputs.push_back(std::move(output.second));
    return std::move(program_);
  }

 private:
  using Names = std::vector<std::string>;

  void read_item(const Tree& item) {
    Operation operation{kind_of(item)};
    if (operation.type == "p") {
      define(item.at("O"), item.at("A").at(3).get<std::string>(), true);
      return;
    }
    for (const Tree& attribute : list_at(item, "A"))
      read_setting(attribute.at("AT"), operation.settings[attribute.at("N").get<std::string>()], 0);
    for (const Tree& operand : list_at(item, "I")) {
      const auto found = values_.find(number_of(operand));
      if (found == values_.end())
        throw InputError("it reads a value that nothing makes; export it again");
      operation.inputs.push_back({"", found->second});
    }
    if (read_structure(operation, item)) return;
    // A trailing underscore marks the form that works in place.
    if (operation.type.ends_with('_')) operation.type.pop_back();
    Slot captured{"Captured"};
    capture(item, captured.variables, 0);
    for (const Tree& result : list_at(item, "O")) {
      const std::string name = fmt::format("{}_{}", operation.type, number_of(result));
      operation.outputs.push_back({"", define(result, name, false)});
    }
    name_slots(operation);
    operation.inputs.push_back(std::move(captured));
    program_.operations.push_back(std::move(operation));
  }

  // The operations that only name values, or pack and unpack lists of them.
  bool read_structure(Operation& operation, const Tree& item) {
    const std::string& type = operation.type;
    const Tree& results = list_at(item, "O");
    Names operands;
    for (const Slot& slot : operation.inputs)
      operands.insert(operands.end(), slot.variables.begin(), slot.variables.end());
    const auto text = [&](const char* name) { return operation.settings.at(name).text; };
    const auto index = [&](const char* name) {
      const double value = operation.settings.at(name).numbers.at(0);
      return value >= 0 && value < INT32_MAX ? static_cast<size_t>(value) : SIZE_MAX;
    };
    const bool is_builtin = item.at("#") == "0." + type || item.at("#") == "builtin." + type;
    if (type == "data" || type == "feed") {
      program_.inputs.push_back(define(results.at(0), text("name"), false).at(0));
    } else if (type == "fetch") {
      outputs_.emplace(index("col"), std::pair(text("name"), operands.at(0)));
    } else if (!is_builtin) {
      return false;
    } else if (type == "parameter" || type == "constant") {
      define(results.at(0), text(type == "constant" ? "value" : "parameter_name"), true);
    } else if (type == "combine") {
      if (operands.size() > UINT16_MAX) throw InputError("it has a list of too many values");
      values_[number_of(results.at(0))] = operands;
    } else if (type == "slice") {
      values_[number_of(results.at(0))] = {operands.at(index("index"))};
    } else if (type == "split") {
      for (size_t i = 0; i < results.size(); ++i)
        values_[number_of(results.at(i))] = {operands.at(i)};
    }
    return true;
  }

  // The outer values that the blocks of an `if` or a `while` read.
  void capture(const Tree& item, Names& names, int depth) const {
    check_depth(depth);
    for (const Tree& region : list_at(item, "regions")) {
      for (const Tree& block : list_at(region, "blocks")) {
        for (const Tree& inner : list_at(block, "ops")) {
          for (const Tree& operand : list_at(inner, "I")) {
            std::ranges::copy(entry_or(values_, number_of(operand), {}), std::back_inserter(names));
          }
          capture(inner, names, depth + 1);
        }
      }
    }
  }

  static int64_t number_of(const Tree& value) {
    return static_cast<int64_t>(std::clamp(value.at("%").get<double>(), -0x1p53, 0x1p53));
  }

  // A result that is a list becomes one variable for each of its items.
  Names define(const Tree& result, const std::string& name, bool is_weight) {
    if (number_of(result) == 0 || kind_of(result.at("TT")) == "NULL") {
      return values_[number_of(result)] = {};
    }
    Names names;
    const auto add = [&](const Tree& type) {
      std::string unique = name;
      while (program_.variables.contains(unique))
        unique = fmt::format("{}.{}", name, ++repeats_[name]);
      program_.variables[names.emplace_back(unique)] = {read_type(type), is_weight};
    };
    const Tree& type = result.at("TT");
    if (kind_of(type) == "t_vec") {
      for (const Tree& each : list_at(type, "D")) add(each);
    } else {
      add(type);
    }
    return values_[number_of(result)] = names;
  }

  Program program_;
  std::map<int64_t, Names> values_ = {{0, {}}};  // 0 is an operand that is left out
  std::map<std::string, int64_t> repeats_;
  std::multimap<size_t, std::pair<std::string, std::string>> outputs_;
};

}  // namespace

Program parse_pir(std::string_view text) {
  try {
    const Tree tree = Tree::parse(text);
    if (!tree.contains("base_code") || !tree.contains("program")) {
      throw InputError(
          "it is JSON, but no Paddle program; pass an ONNX model, or the .json or .pdmodel file "
          "that paddle.jit.save wrote");
    }
    return Reader().read(tree.at("program").at("regions").at(0).at("blocks").at(0));
  } catch (const Tree::parse_error& error) {
    if (error.byte <= text.size()) throw InputError("it is not JSON: " + json_error_text(error));
    throw InputError(
        fmt::format("it is cut off after {} bytes; download or copy it again", text.size()));
  } catch (const Tree::exception& error) {
    throw InputError(fmt::format("it is damaged, or from a newer Paddle ({}); export it again",
                                 json_error_text(error)));
  } catch (const std::out_of_range&) {
    throw InputError("it is damaged, as an operation lacks a part; export it again");
  }
}

}  // namespace infermeter::paddle
