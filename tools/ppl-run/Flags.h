#pragma once

// The kinds of flag that the subcommands have.

#include "Inputs.h"

#include <CLI/App.hpp>

#include <charconv>

namespace ppl::run {

/// An option that takes a decimal number within limits. `expected` puts those in words.
template <class T>
CLI::Option *addNumber(CLI::App &command, const std::string &flag, T &number, const char *help,
                       std::type_identity_t<T> least, std::type_identity_t<T> most,
                       const std::string &expected) {
  auto read = [=, &number](const std::string &text) {
    const char *end = text.data() + text.size();
    const auto parsed = std::from_chars(text.data(), end, number);
    if (parsed.ec != std::errc() || parsed.ptr != end || !(number >= least && number <= most))
      throw UsageError(flag + " " + text + ": expected " + expected);
  };
  return command.add_option_function<std::string>(flag, read, help)
      ->type_name(std::integral<T> ? "N" : "X")
      ->default_str((std::ostringstream() << number).str());
}

template <std::integral T>
CLI::Option *addCount(CLI::App &command, const std::string &flag, T &count, const char *help,
                      int least, int most = 1'000'000'000) {
  return addNumber(command, flag, count, help, least, most,
                   "a whole number from " + std::to_string(least) + " to " + std::to_string(most));
}

inline CLI::Option *addRepeated(CLI::App &command, const std::string &flag, const char *type,
                                std::vector<std::string> &list, const char *help) {
  return command.add_option(flag, list, help)->type_name(type)->allow_extra_args(false);
}

inline void addChoice(CLI::App &command, const std::string &flag, std::string &choice,
                      const char *help, const std::vector<std::string> &words) {
  command.add_option(flag, choice, help)
      ->type_name("")
      ->check(CLI::IsMember(words))
      ->default_str(choice);
}

} // namespace ppl::run
