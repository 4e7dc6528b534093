#pragma once

// The ops of a model that are more than tensor arithmetic, in terms of tensors. The interpreter
// reads IR into these, and the emitter writes them out, so a pass between the two is tensor code.

#include "Model/Checks.h"
#include "Tensor/Regions/Recurrence.h"
#include "ppl/Distributions/Distribution.h"

namespace ppl::ir {

struct PlateFrame {
  std::string name;
  Location location;
  Size size;
  /// One of the two.
  std::optional<int64_t> dim;
  std::optional<int64_t> iteration;
};

/// See the ops of the same names.
struct Site {
  enum class Kind : uint8_t { Sample, Factor, Deterministic, Param };

  /// A sample site with no value, or a param that may be learned.
  bool isFree() const { return (kind == Kind::Sample || kind == Kind::Param) && !given.defined(); }
  bool isEnumerated() const { return enumerate && isFree(); }
  /// A shape broadcast with the site's vectorised plates, unless the site is unexpanded.
  Shape withPlates(const Shape &batch) const;
  /// All masks in one, or an undefined tensor if there are none.
  Tensor mask() const;

  Kind kind = Kind::Sample;
  std::string name;
  Location location;
  std::vector<PlateFrame> plates;
  std::vector<Tensor> scales;
  std::vector<Tensor> masks;
  bool unexpanded = false;
  bool widens = false;
  bool subtracted = false;
  StepNames stepNames;

  /// Of a sample site, expanded to its plates.
  Distribution fn;
  /// Of a sample site or a param.
  std::optional<Constraint> support;
  /// A factor's terms, a param's present value, or the value of a deterministic site.
  Tensor own;
  /// The value that was observed or replayed, or that a condition put in the place of `own`.
  Tensor given;
  bool observed = false;
  bool exact = false;
  bool trusted = false;
  bool enumerate = false;
  /// Of a deterministic site.
  bool unobserved = false;

  /// What the rest of the model sees, unless a visitor says otherwise: a placeholder if the site is
  /// free, and otherwise an alias of its value. A factor has none.
  Tensor result;
};

struct Output {
  std::string name;
  Tensor value;
  /// If there are any, the first axis has an element for each.
  StepNames stepNames;
};

/// The head and the tail of a `ppl.scan`. Until its body has been seen, the carries have no next
/// values and there are no outputs.
struct Scan {
  /// Adds an output, and returns its result.
  Tensor addOutput(const Tensor &value);

  Location location;
  ppl::detail::Loop loop;
  /// Whether the scan is in another.
  bool isNested = false;
  std::vector<Tensor> outputs;
  /// A placeholder for each output in all steps.
  std::vector<Tensor> results;
};

/// The keyword of `ppl.check` for a kind, and the reverse.
std::string_view checkKeyword(ErrorKind kind);
ErrorKind checkKind(std::string_view keyword);

/// For the visitors that come late in the pipeline. These throw, and name the pass to run first.
/// A size is declared if it is static, or an Extent.
const DataType &requireDeclared(const DataType &type);
Size requireDeclared(const Tensor &size);
[[noreturn]] void rejectSite();
[[noreturn]] void rejectScan();

/// Sees the statements of a model in order. What a method returns is what later statements are
/// computed from. The defaults see nothing and change nothing.
class ModelVisitor {
public:
  virtual ~ModelVisitor() = default;

  /// By default an abstract leaf, which is a scalar if the rank is open.
  virtual Tensor data(const std::string &key, const DataType &type);
  /// A scalar that is about to be used as a size.
  virtual Size size(const Tensor &scalar) { return scalar; }
  /// What execute() takes for a size that the IR states as a number.
  virtual Size fixedSize(int64_t number) { return number; }
  virtual Tensor input(const std::string &, const Tensor &placeholder) { return placeholder; }
  virtual Tensor site(const Site &site) { return site.result; }
  virtual void check(const Check &) {}
  virtual void assume(const Assumption &) {}
  virtual void output(const std::string &, const Tensor &) {}
  /// An output with the names of its steps, which mean nothing to most visitors.
  virtual void namedOutput(const Output &named) { output(named.name, named.value); }
  /// The statements between these two are those of one step. The latter gives the results.
  virtual void enterScan(const Scan &) {}
  virtual std::vector<Tensor> exitScan(const Scan &scan) { return scan.results; }
  virtual void objective(const Tensor &) {}
  /// After the last statement.
  virtual void finish() {}
};

} // namespace ppl::ir
