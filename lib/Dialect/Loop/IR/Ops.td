include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"
include "mlir/IR/SymbolInterfaces.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Loop_Dialect : Dialect {
  let name = "loop";
  let cppNamespace = "::ppl::loop";
  let summary = "Fused loop nests over flat buffers";
  let description = [{
    The level between tensors and vectors. Its arithmetic is on scalars, so a kernel means the same
    whatever lanes and layouts later passes choose. The iterations of a loop are independent, but
    for stores that combine, unless it is `sequential`. This dialect is internal, and is no stable format.

    In a kernel for data of open lengths, an extent, a size, an offset or a stride is only typical if
    the op also has it as a formula, such as `open.extent = affine_map<()[s0] -> (s0 - 1)>`.
  }];
  let dependentDialects = ["::ppl::ir::PPLDialect"];
}

def Loop_Combine : I32EnumAttr<"Combine", "how a store combines with what is there", [
    I32EnumAttrCase<"Add", 0, "add">, I32EnumAttrCase<"Mul", 1, "mul">, I32EnumAttrCase<"Max", 2, "max">,
    I32EnumAttrCase<"Log", 3, "log">, I32EnumAttrCase<"Log1p", 4, "log1p">]> {
  let cppNamespace = "::ppl::loop";
}

def Loop_Element : AnyTypeOf<[F64, I64]>;
def Loop_Buffer : Type<And<[MemRefRankOf<[F64, I64], [1]>.predicate, HasStaticShapePred]>,
                       "a flat buffer of f64 or i64", "::mlir::MemRefType">;
defvar Loop_Count = ConfinedAttr<I64Attr, [IntNonNegative]>;
defvar Loop_Lanes = ConfinedAttr<DefaultValuedAttr<I64Attr, "1">, [IntPositive, IntMaxValue<64>]>;

defvar Loop_InKernel = ParentOneOf<["KernelOp", "ForOp"]>;

class Loop_Op<string mnemonic, list<Trait> traits = []> : Op<Loop_Dialect, mnemonic, traits>;

def Loop_KernelOp : Loop_Op<"kernel", [IsolatedFromAbove, NoRegionArguments, SingleBlock, Symbol]> {
  let summary = "A function from prepared data and inputs to outputs and one number";
  let arguments = (ins SymbolNameAttr:$sym_name, Loop_Count:$input_size, Loop_Count:$output_size,
                       OptionalAttr<I64Attr>:$prepared_size, OptionalAttr<I64Attr>:$scratch_size);
  let regions = (region SizedRegion<1>:$bodyRegion);
  let assemblyFormat = [{
    $sym_name `inputs` $input_size `outputs` $output_size (`prepared` $prepared_size^)?
    (`scratch` $scratch_size^)? attr-dict-with-keyword $bodyRegion
  }];
  let hasRegionVerifier = 1;
}

def Loop_ReturnOp : Loop_Op<"return", [Terminator, HasParent<"KernelOp">]> {
  let summary = "The kernel's number";
  let arguments = (ins F64:$value);
  let assemblyFormat = "$value attr-dict";
}

class Loop_BufferOp<string mnemonic, string text, list<Trait> traits = []> : Loop_Op<mnemonic, traits> {
  let summary = text;
  let results = (outs Loop_Buffer:$result);
}

class Loop_ArgumentOp<string mnemonic, string text>
    : Loop_BufferOp<mnemonic, text, [HasParent<"KernelOp">]> {
  let arguments = (ins Loop_Count:$offset);
  let assemblyFormat = "`at` $offset attr-dict `:` type($result)";
}
def Loop_InputOp : Loop_ArgumentOp<"input", "A range of the kernel's inputs">;
def Loop_OutputOp : Loop_ArgumentOp<"output", "A range of the kernel's outputs">;

def Loop_DataOp : Loop_BufferOp<"data", "An array that bind prepares", [HasParent<"KernelOp">]> {
  let description = [{
    A copy of the elements of the output `key` of the bind model that lie on a grid: from `start`,
    with `extents` points and `strides` along each axis. A point outside the output is zero.
  }];
  let arguments = (ins StrAttr:$key, Loop_Count:$start, DenseI64ArrayAttr:$extents,
                       DenseI64ArrayAttr:$strides, OptionalAttr<I64Attr>:$offset);
  let assemblyFormat = [{
    $key `from` $start `extents` $extents `strides` $strides (`at` $offset^)? attr-dict `:` type($result)
  }];
}

def Loop_LocalOp : Loop_BufferOp<"local", "A temporary array", [Loop_InKernel]> {
  let description = [{
    One that is to `combine` starts as that operation's identity. With `lanes`, each lane has a copy
    of its own. One without an offset in the scratch space lives in registers.

    One for `log` or `log1p` is a single sum, to which a store adds that function of its value. It
    is held as a running product, of which a load or a fold takes the logarithm.
  }];
  let arguments = (ins OptionalAttr<Loop_Combine>:$combine, Loop_Lanes:$lanes,
                       OptionalAttr<I64Attr>:$offset);
  let assemblyFormat = [{
    (`for` $combine^)? (`lanes` $lanes^)? (`at` $offset^)? attr-dict `:` type($result)
  }];
  let hasVerifier = 1;
}

