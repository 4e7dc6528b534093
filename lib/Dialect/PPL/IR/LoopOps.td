// Loops that stay loops.

include "Dialect.td"

def PPL_ScanOp : PPL_BodyOp<"scan", [AttrSizedOperandSegments, SingleBlock]> {
  let summary = "A loop whose steps may hold sites";
  let description = [{
    The body runs once for each step, of which there is at least one. Its first argument counts the
    steps from zero. Each of the others is a carry: the given value in the first step, and later
    what the step before has yielded as `next`. Each result holds one of the `outputs` of every
    step, along a new first axis. So does the value of a site in the body, when seen from outside.

    ```mlir
    %walk = ppl.scan %t < %T carrying(%before = %zero : tensor<f64>) {
      %d = ppl.dist Normal(loc = %before : tensor<f64>, scale = 1.0)
      %x = ppl.sample "x" from %d : tensor<f64>
      ppl.yield next(%x : tensor<f64>) outputs(%x : tensor<f64>)
    } -> tensor<?xf64>
    ```
  }];
  let arguments = (ins Variadic<PPL_Size>:$length,
                       ConfinedAttr<DenseI64ArrayAttr, [DenseArrayCount<1>]>:$static_length,
                       Variadic<PPL_Tensor>:$inits);
  let results = (outs Variadic<PPL_Tensor>:$stacked);
  let regions = (region SizedRegion<1>:$bodyRegion);
  let assemblyFormat = [{
    custom<ScanBody>($length, $static_length, $inits, type($inits), $bodyRegion) attr-dict
    (`->` type($stacked)^)?
  }];
}

def PPL_RecurrenceOp
    : PPL_BodyOp<"recurrence", [AttrSizedOperandSegments, IsolatedFromAbove, Pure, SingleBlock]> {
  let summary = "The carry with which each step of a loop begins";
  let description = [{
    What is left of a `ppl.scan` once all the work that no carry needs is done on whole arrays. The
    first argument of the body is the carry. Each of the others is one step of an input, whose first
    axis has an element for each step, or one for all. Sizes in the body are static. `backwards`
    starts at the last step.

    ```mlir
    %s = ppl.recurrence (%c = %zero : tensor<f64>, %x = %xs : tensor<9xf64>) {
      %sum = arith.addf %c, %x : tensor<f64>
      ppl.yield next(%sum : tensor<f64>)
    } -> tensor<9xf64>
    ```
  }];
  let arguments = (ins Variadic<PPL_Tensor>:$arguments, Variadic<PPL_Size>:$sizes, UnitAttr:$backwards);
  let results = (outs PPL_Tensor:$result);
  let regions = (region SizedRegion<1>:$bodyRegion);
  let assemblyFormat = [{
    (`backwards` $backwards^)? (`sizes` `(` $sizes^ `)`)? ` `
    `` custom<RecurrenceBody>($arguments, type($arguments), $bodyRegion) attr-dict `->` type($result)
  }];
}

def PPL_YieldOp : PPL_Op<"yield", [AttrSizedOperandSegments, Pure, Terminator,
                                   ParentOneOf<["ScanOp", "RecurrenceOp"]>]> {
  let summary = "Ends a step of a loop";
  let arguments = (ins Variadic<PPL_Tensor>:$next, Variadic<PPL_Tensor>:$outputs);
  let assemblyFormat = [{
    (`next` `(` $next^ `:` type($next) `)`)? (`outputs` `(` $outputs^ `:` type($outputs) `)`)? attr-dict
  }];
}

def PPL_ChainOp : PPL_BodyOp<"chain", [Pure]> {
  let summary = "The logarithm of the sum over all paths through a chain of states";
  let description = [{
    A path z weighs the product of `emissions[..., z[t], t]` and, from t = 1 on, of
    `transitions[..., z[t - 1], z[t], t]`, whose last axis may have size 1. Both tables are
    logarithms. Each weight is also multiplied by its gate, which is exactly 1 or 0: through a gate,
    a probability of zero keeps its gradient.

    ```mlir
    %total = ppl.chain %e gated %eg, %t gated %tg : tensor<3x50xf64>, tensor<3x50xf64>,
        tensor<3x3x1xf64>, tensor<3x3x1xf64> -> tensor<f64>
    ```
  }];
  let arguments = (ins PPL_Reals:$emissions, PPL_Reals:$emission_gates, PPL_Reals:$transitions,
                       PPL_Reals:$transition_gates);
  let results = (outs PPL_Reals:$result);
  let assemblyFormat = [{
    $emissions `gated` $emission_gates `,` $transitions `gated` $transition_gates attr-dict
    `:` type(operands) `->` type($result)
  }];
}
