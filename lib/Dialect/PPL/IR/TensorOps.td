// The tensor primitives that upstream has no op for. Axes count from zero, or from -1 at the end,
// and `sizes` gives each `?` of the result.

include "Dialect.td"
include "mlir/Interfaces/InferTypeOpInterface.td"

// These also apply to the scalars and vectors of the loop level.
class PPL_ElementwiseOp<string mnemonic, string text>
    : PPL_Op<mnemonic, [Pure, SameOperandsAndResultType]> {
  let summary = text;
  let arguments = (ins FloatLike:$operand);
  let results = (outs FloatLike:$result);
  let assemblyFormat = "operands attr-dict `:` type($result)";
}

def PPL_SigmoidOp : PPL_ElementwiseOp<"sigmoid", "1 / (1 + exp(-x))">;
def PPL_SoftplusOp : PPL_ElementwiseOp<"softplus", "log(1 + exp(x))">;
def PPL_LgammaOp : PPL_ElementwiseOp<"lgamma", "The logarithm of the gamma function's magnitude">;
def PPL_DigammaOp : PPL_ElementwiseOp<"digamma", "The derivative of lgamma">;
def PPL_LogNdtrOp : PPL_ElementwiseOp<"log_ndtr", "The logarithm of the normal distribution function">;
def PPL_LogNdtrSlopeOp : PPL_ElementwiseOp<"log_ndtr_slope", "The derivative of log_ndtr">;
def PPL_DetachOp : PPL_ElementwiseOp<"detach", "The operand, with no gradient">;
def PPL_MulOrZeroOp : PPL_ElementwiseOp<"mul_or_zero", "lhs * rhs, but zero wherever lhs is"> {
  let description = [{
    The result is zero there even if `rhs` is infinite or NaN, as `x log y` needs at `x = 0`.

    ```mlir
    %t = ppl.mul_or_zero %count, %log_rate : tensor<?xf64>
    ```
  }];
  let arguments = (ins FloatLike:$lhs, FloatLike:$rhs);
}
def PPL_PolygammaOp : PPL_ElementwiseOp<"polygamma", "A derivative of digamma"> {
  let description = [{
    The work grows with the order, which is at most 1000.

    ```mlir
    %trigamma = ppl.polygamma %x order 1 : tensor<f64>
    ```
  }];
  let arguments = (ins FloatLike:$operand,
                       ConfinedAttr<I64Attr, [IntPositive, IntMaxValue<1000>]>:$order);
  let assemblyFormat = "$operand `order` $order attr-dict `:` type($result)";
}

def PPL_FunctionOp : PPL_ElementwiseOp<"function", "An elementwise primitive that has no op of its own"> {
  let description = [{
    ```mlir
    %angle = ppl.function "atan"(%slope) : tensor<?xf64>
    ```
  }];
  let arguments = (ins StrAttr:$callee, Variadic<FloatLike>:$arguments);
  let assemblyFormat = "$callee `(` $arguments `)` attr-dict `:` type($result)";
}

class PPL_TensorOp<string mnemonic, string text, list<Trait> traits = []>
    : PPL_BodyOp<mnemonic, traits # [Pure]> {
  let summary = text;
  let results = (outs PPL_Tensor:$result);
  string sizesFormat = "(`sizes` `(` $sizes^ `)`)? ";
  string unaryTypes = "attr-dict `:` type($operand) `->` type($result)";
}

def PPL_SizeOp : PPL_TensorOp<"size", "The size of an axis"> {
  let description = [{
    ```mlir
    %rows = ppl.size %X[0] : tensor<?x3xf64>
    ```
  }];
  let arguments = (ins PPL_Tensor:$operand, I64Attr:$axis);
  let results = (outs PPL_Size:$result);
  let assemblyFormat = "$operand `[` $axis `]` attr-dict `:` type($operand)";
}

