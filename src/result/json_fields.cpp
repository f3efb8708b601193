#include "result/json_fields.hpp"

namespace infermeter {

void to_json(Json& json, const GpuReadings& readings) {
  json = {{"memory_mb", or_null(readings.memory_mb)},
          {"clock_mhz", or_null(readings.clock_mhz)},
          {"throttled", readings.throttled_by ? Json(readings.is_throttled()) : Json()},
          {"throttled_by", or_null(readings.throttled_by)},
          {"other_processes", or_null(readings.other_processes)},
          {"power_w", or_null(readings.power_w)},
          {"energy_mj", or_null(readings.energy_mj)}};
}

void from_json(const Json& json, GpuReadings& readings) {
  const auto read = [&]<class Value>(const char* key, std::optional<Value>& value) {
    if (const Json field = json.value(key, Json()); !field.is_null()) value = field.get<Value>();
  };
  read("memory_mb", readings.memory_mb);
  read("clock_mhz", readings.clock_mhz);
  read("throttled_by", readings.throttled_by);
  read("other_processes", readings.other_processes);
  read("power_w", readings.power_w);
  read("energy_mj", readings.energy_mj);
}

}  // namespace infermeter
