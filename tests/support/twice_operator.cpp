// A library with one custom operator for ONNX Runtime: org.example.Twice doubles a float tensor.

#include <onnxruntime_lite_custom_op.h>

namespace {

void twice(const Ort::Custom::Tensor<float>& x, Ort::Custom::Tensor<float>& y) {
  float* doubled = y.Allocate(x.Shape());
  for (int64_t i = 0; i < x.NumberOfElement(); ++i) doubled[i] = 2 * x.Data()[i];
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): the runtime looks for this name.
extern "C" OrtStatus* RegisterCustomOps(OrtSessionOptions* options, const OrtApiBase* base) {
  Ort::InitApi(base->GetApi(ORT_API_VERSION));
  static const std::unique_ptr<Ort::Custom::OrtLiteCustomOp> op(
      Ort::Custom::CreateLiteCustomOp("Twice", "CPUExecutionProvider", twice));
  static Ort::CustomOpDomain domain("org.example");
  domain.Add(op.get());
  Ort::UnownedSessionOptions(options).Add(domain);
  return nullptr;
}
