#pragma once

#include <map>
#include <string>

#include "sources/paddle/program.hpp"

namespace infermeter::paddle {

struct Translation {
  Model model;
  /// The last value that each variable of the program held. Unused ones are not in the model.
  std::map<std::string, std::string> values;
};

/// Throws InputError.
Translation translate(const Program& program);

}  // namespace infermeter::paddle
