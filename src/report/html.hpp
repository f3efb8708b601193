#pragma once

#include <string>
#include <vector>

#include "result/merged.hpp"

namespace infermeter {

struct Page {
  std::string html;
  Merged merged;  ///< what it shows
};

/// One page that needs no other file and no network. See docs/report.md.
Page write_report(std::vector<NamedResult> results);
/// The same for one result.
std::string write_html(const Result& result);

}  // namespace infermeter
