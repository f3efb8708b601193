#include "result/warning.hpp"

#include <algorithm>

#include "result/warning_kinds.hpp"

namespace infermeter {

Warning format_warning(const WarningKind& kind, fmt::format_args args) {
  return {&kind, fmt::vformat(kind.pattern(), args)};
}

Warnings::Warnings(const std::vector<std::string>& texts) {
  for (const std::string& text : texts) all_.push_back({&warning::general, text});
}

void Warnings::add(Warning warning) {
  if (std::ranges::count(all_, warning.text, &Warning::text) == 0)
    all_.push_back(std::move(warning));
}

void Warnings::add(const Warnings& others) {
  for (const Warning& warning : others) add(warning);
}

std::vector<std::string> Warnings::texts() const {
  std::vector<std::string> texts(all_.size());
  std::ranges::transform(all_, texts.begin(), &Warning::text);
  return texts;
}

}  // namespace infermeter
