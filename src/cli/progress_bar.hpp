#pragma once

#include <string>

#include "base/progress.hpp"

namespace infermeter {

/// From now on, work that lasts is drawn on standard error if that is a terminal which can redraw a
/// line, and else nowhere. INFERMETER_PROGRESS_FD names another descriptor to draw on.
void start_progress_bar();

/// Takes the bar off the screen until the work next speaks, so that other text can go there.
void clear_progress_bar();

/// The bar, the share, the time and the words, in at most `columns` columns.
std::string progress_line(const Progress& progress, size_t columns);

}  // namespace infermeter
