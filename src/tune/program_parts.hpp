#pragma once

// Puts a program together from the files in `parts/`.

#include <map>
#include <set>
#include <string>
#include <string_view>

namespace infermeter {

/// The text of each file in `parts/`, by its name. The build writes the definition.
std::map<std::string_view, std::string_view> program_part_files();

/// Code in either language, with the `import` or `#include` lines that it needs kept apart.
struct ProgramText {
  std::set<std::string> imports;
  std::string code;

  /// Appends what follows the file's imports, after the other parts that those name.
  void add_part(const std::string& file);
};

}  // namespace infermeter
