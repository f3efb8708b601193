#pragma once

// Giving both sides of a comparison the same inputs. What cannot be made alike is left as it is,
// for `find_mismatch` to name.

#include "prepare/workload/workload_builder.hpp"

namespace infermeter {

/// Applies what the user said of an input of `other` to its twin of another name in `own`, unless
/// they said something of that one too.
void share_input_options(const Model& own, const Model& other, InputOptions& options);

/// Makes the sizes that one side would guess follow those that the other has for sure. Where both
/// guess, B follows A. It may run the models, to try their guesses.
void share_sizes(WorkloadBuilder& a, WorkloadBuilder& b);

/// Gives B's workload the values of A's, but for inputs whose values the user chose.
void share_values(const Workload& a, WorkloadBuilder& builder_of_b, Workload& b);

}  // namespace infermeter
