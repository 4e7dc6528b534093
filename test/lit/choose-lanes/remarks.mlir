// RUN: ppl-opt %s --ppl-choose-lanes=width=4 --show-remarks -o /dev/null 2>&1 \
// RUN:   | FileCheck %s --implicit-check-not=remark:

loop.kernel @called inputs 1000 outputs 1000 {
  %input = loop.input at 0 : memref<1000xf64>
  %output = loop.output at 0 : memref<1000xf64>
  loop.for %i < 1000 {
    %x = loop.load %input[0 + 1 * %i] : memref<1000xf64>
    // CHECK: remarks.mlir:[[@LINE+1]]{{.*}} normal_quantile has no vector form
    %y = ppl.function "normal_quantile"(%x) : f64
    loop.store %y, %output[0 + 1 * %i] : memref<1000xf64>
  }
  %zero = arith.constant 0.0 : f64
  loop.return %zero
}

loop.kernel @strided inputs 1000000 outputs 0 {
  %input = loop.input at 0 : memref<1000000xf64>
  %sum = loop.local for add : memref<1xf64>
  loop.for %i < 100000 {
    // CHECK: remarks.mlir:[[@LINE+1]]{{.*}} the elements along an axis of 100000 lie apart
    %x = loop.load %input[0 + 10 * %i] : memref<1000000xf64>
    loop.store %x, %sum[0] by add : memref<1xf64>
  }
  %result = loop.load %sum[0] : memref<1xf64>
  loop.return %result
}
