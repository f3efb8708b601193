#pragma once

#include "measure/scheduler.hpp"

namespace infermeter {

/// Finds the highest rate at which a row keeps the effort's limit, by trials at fixed rates. The
/// row ends with the figures of that rate, or of the lowest one if none held. The hooks are called
/// as by measure_rows.
void search_rate(Runtimes& runtimes, std::span<Record> records, size_t row, const Effort& effort,
                 const SchedulerHooks& hooks);

}  // namespace infermeter
