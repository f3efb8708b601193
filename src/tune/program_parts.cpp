#include "tune/program_parts.hpp"

#include <algorithm>
#include <ranges>

#include "base/text.hpp"

namespace infermeter {
namespace {

bool is_import_line(const std::string& line) {
  return line.starts_with("import ") || line.starts_with("from ") || line.starts_with("#include ");
}

}  // namespace

void ProgramText::add_part(const std::string& file) {
  const std::vector<std::string> lines = split(program_part_files().at(file), "\n");
  const auto body = std::find_if(lines.rbegin(), lines.rend(), is_import_line).base();
  for (const std::string& line : std::ranges::subrange(lines.begin(), body)) {
    if (line.starts_with("#include \"")) {
      add_part(split(line, "\"").at(1));
    } else if (line.starts_with("from .")) {
      // The package itself stands for the rest of the program.
      const std::string module = split(line, " ").at(1).substr(1);
      if (!module.empty()) add_part(module + ".py");
    } else if (is_import_line(line)) {
      imports.insert(line);
    }
  }
  code += trim(join({body, lines.end()}, "\n"));
  code += file.ends_with(".py") ? "\n\n\n" : "\n\n";
}

}  // namespace infermeter
