#pragma once

// How much each kind of warning matters, which decides what a short output says, and in what order.

#include <cstddef>

#include "result/warning.hpp"

namespace infermeter {

enum class Gravity {
  decisive,  ///< the figures may not mean what they seem to
  notable,   ///< they are less sure than they could be, or something asked for had no effect
  routine    ///< all is as it should be, so it is only a note
};

struct WarningClass {
  /// Null for a warning that came worded, whose text alone tells its kind.
  const WarningKind* kind = nullptr;
  Gravity gravity = Gravity::decisive;
  size_t place = 0;  ///< among all kinds, from the one that matters most
};

/// A saved result holds only texts and must read as the run did, so a kind is always found from the
/// words. One that is not known counts as decisive, lest it be hidden.
WarningClass classify(std::string_view text);

}  // namespace infermeter
