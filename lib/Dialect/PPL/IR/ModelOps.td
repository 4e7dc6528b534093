// The model, and what goes into it and comes out of it.

include "Dialect.td"
include "mlir/IR/BuiltinAttributeInterfaces.td"
include "mlir/IR/SymbolInterfaces.td"

def PPL_ModelOp : PPL_Op<"model", [IsolatedFromAbove, NoRegionArguments, NoTerminator, SingleBlock,
                                   Symbol, HasParent<"::mlir::ModuleOp">]> {
  let summary = "A model, whose log density is the sum of those of its sites";
  let description = [{
    `version` is that of the IR format. A file of a later version than the reader's is refused.
    A model marked `at_bind` holds the work that another needs done once for each set of data.

    ```mlir
    ppl.model @coin version 1 {
      %prior = ppl.dist Beta(concentration1 = 2.0, concentration0 = 2.0)
      %p = ppl.sample "p" from %prior : tensor<f64>
    }
    ```
  }];
  let arguments = (ins SymbolNameAttr:$sym_name, I64Attr:$version, UnitAttr:$at_bind);
  let regions = (region SizedRegion<1>:$bodyRegion);
  let assemblyFormat = "$sym_name custom<Version>($version) (`at_bind` $at_bind^)? " #
                       "attr-dict-with-keyword custom<Body>($bodyRegion)";
  let extraClassDeclaration = [{
    static constexpr int64_t currentVersion = 1;
  }];
  let hasVerifier = 1;
  let hasRegionVerifier = 1;
}

def PPL_DataOp : PPL_NamedOp<"data", [Pure]> {
  let summary = "An entry of the data";
  let description = [{
    The entry must have the rank and the static sizes of the type, and numbers that its element
    type holds exactly. An unranked one can only be the scale or the mask of a site. `sizes` is
    left by `--ppl-declare-lengths`, and gives each `?`.

    ```mlir
    %sigma = ppl.data "sigma" : tensor<?xf64>
    ```
  }];
  let arguments = (ins StrAttr:$name, Variadic<PPL_Size>:$sizes);
  let results = (outs PPL_Reworded<TensorOf<[F64, I64, I1]>, "a tensor of f64, i64 or i1">:$result);
  let assemblyFormat = "$name (`sizes` `(` $sizes^ `)`)? attr-dict `:` type($result)";
}

def PPL_InputOp : PPL_NamedOp<"input"> {
  let summary = "An argument of the compiled code";
  let description = [{
    Inputs lie one after another in the code's flat argument. `sizes` gives each `?`.

    ```mlir
    %z = ppl.input "z" sizes(%J) : tensor<?xf64>
    ```
  }];
  let arguments = (ins StrAttr:$name, Variadic<PPL_Size>:$sizes);
  let results = (outs PPL_Tensor:$result);
  let assemblyFormat = "$name (`sizes` `(` $sizes^ `)`)? attr-dict `:` type($result)";
}

def PPL_OutputOp : PPL_BodyOp<"output"> {
  let summary = "A result of the compiled code";
  let description = [{
    Outputs lie one after another in the code's flat result.

    ```mlir
    ppl.output "mean" %m : tensor<3xf64>
    ```
  }];
  let arguments = (ins StrAttr:$name, PPL_Tensor:$value, PPL_StepNames:$step_names);
  let assemblyFormat = "$name $value attr-dict `:` type($value)";
}

def PPL_ObjectiveOp : PPL_BodyOp<"objective"> {
  let summary = "The scalar that compiled code returns, and that is differentiated";
  let description = [{
    A model has at most one. The log density of any sites is added to it.

    ```mlir
    ppl.objective %log_density : tensor<f64>
    ```
  }];
  let arguments = (ins PPL_Reworded<0DTensorOf<[F64]>, "a scalar, tensor<f64>">:$value);
  let assemblyFormat = "$value attr-dict `:` type($value)";
}

def PPL_CheckOp : PPL_BodyOp<"check"> {
  let summary = "A condition that must hold for every element";
  let description = [{
    One that depends on data alone is tested at bind, and fails with an error that shows the element
    of `value` at fault. One that depends on an input is tested in each evaluation, and makes the
    objective -inf. Each element of `holds` speaks for the last `event_rank` axes of `value`.
    The keyword gives the kind of the error: `index`, `value`, `parameter`, `scale`, `mask` or
    `common_scale`.

    ```mlir
    ppl.check parameter "Normal: scale must be positive" at "y"
        %holds : tensor<8xi1> of %sigma : tensor<8xf64>
    ```
  }];
  let arguments = (ins PPL_Booleans:$holds, PPL_Tensor:$value, StrAttr:$kind, StrAttr:$statement,
                       OptionalAttr<StrAttr>:$site,
                       ConfinedAttr<DefaultValuedAttr<I64Attr, "0">, [IntNonNegative]>:$event_rank,
                       PPL_StepNames:$step_names);
  let assemblyFormat = [{
    custom<Keyword>($kind) $statement (`at` $site^)? $holds `:` type($holds)
    `of` $value `:` type($value) (`event_rank` $event_rank^)? attr-dict
  }];
}

def PPL_AssumeOp : PPL_BodyOp<"assume"> {
  let summary = "A value of the data that the rest of the model was made for";
  let description = [{
    Left where C++ took a number out of the data while the model was traced, or where a size was
    fixed. Data that gives another value is refused.

    ```mlir
    ppl.assume %n : tensor<i64> is dense<8> : tensor<i64>
    ```
  }];
  let arguments = (ins PPL_Tensor:$value, ElementsAttr:$expected);
  let assemblyFormat = "$value `:` type($value) `is` $expected attr-dict";
}
