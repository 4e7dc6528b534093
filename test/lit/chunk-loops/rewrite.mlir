// RUN: ppl-opt %s --ppl-chunk-loops=threads=3 | FileCheck %s
// RUN: ppl-opt %s --ppl-chunk-loops=threads=3 --ppl-plan-memory --ppl-lower-loops \
// RUN:   | FileCheck %s --check-prefix=LOWERED

// RUN: not ppl-opt %s --ppl-chunk-loops=threads=-1 2>&1 | FileCheck %s --check-prefix=NEGATIVE
// NEGATIVE: error: the number of threads cannot be negative

// CHECK-LABEL: @large
// CHECK:       %[[OUTPUT:.+]] = loop.output
// CHECK:       %[[SUM:.+]] = loop.local for add
// CHECK:       %[[PARTS:.+]] = loop.local : memref<32xf64>
// CHECK:       loop.store %{{.+}}, %[[PASSED:.+]][0]
// CHECK-NEXT:  loop.for %[[CHUNK:.+]] < 32 threads 3 {
// CHECK-NEXT:  loop.load %[[PASSED]][0]
// CHECK-NEXT:  %[[OWN:.+]] = loop.local for add
// CHECK-NEXT:  loop.for %{{.+}} < 1000000 chunked {
// CHECK:       loop.store %{{.+}}, %[[OUTPUT]][0 + 1 *
// CHECK:       loop.store %{{.+}}, %[[OWN]][0] by add
// CHECK:       loop.store %{{.+}}, %[[PARTS]][0 + 1 * %[[CHUNK]]]
// CHECK:       loop.for %{{.+}} < 32 {
// CHECK-NEXT:  loop.load %[[PARTS]]
// CHECK-NEXT:  loop.store %{{.+}}, %[[SUM]][0] by add

// LOWERED-LABEL: func.func @large(
// LOWERED:       constant @large.chunk0
// LOWERED:       call @ppl_run_chunks
// LOWERED-LABEL: func.func private @large.chunk0
// LOWERED-NOT:   {{1000000|31296}}
// LOWERED:       return
loop.kernel @large inputs 1000001 outputs 1000000 {
  %input = loop.input at 0 : memref<1000001xf64>
  %output = loop.output at 0 : memref<1000000xf64>
  %sum = loop.local for add : memref<1xf64>
  %scale = loop.load %input[0] : memref<1000001xf64>
  loop.for %i < 1000000 {
    %x = loop.load %input[1 + 1 * %i] : memref<1000001xf64>
    %y = math.powf %x, %scale : f64
    loop.store %y, %output[0 + 1 * %i] : memref<1000000xf64>
    loop.store %y, %sum[0] by add : memref<1xf64>
  }
  %result = loop.load %sum[0] : memref<1xf64>
  loop.return %result
}

// The first is small. In the others, each chunk would need its own copy of a long array.
// CHECK-LABEL: @left_whole
// CHECK-NOT:   threads
loop.kernel @left_whole inputs 1000000 outputs 0 {
  %input = loop.input at 0 : memref<1000000xf64>
  %index = loop.data "index" from 0 extents [1000000] strides [1] : memref<1000000xi64>
  %sums = loop.local for add : memref<1000001xf64>
  loop.for %i < 1000 {
    %x = loop.load %input[0 + 1 * %i] : memref<1000000xf64>
    loop.store %x, %sums[0] by add : memref<1000001xf64>
  }
  loop.for %i < 1000000 {
    %x = loop.load %input[0 + 1 * %i] : memref<1000000xf64>
    %y = math.exp %x : f64
    %at = loop.load %index[0 + 1 * %i] : memref<1000000xi64>
    loop.store %y, %sums[0 + 1 * %at] by add : memref<1000001xf64>
  }
  loop.for %i < 1000000 {
    %x = loop.load %input[0 + 1 * %i] : memref<1000000xf64>
    %y = math.exp %x : f64
    loop.store %y, %sums[0 + 1 * %i] by add : memref<1000001xf64>
    loop.store %y, %sums[1 + 1 * %i] by add : memref<1000001xf64>
  }
  %result = loop.load %sums[0] : memref<1000001xf64>
  loop.return %result
}
