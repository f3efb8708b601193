// cuBLAS and cuDNN. A handle knows only its stream, on which each computation is one kernel.

#include <cstdio>
#include <cstring>

#include "device.hpp"
#include "streams.hpp"

using namespace stand_in;

namespace {

struct Handle {
  cudaStream_t stream = nullptr;
};

constexpr const char* library_fault = "the stand-in lacks this function";

}  // namespace

extern "C" {

cudaError_t cudnnCreate(Handle** handle) { return give(handle, new Handle); }
[[gnu::alias("cudnnCreate")]] decltype(cudnnCreate) cublasCreate_v2, cublasLtCreate;

cudaError_t cudnnDestroy(Handle* handle) {
  delete handle;
  return cudaSuccess;
}
[[gnu::alias("cudnnDestroy")]] decltype(cudnnDestroy) cublasDestroy_v2, cublasLtDestroy;

cudaError_t cudnnSetStream(Handle* handle, cudaStream_t stream) {
  return give(&handle->stream, stream);
}
[[gnu::alias("cudnnSetStream")]] decltype(cudnnSetStream) cublasSetStream_v2;

cudaError_t cudnnGetStream(const Handle* handle, cudaStream_t* stream) {
  return give(stream, handle->stream);
}

size_t cudnnGetVersion() { return 91400; }
cudaError_t cublasGetMathMode(Handle* /*handle*/, int* mode) { return give(mode, 0); }
void cudnnGetLastErrorString(char* text, size_t room) {
  std::snprintf(text, room, "%s", library_fault);
}
const char* cudnnGetErrorString() { return library_fault; }
[[gnu::alias("cudnnGetErrorString")]] decltype(cudnnGetErrorString) cublasGetStatusName,
    cublasGetStatusString;

// Those that compute.
cudaError_t cudnnBackendExecute(const Handle* handle) { return launch_kernel(handle->stream); }
[[gnu::alias("cudnnBackendExecute")]] decltype(cudnnBackendExecute) cublasDgeam, cublasDgemmBatched,
    cublasDgemmStridedBatched, cublasDgemm_v2, cublasGemmBatchedEx, cublasGemmEx,
    cublasGemmStridedBatchedEx, cublasScopy_v2, cublasSgeam, cublasSgemmBatched,
    cublasSgemmStridedBatched, cublasSgemm_v2, cublasSscal_v2, cudnnActivationForward,
    cudnnAddTensor, cudnnBatchNormalizationForwardInference, cudnnLRNCrossChannelForward,
    cudnnPoolingForward, cudnnReduceTensor, cudnnSoftmaxForward;

// Those that make a descriptor.
cudaError_t cudnnCreateTensorDescriptor(void** descriptor) { return give(descriptor, token()); }
[[gnu::alias("cudnnCreateTensorDescriptor")]] decltype(cudnnCreateTensorDescriptor)
    cudnnCreateActivationDescriptor,
    cudnnCreateConvolutionDescriptor, cudnnCreateFilterDescriptor, cudnnCreateLRNDescriptor,
    cudnnCreatePoolingDescriptor, cudnnCreateReduceTensorDescriptor;

cudaError_t cudnnBackendCreateDescriptor(int /*kind*/, void** descriptor) {
  return give(descriptor, token());
}

cudaError_t cudnnGetReductionWorkspaceSize(Handle* /*handle*/, void* /*reduction*/, void* /*input*/,
                                           void* /*output*/, size_t* size) {
  return give(size, 0);
}
[[gnu::alias("cudnnGetReductionWorkspaceSize")]] decltype(cudnnGetReductionWorkspaceSize)
    cudnnGetReductionIndicesSize;

// A convolution finds one engine. Every number about that is 0, and every other list is empty.
cudaError_t cudnnBackendGetAttribute(void* /*descriptor*/, int name, int type, int64_t room,
                                     int64_t* count, void* values) {
  constexpr int heuristic_results = 202;
  constexpr int configured_engine = 300;
  constexpr int int64_type = 3;
  constexpr int int32_type = 23;
  const bool is_number = type == int64_type || type == int32_type;
  if (is_number && room > 0 && values != nullptr)
    std::memset(values, 0, type == int64_type ? 8 : 4);
  const bool has_one = is_number || name == heuristic_results || name == configured_engine;
  return count == nullptr ? cudaSuccess : give(count, has_one ? 1 : 0);
}

// Those that have nothing to do.
cudaError_t cudnnBackendFinalize() { return cudaSuccess; }
[[gnu::alias("cudnnBackendFinalize")]] decltype(cudnnBackendFinalize) cublasSetMathMode,
    cudnnBackendDestroyDescriptor, cudnnBackendSetAttribute, cudnnDeriveBNTensorDescriptor,
    cudnnDestroyActivationDescriptor, cudnnDestroyConvolutionDescriptor,
    cudnnDestroyFilterDescriptor, cudnnDestroyLRNDescriptor, cudnnDestroyPoolingDescriptor,
    cudnnDestroyReduceTensorDescriptor, cudnnDestroyTensorDescriptor, cudnnSetActivationDescriptor,
    cudnnSetConvolutionGroupCount, cudnnSetConvolutionMathType, cudnnSetConvolutionNdDescriptor,
    cudnnSetFilterNdDescriptor, cudnnSetLRNDescriptor, cudnnSetPoolingNdDescriptor,
    cudnnSetReduceTensorDescriptor, cudnnSetTensorNdDescriptor;

// Those that must exist for a runtime to load, but that no test reaches.
cudaError_t cublasLtMatmul() { return cudaErrorNotSupported; }
[[gnu::alias("cublasLtMatmul")]] decltype(cublasLtMatmul) cublasDgetrfBatched, cublasDgetriBatched,
    cublasLtMatmulAlgoConfigSetAttribute, cublasLtMatmulAlgoGetHeuristic, cublasLtMatmulAlgoInit,
    cublasLtMatmulDescCreate, cublasLtMatmulDescDestroy, cublasLtMatmulDescSetAttribute,
    cublasLtMatmulPreferenceCreate, cublasLtMatmulPreferenceDestroy,
    cublasLtMatmulPreferenceSetAttribute, cublasLtMatrixLayoutCreate, cublasLtMatrixLayoutDestroy,
    cublasLtMatrixLayoutSetAttribute, cublasLtMatrixTransform, cublasLtMatrixTransformDescCreate,
    cublasLtMatrixTransformDescDestroy, cublasSgetrfBatched, cublasSgetriBatched;
}