class PPL_ResizeOp<string mnemonic, string text> : PPL_TensorOp<mnemonic, text> {
  let arguments = (ins PPL_Tensor:$operand, Variadic<PPL_Size>:$sizes);
  let assemblyFormat = "$operand " # sizesFormat # unaryTypes;
}
def PPL_BroadcastOp : PPL_ResizeOp<"broadcast", "Repeats a tensor, by NumPy's rules"> {
  let description = [{
    Axes are matched from the right. New ones, and those of size 1, repeat.

    ```mlir
    %means = ppl.broadcast %mu sizes(%n) : tensor<f64> -> tensor<?xf64>
    ```
  }];
}
def PPL_ReshapeOp : PPL_ResizeOp<"reshape", "The same elements in another shape"> {
  let description = [{
    Elements are in row-major order.

    ```mlir
    %column = ppl.reshape %x sizes(%n) : tensor<?xf64> -> tensor<?x1xf64>
    ```
  }];
}

def PPL_TransposeOp : PPL_TensorOp<"transpose", "Axis i of the result is axis order[i] of the operand"> {
  let description = [{
    ```mlir
    %t = ppl.transpose %m order [1, 0] : tensor<2x3xf64> -> tensor<3x2xf64>
    ```
  }];
  let arguments = (ins PPL_Tensor:$operand, DenseI64ArrayAttr:$order);
  let assemblyFormat = "$operand `order` $order " # unaryTypes;
}

def PPL_SliceOp : PPL_TensorOp<"slice", "A range of one axis"> {
  let description = [{
    ```mlir
    %tail = ppl.slice %x axis 0 from 1 length %n : tensor<?xf64> -> tensor<?xf64>
    ```
  }];
  let arguments = (ins PPL_Tensor:$operand, I64Attr:$axis, Variadic<PPL_Size>:$range,
                       ConfinedAttr<DenseI64ArrayAttr, [DenseArrayCount<2>]>:$static_range);
  let assemblyFormat = "$operand `axis` $axis custom<Range>($range, $static_range) " # unaryTypes;
}

def PPL_IotaOp : PPL_TensorOp<"iota", "The integers from 0 to below a size"> {
  let description = [{
    ```mlir
    %i = ppl.iota sizes(%n) : tensor<?xi64>
    ```
  }];
  let arguments = (ins Variadic<PPL_Size>:$sizes);
  let results = (outs PPL_Reworded<1DTensorOf<[I64]>, "a vector of i64">:$result);
  let assemblyFormat = sizesFormat # "attr-dict `:` type($result)";
}

def PPL_AssembleOp : PPL_TensorOp<"assemble", "The sum of parts, each placed along an axis among zeros",
                                  [AttrSizedOperandSegments]> {
  let description = [{
    Parts that follow one another make a concatenation.

    ```mlir
    %v = ppl.assemble %a, %b axis 0 at 0, 2 : tensor<2xf64>, tensor<1xf64> -> tensor<3xf64>
    ```
  }];
  let arguments = (ins Variadic<PPL_Numbers>:$parts, I64Attr:$axis, Variadic<PPL_Size>:$starts,
                       DenseI64ArrayAttr:$static_starts, Variadic<PPL_Size>:$sizes);
  let assemblyFormat = "$parts `axis` $axis `at` custom<Sizes>($starts, $static_starts) " #
                       sizesFormat # "attr-dict `:` type($parts) `->` type($result)";
}

def PPL_GatherOp : PPL_TensorOp<"gather", "The elements that an index picks along one axis"> {
  let description = [{
    The operands have one rank, and their other axes broadcast together. An index out of range is an
    error at bind or, if it depends on an input, makes the objective -inf.

    ```mlir
    %e = ppl.gather %a[%group] axis 0 : tensor<?xf64>[tensor<?xi64>] -> tensor<?xf64>
    ```
  }];
  let arguments = (ins PPL_Tensor:$operand, PPL_Numbers:$index, I64Attr:$axis);
  let assemblyFormat = [{
    $operand `[` $index `]` `axis` $axis attr-dict `:` type($operand) `[` type($index) `]` `->` type($result)
  }];
}

