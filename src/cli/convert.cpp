#include <memory>

#include "base/error.hpp"
#include "cli/outputs.hpp"
#include "jobs/subject.hpp"

namespace infermeter {
namespace {

struct Convert {
  std::vector<std::string> models;
  std::string output;

  int run() const {
    if (models.size() != 1 || output.empty())
      throw InputError("convert takes one MODEL and -o OUT");
    const Subject subject(models.front());
    check_output_path(output, subject.files());
    save_onnx(subject.model(), output);
    return exit_ok;
  }
};

}  // namespace

Command convert_command(const Context& /*context*/) {
  const auto convert = std::make_shared<Convert>();
  return {"convert",
          "Write a model as an ONNX file",
          {"convert zoo:resnet18 -o resnet18.onnx"},
          {{"Conversion",
            {{"MODEL", "MODEL", "An ONNX file, or zoo:NAME",
              [convert](const std::string& name) { convert->models.push_back(name); }},
             {"-o,--output", "OUT", "The file to write",
              [convert](const std::string& path) { convert->output = path; }}}}},
          [convert] { return convert->run(); }};
}

}  // namespace infermeter
