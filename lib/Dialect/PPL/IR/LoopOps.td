// Loops that stay loops, and the other ops with regions.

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
  let summary = "The carries with which each step of a loop begins";
  let description = [{
    What is left of a `ppl.scan` once all the work that no carry needs is done on whole arrays. The
    first arguments of the body are the carries, each of which has a result. Each of the others is
    one step of an input, whose first axis has an element for each step, or one for all. The body
    may also yield outputs, and a further result holds each of those for all steps. Sizes in the body
    are static. `backwards` starts at the last step. With several carries, the inputs are set apart:
    `(carries...) over (inputs...)`.

    ```mlir
    %s = ppl.recurrence (%c = %zero : tensor<f64>, %x = %xs : tensor<9xf64>) {
      %sum = arith.addf %c, %x : tensor<f64>
      ppl.yield next(%sum : tensor<f64>)
    } -> tensor<9xf64>
    ```
  }];
  let arguments = (ins Variadic<PPL_Tensor>:$arguments, Variadic<PPL_Size>:$sizes, UnitAttr:$backwards);
  let results = (outs Variadic<PPL_Tensor>:$stacked);
  let regions = (region SizedRegion<1>:$bodyRegion);
  let assemblyFormat = [{
    (`backwards` $backwards^)? (`sizes` `(` $sizes^ `)`)? ` `
    `` custom<RecurrenceBody>($arguments, type($arguments), $bodyRegion) attr-dict `->` type($stacked)
  }];
}

def PPL_WhileOp : PPL_BodyOp<"while", [AttrSizedOperandSegments, Pure, SingleBlock]> {
  let summary = "A loop that runs while any element of its first carry is true";
  let description = [{
    The results are the last carries, and then the number of steps. If the first carry has several
    elements, the body must leave alone those of the other carries that belong to a false one. A
    loop that would pass its limit is an error at bind or, if it depends on an input, makes the
    objective -inf.

    With `history`, which derivatives use, a further result for each carry has the value with which
    each step began, along a first axis as long as the limit. The rest of that axis is unspecified.

    ```mlir
    %r:3 = ppl.while at most 50 (%more = %true : tensor<i1>, %x = %zero : tensor<f64>) {
      %next = math.cos %x : tensor<f64>
      %moves = arith.cmpf one, %x, %next : tensor<f64>
      ppl.yield next(%moves, %next : tensor<i1>, tensor<f64>)
    } -> tensor<i1>, tensor<f64>, tensor<i64>
    ```
  }];
  let arguments = (ins Variadic<PPL_Size>:$limit,
                       ConfinedAttr<DenseI64ArrayAttr, [DenseArrayCount<1>]>:$static_limit,
                       Variadic<PPL_Tensor>:$inits, UnitAttr:$history);
  let results = (outs Variadic<PPL_Tensor>:$lasts);
  let regions = (region SizedRegion<1>:$bodyRegion);
  let assemblyFormat = [{
    (`history` $history^)? `at` `most` custom<Sizes>($limit, $static_limit)
    custom<WhileBody>($inits, type($inits), $bodyRegion) attr-dict `->` type($lasts)
  }];
}

def PPL_WithGradientOp : PPL_BodyOp<"with_gradient", [Pure, SingleBlock]> {
  let summary = "A value whose derivatives are given by a region";
  let description = [{
    The result is the first operand, through which no derivative goes. The others are the arguments
    of the function that has made it. The body takes those, and the gradient by the value, in which
    it must be linear. Its outputs are the gradients by the arguments, and are summed over the axes
    along which an argument was broadcast.

    ```mlir
    %root = math.sqrt %two : tensor<f64>
    %r = ppl.with_gradient %g by (%y = %root : tensor<f64>, %x = %two : tensor<f64>) {
      %twice = arith.addf %y, %y : tensor<f64>
      %slope = arith.divf %g, %twice : tensor<f64>
      ppl.yield outputs(%slope : tensor<f64>)
    } -> tensor<f64>
    ```
  }];
  let arguments = (ins Variadic<PPL_Tensor>:$arguments);
  let results = (outs PPL_Reals:$result);
  let regions = (region SizedRegion<1>:$bodyRegion);
  let assemblyFormat = [{
    custom<GradientBody>($arguments, type($arguments), $bodyRegion) attr-dict `->` type($result)
  }];
}

def PPL_YieldOp : PPL_Op<"yield", [AttrSizedOperandSegments, Pure, Terminator,
                                   ParentOneOf<["ScanOp", "RecurrenceOp", "WhileOp",
                                                "WithGradientOp"]>]> {
  let summary = "Ends a region";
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
