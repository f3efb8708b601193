#pragma once

/* The library's whole binary interface. It is C, so that any compiler and any standard library can
 * call it. infermeter.hpp wraps it for C++. */

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct InfermeterResult InfermeterResult;

/* Such as "0.1.0". */
const char* infermeter_version(void);

/* Runs the command whose words follow `infermeter` on a command line, and waits for it. It runs in
 * a process of its own, so no runtime is loaded into the caller's. The library adds --json.
 * `report` and `completion` have none, so their document is {"text": what they printed}. Returns
 * NULL only when there is no memory. */
InfermeterResult* infermeter_run(const char* const* words, size_t count);
void infermeter_free(InfermeterResult* result);

/* The command's exit status: 0 success, 1 a gate failed, 2 bad input, 3 something did not run. */
int infermeter_status(const InfermeterResult* result);
/* Its errors and warnings, one on each line. Text lasts as long as its result. */
const char* infermeter_messages(const InfermeterResult* result);
/* Its JSON document; empty when it made none. */
const char* infermeter_json(const InfermeterResult* result);

/* These read the document at a JSON pointer, such as "/results/0/latency_ms/median". Where it holds
 * no such value they return NaN, NULL and 0. A boolean reads as the number 0 or 1. */
double infermeter_number(const InfermeterResult* result, const char* pointer);
const char* infermeter_text(const InfermeterResult* result, const char* pointer);
size_t infermeter_length(const InfermeterResult* result, const char* pointer);

#ifdef __cplusplus
}
#endif
