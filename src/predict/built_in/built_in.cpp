#include "predict/built_in/built_in.hpp"

#include "base/lists.hpp"
#include "predict/built_in/boards.hpp"
#include "predict/built_in/files.hpp"
#include "predict/built_in/phones.hpp"
#include "predict/profile_file.hpp"

namespace infermeter {
namespace {

// This one is stored as any calibrated profile is, in a file of its name.
constexpr const char* gpu_name = "h100-ort-cuda";

}  // namespace

std::vector<std::string> built_in_names() {
  auto names = map_list(built_in_phones().entries, &PhoneParameters::Entry::name);
  append(names, map_list(built_in_boards().boards, &Board::name));
  names.emplace_back(gpu_name);
  return names;
}

DeviceProfile built_in_profile(const std::string& name) {
  for (const PhoneParameters::Entry& phone : built_in_phones().entries) {
    if (phone.name == name) return phone_profile(built_in_phones(), phone);
  }
  for (const Board& board : built_in_boards().boards) {
    if (board.name == name) return board_profile(built_in_boards(), board);
  }
  DeviceProfile profile = parse_profile(built_in_files().at(name + ".json"));
  profile.name = name;
  return profile;
}

}  // namespace infermeter
