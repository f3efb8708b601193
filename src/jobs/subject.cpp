#include "jobs/subject.hpp"

#include "model/zoo.hpp"

namespace infermeter {

Subject::Subject(const std::string& name) : name_(name) {
  constexpr std::string_view zoo = "zoo:";
  if (name.starts_with(zoo)) {
    file_.model = build_zoo_model(name.substr(zoo.size()));
  } else {
    path_ = name;
    file_ = load_onnx(path_);
  }
}

std::vector<Path> Subject::files() const {
  std::vector<Path> paths;
  if (!path_.empty()) paths.push_back(path_);
  for (const auto& external : file_.external_files) paths.push_back(external.first);
  return paths;
}

const std::string& Subject::digest() {
  if (digest_.empty()) {
    digest_ = path_.empty() ? name_ : infermeter::digest(file_.bytes);
    for (const auto& external : file_.external_files)
      digest_ += infermeter::digest(external.second);
  }
  return digest_;
}

const Path& Subject::runnable_path(Scratch& scratch) {
  if (!runnable_path_.empty()) return runnable_path_;
  if (!path_.empty()) return runnable_path_ = std::filesystem::absolute(path_);
  const Path written = scratch.new_path(".onnx");
  save_onnx(model(), written);
  return runnable_path_ = written;
}

}  // namespace infermeter
