#pragma once

#include "result/merged.hpp"

namespace infermeter {

/// Where one name stands for other weights, inputs, data or sources from one file to the next,
/// gives each meaning its own `Record::variant`, and adds a warning that says which files hold
/// which.
void number_variants(Merged& merged);

}  // namespace infermeter
