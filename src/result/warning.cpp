#include "result/warning.hpp"

#include "base/lists.hpp"
#include "result/warning_kinds.hpp"

namespace infermeter {

Warning format_warning(const WarningKind& kind, fmt::format_args args) {
  return {&kind, fmt::vformat(kind.pattern(), args)};
}

Warnings::Warnings(const std::vector<std::string>& texts) {
  for (const std::string& text : texts) all_.push_back({&warning::general, text});
}

void Warnings::add(Warning warning) {
  if (!has(all_, warning.text, &Warning::text)) all_.push_back(std::move(warning));
}

void Warnings::add(const Warnings& others) {
  for (const Warning& warning : others) add(warning);
}

std::vector<std::string> Warnings::texts() const { return map_list(all_, &Warning::text); }

}  // namespace infermeter
