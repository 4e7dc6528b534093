//   %x = ppl.data "x" : tensor<?xf64>          @m_lengths at_bind {
//   %y = ppl.data "y" : tensor<?xf64>    =>      ppl.check (size %y == size %x)
//   %x + %y                                      ppl.output "ppl.length.0" (size %x)
//                                              }
//                                              %n = ppl.data "ppl.length.0" : tensor<i64>
//                                              %x = ppl.data "x" sizes(%n) ...

#include "Dialect/PPL/Transforms/Lengths/Lengths.h"
#include "Dialect/PPL/Transforms/Rewrite.h"
#include "ppl/Tensor/Elementwise.h"

#include "mlir/IR/SymbolTable.h"

namespace ppl::ir {

#define GEN_PASS_DEF_DECLARELENGTHS
#include "Dialect/PPL/Transforms/Passes.h.inc"

namespace {

using core::Extent;

class Declarer : public Emitter {
public:
  Declarer(mlir::MLIRContext *context, Lengths &lengths) : Emitter(context), lengths_(lengths) {}

  Tensor data(const std::string &key, const DataType &type) override {
    return Emitter::data(key, DataType::of(type.dtype, core::shapeOf(lengths_.nextEntry())));
  }
  Size size(const Tensor &) override { return lengths_.nextSize().size(); }

private:
  Lengths &lengths_;
};

/// Emits the bind-time model: it outputs the free lengths, and checks the others against them.
void writeLengths(const Lengths &lengths, Emitter &atBind) {
  core::Deferral defer;
  auto valueOf = [&](const Extent &extent) {
    return extent.at(Tensor(0), [&](int symbol) { return lengths.all()[symbol].definition; });
  };
  for (auto [position, length] : llvm::enumerate(lengths.all())) {
    const auto symbol = static_cast<int>(position);
    Check check{.kind = ErrorKind::BadObservation, .value = length.definition};
    if (lengths.isFree(symbol)) {
      check.statement = length.name + " must not be negative";
      check.holds = length.definition >= 0;
      atBind.output(core::lengthKey(symbol), length.definition);
    } else {
      const Extent &solution = length.solution;
      const int other = solution.isStatic() ? 0 : solution.terms().begin()->first.front();
      check.statement =
          length.name + " must " +
          (solution.isStatic() ? "be " + std::to_string(solution.constant())
                               : (solution == Extent::symbol(other) ? "equal " : "fit ") +
                                     lengths.all()[other].name);
      check.holds = length.definition == valueOf(solution);
    }
    atBind.check(check);
  }
  for (const auto &[extent, location] : lengths.margins())
    atBind.check({.kind = ErrorKind::BadIndex,
                  .statement =
                      "the data must be long enough for what is taken from it here, so the "
                      "number of elements to spare must not be negative",
                  .location = location,
                  .holds = valueOf(extent) >= 0,
                  .value = valueOf(extent)});
}

struct DeclareLengthsPass : impl::DeclareLengthsBase<DeclareLengthsPass> {
  using Base::Base;

  void runOnOperation() override {
    auto declare = [&](mlir::Operation *model) {
      Emitter atBind(&getContext());
      Lengths lengths(model, withFiles(given, *files), /*fixMinor=*/false, atBind);
      writeLengths(lengths, atBind);
      Declarer declarer(&getContext(), lengths);
      interpret(model, declarer);
      declarer.moveInto(model);
      lengths.noteFixings(model);
      std::vector<int64_t> typical;
      for (int symbol = 0; symbol < std::ssize(lengths.all()); ++symbol)
        typical.push_back(lengths.typical(symbol));
      model->setAttr(typicalAttribute, mlir::DenseI64ArrayAttr::get(&getContext(), typical));
      atBind.moveInto(createModel(
          getOperation(), mlir::SymbolTable::getSymbolName(model).str() + "_lengths", true));
    };
    if (mlir::failed(forEachModel(getOperation(), declare)))
      signalPassFailure();
  }

  Data given;
};

} // namespace

std::unique_ptr<mlir::Pass> createDeclareLengths(Data data) {
  auto pass = std::make_unique<DeclareLengthsPass>();
  pass->given = std::move(data);
  return pass;
}

} // namespace ppl::ir
