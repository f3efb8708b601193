// Prints the latency of each case: `latency MODEL [FLAGS]`.

#include <infermeter/infermeter.hpp>
#include <iostream>

int main(int argc, char** argv) {
  try {
    std::vector<std::string> words = {"bench"};
    words.insert(words.end(), argv + 1, argv + argc);
    const infermeter::Result result = infermeter::run(words);
    for (const infermeter::Fields& row : result.rows()) {
      std::cout << row.text("model").value() << " at batch " << row.number("batch").value() << ": ";
      if (const auto ms = row.number("latency_ms/median")) {
        std::cout << *ms << " ms\n";
      } else {
        std::cout << row.text("reason").value() << '\n';
      }
    }
    return result.status();
  } catch (const std::exception& error) {
    std::cerr << error.what();
    return 2;
  }
}
