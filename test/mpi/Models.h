#pragma once

// Models with a plate "rows", and tables for them.

#include <ppl/Mpi/Job.h>
#include <ppl/ppl.h>

#include <gtest/gtest.h>

namespace ppl::test {

struct Case {
  std::string name;
  Model model;
  /// Comma-separated, with a header.
  std::string table;
  TableOptions options = {};
  /// What has no rows.
  Data common = {};
  /// A share is a multiple of this many rows.
  int64_t granule = 1;

  Data whole() const;
  /// The shares are uneven, and of three or more the first is empty. Each is read by itself, and so
  /// has labels of its own.
  Data share(int rank, int ranks) const;
  Program program() const { return lower(model, whole()); }
};

const std::vector<Case> &allCases();
const Case &caseNamed(std::string_view name);

int worldRank();
int worldSize();

/// The message of the Error that a step throws, or nothing.
std::string errorOf(const std::function<void()> &step);

} // namespace ppl::test
