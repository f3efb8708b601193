// The CUDA runtime. A function leaves out the last parameters if it has no use for them.

#include <cstring>

#include "device.hpp"
#include "memory.hpp"
#include "streams.hpp"

using namespace stand_in;

namespace {

struct Event {
  std::shared_ptr<Mark> mark;
};

struct Size3 {
  unsigned x, y, z;
};

struct Launch {
  Size3 grid, block;
  size_t shared_bytes;
  cudaStream_t stream;
};

thread_local Launch next_launch;

}  // namespace

extern "C" {

// The device

const char* cudaGetErrorString(cudaError_t status) {
  if (status == cudaErrorMemoryAllocation) return "out of memory";
  if (status == cudaErrorInsufficientDriver) return "the driver is too old";
  if (status == cudaErrorNoDevice || status == cudaErrorInvalidDevice) return "no such device";
  return status == cudaErrorNotSupported ? "the stand-in lacks this function" : "invalid call";
}
const char* cudaGetErrorName(cudaError_t status) { return cudaGetErrorString(status); }

cudaError_t cudaDriverGetVersion(int* version) { return give(version, driver_version()); }
cudaError_t cudaRuntimeGetVersion(int* version) { return give(version, runtime_version); }
cudaError_t cudaGetDevice(int* index) { return give(index, current_gpu.value_or(0)); }

cudaError_t cudaGetDeviceCount(int* count) {
  *count = driver_status() == cudaSuccess ? gpu_count() : 0;
  return driver_status();
}

cudaError_t cudaSetDevice(int index) {
  if (driver_status() != cudaSuccess) return driver_status();
  if (index < 0 || index >= gpu_count()) return cudaErrorInvalidDevice;
  current_gpu = index;
  return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int* value, int number) {
  return give(value, attribute(number));
}

cudaError_t cudaGetDeviceProperties(char* properties) {
  constexpr size_t size = 1008;
  constexpr size_t memory_offset = 288;
  std::strncpy(properties, gpu_name, size);
  const size_t memory = total_bytes();
  std::memcpy(properties + memory_offset, &memory, sizeof memory);
  for (const Attribute& each : attributes)
    std::memcpy(properties + each.offset, &each.value, sizeof each.value);
  return cudaSuccess;
}

cudaError_t cudaDeviceSynchronize() {
  wait_for_all();
  return cudaSuccess;
}

// Memory

cudaError_t cudaMalloc(void** address, size_t size) {
  return allocate(address, size, Place::device);
}
cudaError_t cudaMallocHost(void** address, size_t size) {
  return allocate(address, size, Place::pinned);
}
cudaError_t cudaHostAlloc(void** address, size_t size, unsigned /*flags*/) {
  return cudaMallocHost(address, size);
}

cudaError_t cudaFree(void* address) {
  wait_for_all();
  return release(address);
}
cudaError_t cudaFreeHost(void* address) { return cudaFree(address); }

cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  *free = free_bytes();
  return give(total, total_bytes());
}

cudaError_t cudaPointerGetAttributes(int* place_and_gpu, const void* address) {
  place_and_gpu[0] = static_cast<int>(place_of(address));
  return cudaGetDevice(&place_and_gpu[1]);
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t size, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  const int true_kind = (place_of(to) == Place::device ? cudaMemcpyHostToDevice : 0) |
                        (place_of(from) == Place::device ? cudaMemcpyDeviceToHost : 0);
  if (size > 0 && kind != cudaMemcpyDefault && kind != true_kind) return cudaErrorInvalidValue;
  return copy(stream, to, from, size);
}

cudaError_t cudaMemcpy(void* to, const void* from, size_t size, cudaMemcpyKind kind) {
  const cudaError_t status = cudaMemcpyAsync(to, from, size, kind, nullptr);
  return status == cudaSuccess ? wait_for(nullptr) : status;
}

cudaError_t cudaMemcpy2DAsync(char* to, size_t to_pitch, const char* from, size_t from_pitch,
                              size_t width, size_t height, int /*kind*/, cudaStream_t stream) {
  for (size_t row = 0; row < height; ++row)
    copy(stream, to + row * to_pitch, from + row * from_pitch, width);
  return cudaSuccess;
}

cudaError_t cudaMemsetAsync(void* to, int value, size_t size, cudaStream_t stream) {
  return enqueue(stream, {.effect = [=] { std::memset(bytes_at(to), value, size); }});
}

cudaError_t cudaMemset(void* to, int value, size_t size) {
  cudaMemsetAsync(to, value, size, nullptr);
  return wait_for(nullptr);
}

// Streams and events. A query waits, and so always finds that the work is done.

cudaError_t cudaStreamCreate(cudaStream_t* stream) { return give(stream, new_stream()); }
cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned /*flags*/) {
  return cudaStreamCreate(stream);
}
cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream) { return cudaStreamCreate(stream); }
cudaError_t cudaStreamSynchronize(cudaStream_t stream) { return wait_for(stream); }
cudaError_t cudaStreamQuery(cudaStream_t stream) { return wait_for(stream); }
cudaError_t cudaStreamDestroy(cudaStream_t stream) { return wait_for(stream); }

