#include <fmt/format.h>

#include <algorithm>
#include <memory>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "cli/console.hpp"
#include "cli/values.hpp"
#include "result/axes.hpp"
#include "sources/zoo/zoo.hpp"

namespace infermeter {
namespace {

using Words = std::vector<std::string>;

/// What may be typed for a value or an argument.
struct Offer {
  Words words;
  bool files = false;
};

struct Option {
  Words names;
  std::string help;
  std::optional<Offer> value;
};

struct Grammar {
  std::string name;
  std::string summary;
  Offer arguments;
  std::vector<Option> options;
};

bool is_keyword(const std::string& word) {
  return !word.empty() &&
         word.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789") == std::string::npos;
}

Offer offer_for(const Flag& flag, const Context& context) {
  if (flag.name == "--backend") return {split(join(context.runtimes.backends, ",") + ",all", ",")};
  const auto axis = std::ranges::find(axes(), flag.name.substr(2), &Axis::name);
  Words words = split(axis != axes().end() ? axis->choices : flag.value, ",|");
  std::erase_if(words, std::not_fn(is_keyword));
  const bool is_number = axis != axes().end() || flag.value == "N" || flag.value == "SECONDS";
  return {words, words.empty() && !is_number};
}

// An argument's keywords, such as `show` and `clear`, are the words of its help that the
// command's examples use.
void add_arguments(const Command& command, const Flag& flag, Offer& offer) {
  const Words explained = split(flag.help, " ,;:");
  for (const std::string& example : command.examples) {
    const Words words = split(example, " ");
    if (words.size() > 1 && is_keyword(words[1]) && has(explained, words[1]))
      add_new(offer.words, words[1]);
  }
  offer.files = offer.files || offer.words.empty() || contains(flag.help, "FILE");
  if (flag.value != "MODEL") return;
  for (const std::string& name : zoo_names()) offer.words.push_back("zoo:" + name);
}

Grammar grammar_of(const Command& command, const Context& context) {
  Grammar grammar{command.name, command.summary, {}, {{{"--help"}, "Print the help"}}};
  for (const FlagGroup& group : command.groups) {
    for (const Flag& flag : group.flags) {
      if (flag.is_operand()) {
        add_arguments(command, flag, grammar.arguments);
        continue;
      }
      grammar.options.push_back({split(flag.name, ","), flag.help});
      if (!flag.value.empty()) grammar.options.back().value = offer_for(flag, context);
    }
  }
  return grammar;
}

// bash splits words at colons, so the word is read from the line, and only its end is replaced.
constexpr std::string_view bash_script = R"(_infermeter() {{
  local line=${{COMP_LINE:0:COMP_POINT}} words= flags= files=
  local word=${{line##* }}
  line=${{line%"$word"}}
  read -ra line <<<"$line"
  case "${{line[1]-}} ${{line[-1]}}" in
{}  esac
  [[ $word != -* ]] || words=$flags files=
  local listed= start=
  [[ $word != *,* ]] || listed=${{word%,*}},
  [[ $word != *:* || $COMP_WORDBREAKS != *:* ]] || start=${{word%:*}}:
  mapfile -t COMPREPLY < <(compgen -P "$listed" -W "$words" -- "${{word##*,}}")
  COMPREPLY=("${{COMPREPLY[@]#"$start"}}")
  if [[ -n $files && -z $start ]]; then
    compopt -o filenames 2>/dev/null
    mapfile -t -O "${{#COMPREPLY[@]}}" COMPREPLY < <(compgen -f -- "${{2-$word}}")
  fi
}}
complete -F _infermeter infermeter
)";

std::string write_bash(const std::vector<Grammar>& commands) {
  const auto assign = [](const Offer& offer) {
    return "words=" + shell_quote(join(offer.words, " ")) + (offer.files ? " files=1" : "");
  };
  std::string cases;
  Words names;
  for (const Grammar& command : commands) {
    names.push_back(command.name);
    Words flags;
    for (const Option& option : command.options) {
      for (const std::string& name : option.names) {
        flags.push_back(name);
        if (option.value)
          cases += fmt::format("    '{} {}') {} ;;\n", command.name, name, assign(*option.value));
      }
    }
    cases += fmt::format("    '{} '*) {} flags='{}' ;;\n", command.name, assign(command.arguments),
                         join(flags, " "));
  }
  cases += fmt::format("    ' '*) {} flags='--help --version' ;;\n", assign({names}));
  return fmt::format(bash_script, cases);
}

// It works both as a file on $fpath and through `source`.
constexpr std::string_view zsh_script = R"(#compdef infermeter
_infermeter() {{
  if (( CURRENT == 2 )); then
    local -a commands=({})
    _describe command commands
    return
  fi
  shift words
  (( CURRENT-- ))
  case $words[1] in
{}  esac
}}
if [[ $funcstack[1] == _infermeter ]]; then _infermeter "$@"; else compdef _infermeter infermeter; fi
)";

