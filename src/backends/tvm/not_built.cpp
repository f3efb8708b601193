// Takes the back end's place in a build that found no headers of TVM's C interface.

#include "backends/tvm/backend.hpp"
#include "base/error.hpp"

namespace infermeter {
namespace {

class NotBuilt final : public Backend {
 public:
  std::string_view name() const override { return "tvm"; }
  Capabilities capabilities() const override { return tvm_capabilities(); }
  Probe probe(const RuntimeSettings& /*settings*/) override { refuse(); }
  void compile(const SessionConfig& /*config*/, const CompileTargets& /*targets*/) override {
    refuse();
  }
  std::unique_ptr<Session> prepare(const SessionConfig& /*config*/) override { refuse(); }

 private:
  [[noreturn]] static void refuse() {
    throw UnsupportedError("this build has no TVM; run `pip install apache-tvm` and build again");
  }
};

}  // namespace

std::unique_ptr<Backend> make_tvm_backend() { return std::make_unique<NotBuilt>(); }

}  // namespace infermeter
