#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "backends/migraphx/c_interface.hpp"
#include "base/tensor.hpp"

namespace infermeter {

/// The element types by one library's numbers. Those with no counterpart here are left out.
using MigraphxTypes = std::map<mgx::TypeNumber, ElementType>;

/// In every release.
inline constexpr mgx::TypeNumber migraphx_tuple{0};

/// The bytes in a scalar of a type, by the library's own word; none for a number that it refuses.
using MigraphxScalarSize = std::function<std::optional<size_t>(mgx::TypeNumber)>;

/// Finds which numbering a library has from the sizes of its scalars. Throws UnsupportedError,
/// naming the library and its version, when the version or the numbering is unknown, or when the
/// two do not belong together.
MigraphxTypes choose_migraphx_types(const std::string& library, const std::string& version,
                                    const MigraphxScalarSize& scalar_size);

}  // namespace infermeter
