#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "graph/core/facts.hpp"

namespace infermeter::paddle {

// The main block of a Paddle program, in one form for both file formats. Operators and their slots
// go by the names that a `.pdmodel` gives them.

/// An attribute. Booleans, numbers and lists of them are all `numbers`.
struct Setting {
  std::vector<double> numbers;
  std::string text;
};

/// The variables that an operation reads or writes under one name, such as `Filter`.
struct Slot {
  std::string name;
  std::vector<std::string> variables;
};

struct Operation {
  std::string type;
  std::vector<Slot> inputs;
  std::vector<Slot> outputs;
  std::map<std::string, Setting> settings;
};

struct Variable {
  /// As the file records them. Open sizes are -1, and what is no tensor has no shape.
  Fact recorded;
  bool is_weight = false;
};

struct Program {
  std::map<std::string, Variable> variables;
  std::vector<Operation> operations;  ///< in running order; a variable may be written twice
  std::vector<std::string> inputs;
  std::vector<std::pair<std::string, std::string>> outputs;  ///< each one's name, and its variable
};

/// A size as `Variable` records it.
inline int64_t to_size(double size) { return static_cast<int64_t>(std::clamp(size, -1.0, 0x1p53)); }

/// Both throw InputError.
Program parse_pdmodel(std::string_view bytes);
Program parse_pir(std::string_view text);

/// Gives an operation of Paddle 3, whose slots have no names yet, its older type and slot names.
void name_slots(Operation& operation);

struct Translation {
  Model model;
  /// The last value that each variable of the program held. Unused ones are not in the model.
  std::map<std::string, std::string> values;
};

/// Throws InputError.
Translation translate(const Program& program);

}  // namespace infermeter::paddle
