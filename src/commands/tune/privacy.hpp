#pragma once

// What a tuned folder may say, since it is made to be handed on.

#include <string>
#include <string_view>

#include "result/record.hpp"

namespace infermeter {

/// The text without the folders of its absolute paths. A path counts as one only if this machine
/// has its first folder, since the names of nodes often look the same.
std::string without_folders(std::string_view text);

/// The result's JSON without the host's name, absolute paths, and whatever could give a sample
/// away. `about_data` are the warnings that reading the user's data gave.
std::string public_result_json(Result result, const Warnings& about_data);

}  // namespace infermeter