def PPL_ScatterAddOp : PPL_TensorOp<"scatter_add", "The transpose of gather: sums by index"> {
  let description = [{
    The index broadcasts to the operand. Other axes that have size 1 in the result are summed too.

    ```mlir
    %totals = ppl.scatter_add %y[%group] axis 0 : tensor<?xf64>[tensor<?xi64>] -> tensor<4xf64>
    ```
  }];
  let arguments = (ins PPL_Numbers:$operand, PPL_Numbers:$index, I64Attr:$axis,
                       Variadic<PPL_Size>:$sizes);
  let assemblyFormat = "$operand `[` $index `]` `axis` $axis " # sizesFormat #
                       "attr-dict `:` type($operand) `[` type($index) `]` `->` type($result)";
}

class PPL_ReductionOp<string mnemonic, string text> : PPL_TensorOp<mnemonic, text> {
  let arguments = (ins PPL_Numbers:$operand, DenseI64ArrayAttr:$axes);
  let assemblyFormat = "$operand `over` $axes " # unaryTypes;
}
def PPL_SumOp : PPL_ReductionOp<"sum", "The sum over some axes, which are dropped"> {
  let description = [{
    ```mlir
    %totals = ppl.sum %m over [1] : tensor<2x3xf64> -> tensor<2xf64>
    ```
  }];
}
def PPL_ProdOp : PPL_ReductionOp<"prod", "The product over some axes, which are dropped">;
def PPL_MaxOp : PPL_ReductionOp<"max", "The maximum over some axes, which are dropped">;

def PPL_CumsumOp : PPL_TensorOp<"cumsum", "Running sums along an axis"> {
  let description = [{
    Element i is the sum of those up to i or, `backwards`, of those from i on.

    ```mlir
    %walk = ppl.cumsum %steps axis 0 : tensor<?xf64> -> tensor<?xf64>
    ```
  }];
  let arguments = (ins PPL_Numbers:$operand, I64Attr:$axis, UnitAttr:$backwards);
  let assemblyFormat = "$operand `axis` $axis (`backwards` $backwards^)? " # unaryTypes;
}

def PPL_MatmulOp : PPL_TensorOp<"matmul", "NumPy's matrix product"> {
  let description = [{
    A vector is a row on the left and a column on the right. Leading axes broadcast together.

    ```mlir
    %eta = ppl.matmul %X, %beta : tensor<?x3xf64>, tensor<3xf64> -> tensor<?xf64>
    ```
  }];
  let arguments = (ins PPL_Reals:$lhs, PPL_Reals:$rhs);
  let assemblyFormat = "$lhs `,` $rhs attr-dict `:` type($lhs) `,` type($rhs) `->` type($result)";
}

def PPL_CholeskyOp : PPL_TensorOp<"cholesky", "The lower Cholesky factor, or NaN if there is none"> {
  let description = [{
    The matrices are the last two axes.

    ```mlir
    %L = ppl.cholesky %covariance : tensor<3x3xf64> -> tensor<3x3xf64>
    ```
  }];
  let arguments = (ins PPL_Reals:$operand);
  let assemblyFormat = "$operand " # unaryTypes;
}

def PPL_SolveTriangularOp : PPL_TensorOp<"solve_triangular", "The x with lower x = rhs"> {
  let description = [{
    Both operands are matrices. With `transposed`, it solves with the transpose of `lower`.

    ```mlir
    %x = ppl.solve_triangular %L, %b : tensor<3x3xf64>, tensor<3x1xf64> -> tensor<3x1xf64>
    ```
  }];
  let arguments = (ins PPL_Reals:$lower, PPL_Reals:$rhs, UnitAttr:$transposed);
  let assemblyFormat = [{
    $lower (`transposed` $transposed^)? `,` $rhs attr-dict `:` type($lower) `,` type($rhs) `->` type($result)
  }];
}

def PPL_KernelOp : PPL_TensorOp<"kernel", "A primitive on whole arrays that has no op of its own"> {
  let description = [{
    The numbers in brackets are its options. A name that `lower` writes is part of the format, and
    one that only passes write is not.

    ```mlir
    %r = ppl.kernel "cholesky_inverse"(%L) [] : tensor<9x9xf64> -> tensor<9x9xf64>
    ```
  }];
  let arguments = (ins StrAttr:$callee, Variadic<PPL_Tensor>:$arguments, DenseI64ArrayAttr:$options);
  let assemblyFormat = "$callee `(` $arguments `)` $options attr-dict `:` type($arguments) `->` type($result)";
}
