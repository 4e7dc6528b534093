#ifndef PPL_DIALECT_TD
#define PPL_DIALECT_TD

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/OpAsmInterface.td"
include "mlir/IR/OpBase.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def PPL_Dialect : Dialect {
  let name = "ppl";
  let cppNamespace = "::ppl::ir";
  let summary = "Probabilistic models: sites, plates, distributions and tensor operations";
  let description = [{
    A `ppl.model` is a list of ops on tensors of `f64`, `i64` and `i1`. Elementwise
    arithmetic is upstream's `arith` and `math`, whose operands must have one shape; `ppl.broadcast`
    makes them so. A size is a `tensor<i64>`, and a `?` in a type is fixed by the data.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::math::MathDialect"];
  let useDefaultTypePrinterParser = 1;
  let extraClassDeclaration = [{
    /// The last Error that became a diagnostic, for the C++ API to rethrow with its kind and site.
    std::optional<::ppl::Error> lastError;
  }];
}

class PPL_Type<string name, string keyword, string text> : TypeDef<PPL_Dialect, name> {
  let mnemonic = keyword;
  let summary = text;
}
def PPL_DistType : PPL_Type<"Dist", "dist", "a distribution">;
def PPL_SupportType : PPL_Type<"Support", "support", "a set of values">;
def PPL_TransformType : PPL_Type<"Transform", "transform", "a bijection">;
def PPL_PlateType : PPL_Type<"Plate", "plate", "a plate">;

// An upstream constraint, under words that read well after "must be" in an error.
class PPL_Reworded<Type type, string words> : Type<type.predicate, words, type.cppType>;

def PPL_Tensor : PPL_Reworded<RankedTensorOf<[F64, I64, I1]>, "a ranked tensor of f64, i64 or i1">;
def PPL_Numbers : PPL_Reworded<RankedTensorOf<[F64, I64]>, "a ranked tensor of f64 or i64">;
def PPL_Reals : PPL_Reworded<RankedTensorOf<[F64]>, "a ranked tensor of f64">;
def PPL_Booleans : PPL_Reworded<RankedTensorOf<[I1]>, "a ranked tensor of i1">;
def PPL_Size : Type<0DTensorOf<[I64]>.predicate, "a size, tensor<i64>", "::mlir::RankedTensorType">,
               BuildableType<"::mlir::RankedTensorType::get({}, $_builder.getI64Type())">;

class PPL_Op<string mnemonic, list<Trait> traits = []> : Op<PPL_Dialect, mnemonic, traits>;

// An op in a model, or in one of its loops.
class PPL_BodyOp<string mnemonic, list<Trait> traits = []>
    : PPL_Op<mnemonic, traits # [ParentOneOf<
        ["ModelOp", "ScanOp", "RecurrenceOp", "WhileOp", "WithGradientOp"]>]>;

// In a loop that was rolled up from steps written out, the name that a site had in each. If such
// loops nest, the list is in row-major order.
defvar PPL_StepNames = OptionalAttr<StrArrayAttr>;

// An op whose result prints under the name in its `name` attribute.
class PPL_NamedOp<string mnemonic, list<Trait> traits = []>
    : PPL_BodyOp<mnemonic, traits # [DeclareOpInterfaceMethods<OpAsmOpInterface, ["getAsmResultNames"]>]> {
  let extraClassDefinition = [{
    void $cppClass::getAsmResultNames(::mlir::OpAsmSetValueNameFn setName) {
      setName(getResult(), getName());
    }
  }];
}

#endif
