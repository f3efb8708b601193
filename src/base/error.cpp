#include "base/error.hpp"

#include <cerrno>
#include <system_error>

namespace infermeter {

std::string errno_text() { return std::generic_category().message(errno); }

}  // namespace infermeter
