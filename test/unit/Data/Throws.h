#pragma once

#include "ppl/Tensor/Tensor.h"

#include <gtest/gtest.h>

namespace ppl::test {

using Numbers = std::vector<double>;

/// Whether `action` throws an Error of this kind, whose message holds each of `parts`.
template <class Action>
testing::AssertionResult throws(ErrorKind kind, std::initializer_list<std::string> parts,
                                Action action) {
  try {
    static_cast<void>(action());
  } catch (const Error &error) {
    if (error.kind() != kind)
      return testing::AssertionFailure() << "another kind of error: " << error.what();
    for (const std::string &part : parts)
      if (std::string_view(error.what()).find(part) == std::string_view::npos)
        return testing::AssertionFailure() << "no \"" << part << "\" in: " << error.what();
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

} // namespace ppl::test

/// EXPECT_ERROR(statement, Kind, "part of the message", ...)
#define EXPECT_ERROR(statement, kind, ...)                                                         \
  EXPECT_TRUE(::ppl::test::throws(::ppl::ErrorKind::kind, {__VA_ARGS__},                           \
                                  [&] { static_cast<void>(statement); }))
