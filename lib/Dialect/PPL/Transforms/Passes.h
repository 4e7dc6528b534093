#pragma once

#include "Dialect/PPL/Transforms/Lengths/OpenLengths.h"
#include "Model/Transport.h"
#include "ppl/Data/Data.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace ppl::ir {

inline llvm::cl::ValuesClass openLengthsValues() {
  return llvm::cl::values(clEnumValN(OpenLengths::None, "none", "Fix every size"),
                          clEnumValN(OpenLengths::Major, "major", "Leave the long ones open"),
                          clEnumValN(OpenLengths::All, "all", "Leave open all that can be"));
}

/// The three functions of a Transport.
enum class TransportFunction : uint8_t { Density, Restore, Survey };

inline llvm::cl::ValuesClass transportFunctionValues() {
  return llvm::cl::values(
      clEnumValN(TransportFunction::Density, "density", "The model in the new coordinates"),
      clEnumValN(TransportFunction::Restore, "restore", "The map from those to the old"),
      clEnumValN(TransportFunction::Survey, "survey", "Its inverse, and the readings"));
}

#define GEN_PASS_DECL
#include "Dialect/PPL/Transforms/Passes.h.inc"

/// Whether --ppl-enumerate has anything to do.
bool hasEnumeratedSites(mlir::Operation *model);

/// These passes on data in memory.
std::unique_ptr<mlir::Pass> createSpecialize(Data data, OpenLengths open = OpenLengths::None);
std::unique_ptr<mlir::Pass> createDeclareLengths(Data data);
std::unique_ptr<mlir::Pass> createFoldData(Data data);
std::unique_ptr<mlir::Pass> createReduceData(Data data, bool shrink);

/// What --ppl-choose-coordinates has made.
struct TransportReport {
  ppl::detail::TransportLayout layout;
  /// The inputs that are coordinates, and not coefficients.
  std::vector<std::string> coordinates;
};
/// With `integrate` on. The report must outlive the pass.
std::unique_ptr<mlir::Pass> createChooseCoordinates(Data data, TransportFunction function,
                                                    TransportReport &report);

/// The data of a pass: what it was given in memory, and then its files.
inline Data withFiles(Data data, llvm::ArrayRef<std::string> files) {
  for (const std::string &file : files)
    data.merge(Data::load(file));
  return data;
}

/// The attribute of a model in which --ppl-reduce-data lists what it has done.
inline constexpr llvm::StringLiteral rewritesAttribute = "ppl.rewrites";
/// That which lists the changes of coordinates.
inline constexpr llvm::StringLiteral coordinatesAttribute = "ppl.coordinates";
/// That which says why some sizes could not stay open.
inline constexpr llvm::StringLiteral fixedAttribute = "ppl.fixed";
/// That which gives the value of each open length that code is to be tuned for.
inline constexpr llvm::StringLiteral typicalAttribute = "ppl.typical";

#define GEN_PASS_REGISTRATION
#include "Dialect/PPL/Transforms/Passes.h.inc"

} // namespace ppl::ir
