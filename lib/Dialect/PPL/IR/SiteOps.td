// Distributions, plates and sites. A site has an effect, so no pass merges two or drops one.

include "Dialect.td"

// A constructor call. `literals` holds each argument that is a number or a shape, and a unit
// attribute for each that is an operand.
class PPL_CallOp<string mnemonic, Type type> : PPL_BodyOp<mnemonic, [Pure]> {
  let arguments = (ins StrAttr:$callee, StrArrayAttr:$names, ArrayAttr:$literals,
                       Variadic<AnyType>:$arguments);
  let results = (outs type:$result);
  let assemblyFormat = [{
    custom<Keyword>($callee) `` custom<Arguments>($names, $literals, $arguments, type($arguments))
    attr-dict
  }];
  let hasVerifier = 1;
  let extraClassDefinition = [{
    ::llvm::LogicalResult $cppClass::verify() {
      return verifyArguments(*this, getNames(), getLiterals());
    }
  }];
}

def PPL_DistOp : PPL_CallOp<"dist", PPL_DistType> {
  let summary = "A distribution of a named family";
  let description = [{
    Families and parameters have Pyro's names, and parameters broadcast together. It adds nothing to
    the log density until a site uses it.

    ```mlir
    %d = ppl.dist Normal(loc = 0.0, scale = %sigma : tensor<?xf64>)
    %k = ppl.dist Expanded(base = %e : !ppl.dist, batch_shape = [%K, 3])
    ```
  }];
}

def PPL_SupportOp : PPL_CallOp<"support", PPL_SupportType> {
  let summary = "A set of values";
  let description = [{
    One of Pyro's constraints, for a `ppl.param` or as an argument of a distribution.

    ```mlir
    %s = ppl.support interval(lower_bound = 0.0, upper_bound = %top : tensor<f64>)
    ```
  }];
}

def PPL_TransformOp : PPL_CallOp<"transform", PPL_TransformType> {
  let summary = "A bijection, for a transformed distribution";
  let description = [{
    The `transform` argument of the family `Transformed`.

    ```mlir
    %t = ppl.transform AffineTransform(loc = 1.0, scale = 2.0)
    ```
  }];
}

def PPL_ArgumentOp : PPL_BodyOp<"argument", [Pure]> {
  let summary = "The variable of a function that a traced distribution holds";
  let description = [{
    A distribution, a support or a transform that is not built in is lowered to a call whose name
    starts with `traced.`. Its arguments `x` and `y` are variables, and others are computed from them.

    ```mlir
    %x = ppl.argument : tensor<f64>
    %f = arith.negf %x : tensor<f64>
    %true = arith.constant dense<true> : tensor<i1>
    %d = ppl.dist traced.Decay(x = %x : tensor<f64>, log_density = %f : tensor<f64>,
        in_support = %true : tensor<i1>, support = %positive : !ppl.support)
    ```
  }];
  let arguments = (ins Variadic<PPL_Size>:$sizes);
  let results = (outs PPL_Tensor:$result);
  let assemblyFormat = "(`sizes` `(` $sizes^ `)`)? attr-dict `:` type($result)";
}

def PPL_PlateOp : PPL_NamedOp<"plate", [Pure]> {
  let summary = "An axis of conditionally independent elements, or one iteration along it";
  let description = [{
    A plate with a `dim` gives that batch axis its size in each site that is `in` it. One with an
    `iteration`, counted from 1, is a step of a sequential plate and changes no shape.

    ```mlir
    %school = ppl.plate "school" size %J dim -1
    ```
  }];
  let arguments = (ins StrAttr:$name, Variadic<PPL_Size>:$size, DenseI64ArrayAttr:$static_size,
                       OptionalAttr<I64Attr>:$dim, OptionalAttr<I64Attr>:$iteration);
  let results = (outs PPL_PlateType:$result);
  let assemblyFormat = [{
    $name `size` custom<Sizes>($size, $static_size) (`dim` $dim^)? (`iteration` $iteration^)? attr-dict
  }];
  let hasVerifier = 1;
}

def PPL_Scales : PPL_Reworded<TensorOf<[F64]>, "scales, tensors of f64">;
def PPL_Masks : PPL_Reworded<TensorOf<[I1]>, "masks, tensors of i1">;

// A site that adds to the log density.
class PPL_Scored {
  dag scoreOperands = (ins Variadic<PPL_PlateType>:$plates,
                           Variadic<PPL_Scales>:$scales,
                           Variadic<PPL_Masks>:$masks,
                           UnitAttr:$unexpanded, UnitAttr:$widens, UnitAttr:$subtracted,
                           PPL_StepNames:$step_names);
  // Clauses of an oilist, so that they may be written in any order.
  string plateClauses = "`in` $plates | `unexpanded` $unexpanded | ";
  string scoreClauses = [{
    `scale` `(` $scales `:` type($scales) `)` | `mask` `(` $masks `:` type($masks) `)` |
    `widens` $widens | `subtracted` $subtracted
  }];
}

