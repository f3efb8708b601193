// Fits the phones' profiles to the published times, as docs/phones.md describes.

#include <fmt/format.h>

#include <iostream>

#include "base/error.hpp"
#include "base/text.hpp"
#include "phone_fit.hpp"

namespace infermeter {
namespace {

// What `parse_phone_parameters` reads.
std::string write_phone_parameters(const PhoneParameters& parameters) {
  std::string text = fmt::format(
      "{} 1\n"
      "# Written by tools/fit_phones.\n"
      "# From {}.\n"
      "# range TYPE kernels most_flops most_bytes\n"
      "# profile NAME networks mean_error flops_error low_factor high_factor, then prices in ms\n"
      "prices {}\n",
      phone_format, phone_credit, join(phone_price_names(), " "));
  for (const std::string& family : parameters.left_out) text += "without " + family + "\n";
  for (const auto& [type, range] : parameters.ranges) {
    text += fmt::format("range {} {} {:.3g} {:.3g}\n", type, range.rows, range.most_flops,
                        range.most_bytes);
  }
  for (const auto& [name, held, prices] : parameters.entries) {
    text += fmt::format("profile {} {} {:.4f} {:.4f} {:.3f} {:.3f}", name, held.count,
                        held.mean_error, held.flops_error, held.factors.low, held.factors.high);
    for (const double price : prices) text += fmt::format(" {:.4g}", price);
    text += "\n";
  }
  return text + "end\n";
}

void run(int argc, char** argv) {
  if (argc < 2 || argv[1][0] == '-') {
    throw InputError("write it as `fit-phones FOLDER [FAMILY...] > FILE`; it leaves those out");
  }
  std::vector<std::string> left_out(argv + 2, argv + argc);
  for (std::string& family : left_out) family = lower(family);
  std::cout << write_phone_parameters(fit_phones(read_published(argv[1]), left_out));
  if (!std::cout.flush()) throw RunError("cannot write the parameters: " + errno_text());
}

}  // namespace
}  // namespace infermeter

int main(int argc, char** argv) try {
  infermeter::run(argc, argv);
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 2;
}