std::string write_zsh(const std::vector<Grammar>& commands) {
  const auto action = [](const Offer& offer) {
    const std::string words = "compadd " + replace_all(join(offer.words, " "), ":", "\\:");
    if (offer.words.empty()) return std::string(offer.files ? "_files" : " ");
    return "{" + words + (offer.files ? "; _files}" : "}");
  };
  Words names;
  std::string cases;
  for (const Grammar& command : commands) {
    names.push_back(shell_quote(command.name + ":" + command.summary));
    Words specs = {shell_quote("*:argument:" + action(command.arguments))};
    for (const Option& option : command.options) {
      const std::string help = replace_all(replace_all(option.help, "[", "\\["), "]", "\\]");
      for (const std::string& name : option.names) {
        specs.push_back(shell_quote(fmt::format(
            "*{}[{}]{}", name, help, option.value ? ":value:" + action(*option.value) : "")));
      }
    }
    cases += fmt::format("    {}) _arguments {} ;;\n", command.name, join(specs, " \\\n      "));
  }
  return fmt::format(zsh_script, join(names, " \\\n      "), cases);
}

std::string write_fish(const std::vector<Grammar>& commands) {
  const auto offering = [](const Offer& offer) {
    return (offer.files ? " -F" : " -f") +
           (offer.words.empty() ? "" : " -a " + shell_quote(join(offer.words, " ")));
  };
  std::string text =
      "function __infermeter_runs\n  set -l words (commandline -opc)\n"
      "  test \"$words[2]\" = \"$argv[1]\"\nend\n"
      "complete -c infermeter -n __infermeter_runs -l version -d 'Print the version'\n";
  for (const Grammar& command : commands) {
    text += fmt::format("complete -c infermeter -n __infermeter_runs -f -a {} -d {}\n",
                        command.name, shell_quote(command.summary));
    const std::string start = "complete -c infermeter -n '__infermeter_runs " + command.name + "'";
    text += start + offering(command.arguments) + "\n";
    for (const Option& option : command.options) {
      text += start;
      for (const std::string& name : option.names)
        text += name.starts_with("--") ? " -l " + name.substr(2) : " -s " + name.substr(1);
      if (option.value) text += " -r" + offering(*option.value);
      text += " -d " + shell_quote(option.help) + "\n";
    }
  }
  return text;
}

}  // namespace

Command completion_command(const Context& context, const std::vector<Command>& commands) {
  const auto shell = std::make_shared<std::string>();
  const Flag choice{"SHELL", "SHELL", "The shell that the script is for: bash, zsh or fish",
                    choice_into(*shell, "the shell", "bash,zsh,fish")};
  return {
      "completion",
      "Print the script that completes commands and flags in a shell",
      {"completion bash > ~/.local/share/bash-completion/completions/infermeter",
       "completion zsh > \"${fpath[1]}/_infermeter\"",
       "completion fish > ~/.config/fish/completions/infermeter.fish"},
      {{"Shell", {choice}}},
      [shell, &context, &commands] {
        const auto grammars =
            map_list(commands, [&](const Command& each) { return grammar_of(each, context); });
        print((*shell == "bash" ? write_bash : *shell == "zsh" ? write_zsh : write_fish)(grammars));
        return exit_ok;
      }};
}

}  // namespace infermeter
