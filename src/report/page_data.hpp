#pragma once

#include <string>
#include <vector>

#include "report/highlights.hpp"

namespace infermeter {

/// The JSON that the scripts in `page/` draw. It holds no `<`, so it cannot end its element.
std::string page_data(const Merged& merged, const Labels& labels,
                      const std::vector<Highlight>& highlights);

}  // namespace infermeter