def PPL_SampleOp : PPL_NamedOp<"sample", [AttrSizedOperandSegments]>, PPL_Scored {
  let summary = "A random variable";
  let description = [{
    Adds the log density of its value, times every `scale`, wherever every `mask` is true. A masked
    element adds exactly zero, even if it is NaN.

    The distribution is expanded to the plates, unless the site is `unexpanded`. With no value the
    site is latent. An `observed` value outside the support is an error, and a `replayed` one gives
    -inf. Either broadcasts against the distribution, unless it must be `exact`ly of its shape.
    A `trusted` value lies in the support by construction, and is not tested.
    A scale or a mask may add elements only to a site that `widens`. A latent site that is to
    `enumerate` is summed out. The term of a guide's site is `subtracted`. Clauses come in any order.

    ```mlir
    %z = ppl.sample "z" from %normal in %school : tensor<?xf64>
    %y = ppl.sample "y" from %d in %school observed(%obs : tensor<?xf64>)
        mask(%seen : tensor<?xi1>) : tensor<?xf64>
    ```
  }];
  let arguments = !con((ins StrAttr:$name, PPL_DistType:$dist, Optional<PPL_Tensor>:$observed,
                            Optional<PPL_Tensor>:$replayed, UnitAttr:$exact, UnitAttr:$trusted,
                            UnitAttr:$enumerate),
                       scoreOperands);
  let results = (outs PPL_Tensor:$result);
  let assemblyFormat = "$name `from` $dist oilist(" # plateClauses # [{
    `observed` `(` $observed `:` type($observed) `)` |
    `replayed` `(` $replayed `:` type($replayed) `)` | `exact` $exact | `trusted` $trusted |
    `enumerate` $enumerate |
  }] # scoreClauses # ") attr-dict `:` type($result)";
  let hasVerifier = 1;
}

def PPL_FactorOp : PPL_BodyOp<"factor", [AttrSizedOperandSegments]>, PPL_Scored {
  let summary = "A term of the log density";
  let description = [{
    Adds the sum of `value`, with plates, scales and masks as for `ppl.sample`.

    ```mlir
    ppl.factor "penalty" (%p : tensor<?xf64>) in %edges
    ```
  }];
  let arguments = !con((ins StrAttr:$name, PPL_Reals:$value), scoreOperands);
  let assemblyFormat = "$name ` ` `(` $value `:` type($value) `)` oilist(" # plateClauses #
                       scoreClauses # ") attr-dict";
}

def PPL_DeterministicOp : PPL_NamedOp<"deterministic", [AttrSizedOperandSegments]> {
  let summary = "A named function of other sites";
  let description = [{
    Adds nothing to the log density. If a condition replaces the value, the old one stays as `like`,
    whose shape the new one must have. As in Pyro it counts as observed, so replay leaves it alone, unless
    `--ppl-uncondition` has marked it `unobserved`.

    ```mlir
    %theta = ppl.deterministic "theta" (%t : tensor<?xf64>) in %school : tensor<?xf64>
    ```
  }];
  let arguments = (ins StrAttr:$name, PPL_Tensor:$value, Optional<PPL_Tensor>:$like,
                       Variadic<PPL_PlateType>:$plates, PPL_StepNames:$step_names, UnitAttr:$unobserved);
  let results = (outs PPL_Tensor:$result);
  let assemblyFormat = [{
    $name ` ` `(` $value `:` type($value) `)` (`like` `(` $like^ `:` type($like) `)`)?
    (`in` $plates^)? (`unobserved` $unobserved^)? attr-dict `:` type($result)
  }];
}

def PPL_ParamOp : PPL_NamedOp<"param", [AttrSizedOperandSegments]> {
  let summary = "A learnable parameter, with its present value";
  let description = [{
    Adds nothing to the log density. A `replayed` value takes the place of its own, has the same
    shape, and is never learned. Its scales and masks count only if `--ppl-lift` makes it a latent.

    ```mlir
    %s = ppl.param "s" (%one : tensor<f64>) support %positive : tensor<f64>
    ```
  }];
  let arguments = (ins StrAttr:$name, PPL_Reals:$value, PPL_SupportType:$support,
                       Optional<PPL_Tensor>:$replayed, Variadic<PPL_Scales>:$scales,
                       Variadic<PPL_Masks>:$masks);
  let results = (outs PPL_Reals:$result);
  let assemblyFormat = [{
    $name ` ` `(` $value `:` type($value) `)` `support` $support
    (`replayed` `(` $replayed^ `:` type($replayed) `)`)? (`scale` `(` $scales^ `:` type($scales) `)`)?
    (`mask` `(` $masks^ `:` type($masks) `)`)? attr-dict `:` type($result)
  }];
}