cudaError_t cudaDeviceGetStreamPriorityRange(int* least, int* greatest) {
  *least = 0;
  return give(greatest, 0);
}

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, void (*function)(void*), void* argument) {
  log("host function");
  return enqueue(stream, {.effect = [=] { function(argument); }, .is_on_host = true});
}

cudaError_t cudaEventCreate(Event** event) { return give(event, new Event); }
cudaError_t cudaEventCreateWithFlags(Event** event) { return cudaEventCreate(event); }

cudaError_t cudaEventDestroy(Event* event) {
  delete event;
  return cudaSuccess;
}

cudaError_t cudaEventRecord(Event* event, cudaStream_t stream) {
  log("event");
  event->mark = std::make_shared<Mark>(Mark{.stream = stream});
  return enqueue(stream, {.passes = event->mark});
}
cudaError_t cudaEventRecordWithFlags(Event* event, cudaStream_t stream) {
  return cudaEventRecord(event, stream);
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, const Event* event) {
  return enqueue(stream, {.awaits = event->mark});
}

cudaError_t cudaEventSynchronize(const Event* event) {
  if (event->mark) wait_for(*event->mark);
  return cudaSuccess;
}
cudaError_t cudaEventQuery(const Event* event) { return cudaEventSynchronize(event); }

cudaError_t cudaEventElapsedTime(float* ms, const Event* start, const Event* end) {
  if (!start->mark || !end->mark) return cudaErrorInvalidValue;
  if (!start->mark->time || !end->mark->time) return cudaErrorNotReady;
  const std::chrono::duration<float, std::milli> between = *end->mark->time - *start->mark->time;
  return give(ms, between.count());
}

// Graphs

cudaError_t cudaStreamBeginCapture(cudaStream_t stream) {
  log("capture");
  begin_capture(stream);
  return cudaSuccess;
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, int* status) {
  return give(status, is_capturing(stream) ? 1 : 0);
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, Graph** graph) {
  *graph = end_capture(stream).release();
  return *graph == nullptr ? cudaErrorInvalidValue : cudaSuccess;
}

cudaError_t cudaGraphInstantiate(Graph** ready, const Graph* graph) {
  return give(ready, new Graph(*graph));
}
cudaError_t cudaGraphInstantiateWithFlags(Graph** ready, const Graph* graph) {
  return cudaGraphInstantiate(ready, graph);
}

cudaError_t cudaGraphDestroy(Graph* graph) {
  delete graph;
  return cudaSuccess;
}
cudaError_t cudaGraphExecDestroy(Graph* graph) { return cudaGraphDestroy(graph); }

cudaError_t cudaGraphLaunch(const Graph* graph, cudaStream_t stream) {
  log("graph");
  for (const Work& work : *graph) enqueue(stream, work);
  return cudaSuccess;
}

// Kernels, with what the code that nvcc writes calls.

void* __cudaRegisterFatBinary() { return token(); }
cudaError_t __cudaGetKernel(void** kernel) { return give(kernel, token()); }

cudaError_t __cudaPushCallConfiguration(Size3 grid, Size3 block, size_t shared_bytes,
                                        cudaStream_t stream) {
  return give(&next_launch, {grid, block, shared_bytes, stream});
}

cudaError_t __cudaPopCallConfiguration(Size3* grid, Size3* block, size_t* shared_bytes,
                                       cudaStream_t* stream) {
  *grid = next_launch.grid;
  *block = next_launch.block;
  *shared_bytes = next_launch.shared_bytes;
  return give(stream, next_launch.stream);
}

cudaError_t cudaLaunchKernel(void* /*kernel*/, Size3 /*grid*/, Size3 /*block*/,
                             void** /*arguments*/, size_t /*shared_bytes*/, cudaStream_t stream) {
  return launch_kernel(stream);
}
[[gnu::alias("cudaLaunchKernel")]] decltype(cudaLaunchKernel) __cudaLaunchKernel,
    cudaLaunchCooperativeKernel;

cudaError_t cudaLaunchKernelExC(const Launch* launch) { return launch_kernel(launch->stream); }
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks) {
  return give(blocks, 1);
}

// Those that have nothing to do.
cudaError_t cudaGetLastError() { return cudaSuccess; }
[[gnu::alias("cudaGetLastError")]] decltype(cudaGetLastError) cudaPeekAtLastError,
    cudaFuncSetAttribute, __cudaRegisterFatBinaryEnd, __cudaRegisterFunction, __cudaRegisterVar,
    __cudaUnregisterFatBinary;

// Those that must exist for a runtime to load, but that no test reaches.
cudaError_t cudaFreeAsync() { return cudaErrorNotSupported; }
[[gnu::alias("cudaFreeAsync")]] decltype(cudaFreeAsync) cudaFuncGetAttributes,
    cudaGetDriverEntryPointByVersion, cudaHostGetDevicePointer, cudaHostRegister,
    cudaHostUnregister, cudaKernelSetAttributeForDevice, cudaLibraryGetKernel, cudaLibraryLoadData,
    cudaLibraryUnload, cudaMallocFromPoolAsync, cudaMemPoolCreate, cudaMemPoolDestroy,
    cudaMemPoolGetAttribute, cudaMemPoolSetAttribute, cudaMemPoolTrimTo, cudaMemcpyFromSymbol,
    cudaMemcpyPeerAsync, cudaMemset2DAsync;
}