def Loop_ForOp : Loop_Op<"for", [Loop_InKernel, NoTerminator, SingleBlock]> {
  let summary = "A loop from zero to below an extent";
  let description = [{
    With `lanes`, that many iterations run at once as a vector. No loop inside it has lanes too.
    An iteration of a `sequential` loop may read what an earlier one wrote, so it has no lanes,
    although a loop round it may. With `backwards`, it starts at its last index. With `while`, it
    ends early if the first element of that buffer is not positive when an iteration is to begin.
    Where several iterations of a loop round it run at once, it goes on while any of them asks for it.

    What is left after the whole vectors runs under a mask, in vectors of `tail` lanes if that is given.
    A `masked` loop runs all its iterations in that way, so that its body is written only once.

    Lanes that are `spread` take iterations far apart, so that runs of one index in sorted data do
    not wait for each other's stores. With `abreast`, that many iterations go through the body op by op, and share its inner loops.

    A loop with `threads` may run on that many at once, and takes only buffers and constants from
    outside. Each of its iterations runs one chunk of a `chunked` loop directly inside it.

    ```mlir
    loop.for %i < 3020 lanes 8 { ... }
    ```
  }];
  let arguments = (ins Loop_Count:$extent, Loop_Lanes:$lanes, UnitAttr:$unrolled,
                       UnitAttr:$sequential, UnitAttr:$backwards,
                       ConfinedAttr<DefaultValuedAttr<I64Attr, "1">, [IntPositive]>:$abreast,
                       OptionalAttr<Loop_Count>:$threads, UnitAttr:$chunked, UnitAttr:$spread,
                       OptionalAttr<ConfinedAttr<I64Attr, [IntPositive]>>:$tail, UnitAttr:$masked,
                       Optional<Loop_Buffer>:$condition);
  let regions = (region SizedRegion<1>:$bodyRegion);
  let builders = [OpBuilder<(ins "const Count &":$extent)>];
  let skipDefaultBuilders = 1;
  let extraClassDeclaration = [{
    ::mlir::Value getIndex() { return getBody()->getArgument(0); }
    /// The loop whose index a value is, or null.
    static ForOp of(::mlir::Value index);
    Count getExactExtent() { return readCount(*this, "extent", getExtent()); }
    bool isOpen() { return getExactExtent().isOpen(); }
    /// The most iterations of one run: the extent, or the length of a chunk.
    int64_t getLength();
    /// Whether a value is the index, or is defined in the body.
    bool defines(::mlir::Value value) { return getBodyRegion().isAncestor(value.getParentRegion()); }
  }];
  let hasCustomAssemblyFormat = 1;
  let hasVerifier = 1;
}

// An op on the element at `offset` plus the sum of `strides` times `indices`. An index is that of a
// loop, or any integer known to be in range.
class Loop_AccessOp<string mnemonic, string text, string element>
    : Loop_Op<mnemonic, [Loop_InKernel, TypesMatchWith<"the element is the buffer's", "buffer", element,
                                        "::llvm::cast<::mlir::MemRefType>($_self).getElementType()">]> {
  let summary = text;
  dag address = (ins Loop_Buffer:$buffer, Loop_Count:$offset, DenseI64ArrayAttr:$strides,
                     Variadic<I64>:$indices);
  string addressFormat = "$buffer `` custom<Address>($offset, $strides, $indices) ";
  let hasVerifier = 1;
  let extraClassDefinition = [{
    ::llvm::LogicalResult $cppClass::verify() {
      if (getStrides().size() != getIndices().size())
        return emitOpError("needs one stride for each index");
      return verifyAddress(*this, Address::of(*this));
    }
  }];
}

def Loop_LoadOp : Loop_AccessOp<"load", "Reads an element", "result"> {
  let description = [{
    In a loop with lanes, a `packed` load finds those of the other lanes right after that of the first.

    ```mlir
    %x = loop.load %X[0 + 5 * %i + 1 * %k] : memref<15100xf64>
    ```
  }];
  let arguments = !con(address, (ins UnitAttr:$packed));
  let results = (outs Loop_Element:$result);
  let assemblyFormat = addressFormat # "(`packed` $packed^)? attr-dict `:` type($buffer)";
}

def Loop_StoreOp : Loop_AccessOp<"store", "Writes an element, or combines a value into it", "value"> {
  let arguments = !con((ins Loop_Element:$value, OptionalAttr<Loop_Combine>:$combine), address);
  let assemblyFormat = "$value `,` " # addressFormat # "(`by` $combine^)? attr-dict `:` type($buffer)";
}

def Loop_FoldOp : Loop_AccessOp<"fold", "Combines the lanes' copies of an element of a local", "result"> {
  let arguments = address;
  let results = (outs Loop_Element:$result);
  let assemblyFormat = addressFormat # "attr-dict `:` type($buffer)";
}

def Loop_CallOp : Loop_Op<"call", [Loop_InKernel]> {
  let summary = "Calls the array kernel of a primitive on its operands, its result and its work space";
  let arguments = (ins StrAttr:$callee, Variadic<Loop_Buffer>:$buffers, DenseI64ArrayAttr:$sizes);
  let assemblyFormat = "$callee `(` $buffers `)` $sizes attr-dict `:` type($buffers)";
  let hasVerifier = 1;
}
