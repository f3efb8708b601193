#pragma once

#include <string>
#include <vector>

#include "report/highlights.hpp"

namespace infermeter {

/// All that the HTML page is made from.
struct PageContent {
  const Merged& merged;
  const Labels& labels;
  std::vector<TradeOff> trade_offs;
  std::vector<PredictionCheck> checks;
  std::vector<Highlight> highlights{};
};

/// The JSON that the scripts in `page/` draw. It holds no `<`, so it cannot end its element.
std::string page_data(const PageContent& content);

}  // namespace infermeter
