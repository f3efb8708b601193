// Takes the back end's place in a build that found no OpenVINO headers.

#include "backends/openvino/backend.hpp"
#include "base/error.hpp"

namespace infermeter {
namespace {

class NotBuilt final : public Backend {
 public:
  std::string_view name() const override { return "openvino"; }
  Capabilities capabilities() const override { return openvino_capabilities(); }
  Probe probe(const RuntimeSettings& /*settings*/) override { refuse(); }
  std::unique_ptr<Session> prepare(const SessionConfig& /*config*/) override { refuse(); }

 private:
  [[noreturn]] static void refuse() {
    throw UnsupportedError(
        "this build has no OpenVINO; run `pip install openvino` and build again");
  }
};

}  // namespace

std::unique_ptr<Backend> make_openvino_backend() { return std::make_unique<NotBuilt>(); }

}  // namespace infermeter
