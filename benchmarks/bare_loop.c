// The least that can time ONNX Runtime: one process, and one loop over RunWithBinding. It shares no
// code with infermeter. The model's inputs must be float32; an open dimension becomes 1.
//
//   bare-loop LIBRARY MODEL THREADS SECONDS CALLS_PER_BLOCK
//
// Prints the median, over blocks, of the milliseconds per call.

#include <dlfcn.h>
#include <onnxruntime_c_api.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { max_rank = 8, max_blocks = 100000 };

static const OrtApi* api;

static void check(OrtStatus* status) {
  if (status == NULL) return;
  fprintf(stderr, "%s\n", api->GetErrorMessage(status));
  exit(1);
}

static double now_ms(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec * 1e3 + (double)time.tv_nsec / 1e6;
}

static int ascending(const void* a, const void* b) {
  return (*(const double*)a > *(const double*)b) - (*(const double*)a < *(const double*)b);
}

static OrtValue* make_tensor(OrtTypeInfo* type, OrtAllocator* allocator) {
  const OrtTensorTypeAndShapeInfo* info = NULL;
  size_t rank = 0;
  int64_t shape[max_rank];
  check(api->CastTypeInfoToTensorInfo(type, &info));
  check(api->GetDimensionsCount(info, &rank));
  check(api->GetDimensions(info, shape, max_rank));
  int64_t count = 1;
  for (size_t axis = 0; axis < rank; ++axis) {
    if (shape[axis] < 0) shape[axis] = 1;
    count *= shape[axis];
  }
  OrtValue* value = NULL;
  void* data = NULL;
  check(api->CreateTensorAsOrtValue(allocator, shape, rank, ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT,
                                    &value));
  check(api->GetTensorMutableData(value, &data));
  for (int64_t i = 0; i < count; ++i) ((float*)data)[i] = (float)(i * 7919 % 1000) / 1000;
  return value;
}

static OrtIoBinding* bind(OrtSession* session) {
  OrtAllocator* allocator = NULL;
  OrtIoBinding* binding = NULL;
  OrtTypeInfo* type = NULL;
  char* name = NULL;
  size_t inputs = 0;
  check(api->GetAllocatorWithDefaultOptions(&allocator));
  check(api->CreateIoBinding(session, &binding));
  check(api->SessionGetInputCount(session, &inputs));
  for (size_t i = 0; i < inputs; ++i) {
    check(api->SessionGetInputName(session, i, allocator, &name));
    check(api->SessionGetInputTypeInfo(session, i, &type));
    check(api->BindInput(binding, name, make_tensor(type, allocator)));
  }
  check(api->SessionGetOutputName(session, 0, allocator, &name));
  check(api->SessionGetOutputTypeInfo(session, 0, &type));
  check(api->BindOutput(binding, name, make_tensor(type, allocator)));
  return binding;
}

int main(int argc, char** argv) {
  void* library = argc == 6 ? dlopen(argv[1], RTLD_NOW) : NULL;
  if (library == NULL) {
    fputs("usage: bare-loop LIBRARY MODEL THREADS SECONDS CALLS_PER_BLOCK\n", stderr);
    return 2;
  }
  const OrtApiBase* (*get_base)(void) = NULL;
  *(void**)&get_base = dlsym(library, "OrtGetApiBase");
  api = get_base()->GetApi(ORT_API_VERSION);
  const double budget_ms = strtod(argv[4], NULL) * 1e3;
  const long calls = strtol(argv[5], NULL, 10);

  OrtEnv* environment = NULL;
  OrtSessionOptions* options = NULL;
  OrtSession* session = NULL;
  OrtRunOptions* run_options = NULL;
  check(api->CreateEnv(ORT_LOGGING_LEVEL_ERROR, "bare-loop", &environment));
  check(api->CreateSessionOptions(&options));
  check(api->SetIntraOpNumThreads(options, (int)strtol(argv[3], NULL, 10)));
  check(api->CreateSession(environment, argv[2], options, &session));
  check(api->CreateRunOptions(&run_options));
  const OrtIoBinding* binding = bind(session);

  for (const double start = now_ms(); now_ms() - start < budget_ms / 5;) {
    check(api->RunWithBinding(session, run_options, binding));
  }
  static double block_ms[max_blocks];
  size_t blocks = 0;
  for (const double start = now_ms(); blocks < max_blocks && now_ms() - start < budget_ms;) {
    const double block_start = now_ms();
    for (long call = 0; call < calls; ++call) {
      check(api->RunWithBinding(session, run_options, binding));
    }
    block_ms[blocks++] = (now_ms() - block_start) / (double)calls;
  }
  qsort(block_ms, blocks, sizeof block_ms[0], ascending);
  printf("%.9g\n", block_ms[blocks / 2]);
  return 0;
}
