#include "predict/phones/built_in.hpp"

#include <algorithm>

namespace infermeter {

const PhoneParameters& built_in_phones() {
  static const PhoneParameters parameters =
      parse_phone_parameters(phone_files().at("parameters.txt"));
  return parameters;
}

const PhoneParameters::Entry* find_built_in_phone(std::string_view name) {
  const auto& entries = built_in_phones().entries;
  const auto found = std::ranges::find(entries, name, &PhoneParameters::Entry::name);
  return found == entries.end() ? nullptr : &*found;
}

}  // namespace infermeter
