#pragma once

// Groups of flags that several commands share. Each keeps a reference to what it fills in.

#include "cli/command.hpp"
#include "prepare/options.hpp"

namespace infermeter {

/// Throws InputError if another flag has given the option another value.
void set_option(RuntimeSettings& runtime, Text key, Text value);

/// Makes each flag of these groups add its first name to `used` when it is given.
void note_uses(std::span<FlagGroup> groups, std::vector<std::string>& used);
/// Gives these flags another help, and leaves out those whose help is empty.
void reword(std::vector<FlagGroup>& groups, const std::map<std::string, std::string>& help);

Flag axis_flag(const Axis& axis, AxisValues& values);
/// All but that of the rate, which is among the flags of load.
FlagGroup axis_flags(AxisValues& values);
FlagGroup input_flags(InputRequest& request, DimValues& dims);
/// The same for a command that sweeps, in which another shape for an input is another case.
FlagGroup input_flags(SweepOptions& sweep);
FlagGroup effort_flags(Effort& effort);
FlagGroup precision_flags(PrecisionOptions& options);
/// How data files are read, and the state that is carried through them.
FlagGroup data_flags(SweepOptions& sweep);
FlagGroup gpu_flags(GpuSettings& gpu);
FlagGroup compiler_flags(SweepOptions& sweep, RuntimesSettings& runtimes);
FlagGroup cache_flags(CacheSettings& cache);
/// `settings.backends` must be filled in already.
FlagGroup runtime_flags(RuntimesSettings& settings);

}  // namespace infermeter
