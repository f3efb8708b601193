#pragma once

/// Marks a function whose loops gain much from wider vectors than every x86-64 processor has. It is
/// compiled for each width, and the loader picks one.
#ifdef __x86_64__
#define INFERMETER_VECTORISED __attribute__((target_clones("arch=x86-64-v4", "avx2", "default")))
#else
#define INFERMETER_VECTORISED
#endif
