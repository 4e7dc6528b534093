#pragma once

#include "Dialect/PPL/IR/Statements.h"
#include "Environment.h"
#include "ppl/Effects/Replay.h"
#include "ppl/JIT/Program.h"

namespace ppl::conformance {

/// Applies handlers to a program as passes. Their tensors become entries of the data.
class Pipeline {
public:
  /// `values` stands in for the draws of the sites that a block hides.
  Pipeline(Program program, const Data &inputs, Data values)
      : program_(std::move(program)), environment_(inputs), data_(inputs),
        values_(std::move(values)) {}

  const Program &program() const { return program_; }
  const Data &data() const { return data_; }
  /// Those of the program so far, with their sizes fixed.
  std::vector<ir::Site> sites() const;

  void apply(const Json &handler);
  void replay(const SiteValues &sites, const Data &params = {});
  void link(const Program &guide) { program_ = program_.replay(guide); }

private:
  void block(const Json &handler);
  void intervene(Data values);
  void replay(ReplayMessenger &messenger);
  void lift(const Json &handler);
  void reparam(const Json &handler);

  void run(const std::string &pass, const std::string &options);
  /// `option=NAME=KEY,...`, or nothing if there are no values.
  std::string entries(const std::string &option, const SiteValues &values);
  /// A scalar goes in `option`, and any other tensor in the data.
  std::string weight(const std::string &option, const Tensor &value);
  /// A distribution as --ppl-lift takes it.
  std::string call(const Distribution &prior);
  std::string addEntry(const Tensor &value);

  Program program_;
  Environment environment_;
  Data data_;
  Data values_;
};

} // namespace ppl::conformance
