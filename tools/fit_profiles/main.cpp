// Fits the built-in profiles to published times, as docs/built-in-profiles.md describes.

#include <iostream>

#include "base/error.hpp"
#include "base/lists.hpp"
#include "base/text.hpp"
#include "board_fit.hpp"
#include "gpu_fit.hpp"
#include "phone_fit.hpp"
#include "predict/profile_file.hpp"

namespace infermeter {
namespace {

std::string run(std::span<const std::string> words) {
  if (words.size() >= 2) {
    const std::string& kind = words[0];
    const Path folder = words[1];
    const std::vector<std::string> rest = map_list(words.subspan(2), lower);
    if (kind == "phones") return write_phone_parameters(fit_phones(read_published(folder), rest));
    if (kind == "boards" && rest.empty()) return write_board_parameters(fit_boards(folder));
    if (kind == "gpu" && rest.empty()) return write_profile(fit_gpu(folder));
    if (rest == std::vector<std::string>{"--held-out"} && (kind == "boards" || kind == "gpu"))
      return write_held_out(kind == "gpu" ? hold_out_gpu(folder) : hold_out_boards(folder));
  }
  throw InputError(
      "write it as `fit-profiles phones FOLDER [FAMILY...]`, which leaves those out, or as "
      "`fit-profiles boards|gpu FOLDER [--held-out]`");
}

}  // namespace
}  // namespace infermeter

int main(int argc, char** argv) try {
  std::cout << infermeter::run(std::vector<std::string>(argv + 1, argv + argc));
  if (std::cout.flush()) return 0;
  throw infermeter::RunError("cannot write the parameters: " + infermeter::errno_text());
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 2;
}
