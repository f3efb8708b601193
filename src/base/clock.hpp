#pragma once

#include <chrono>

namespace infermeter {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

inline double to_ms(Seconds time) { return time.count() * 1000; }
inline Seconds from_ms(double ms) { return Seconds(ms / 1000); }

}  // namespace infermeter
