// RUN: ppl-opt %s --ppl-plan-memory --ppl-lower-loops | FileCheck %s --implicit-check-not=loop.

// RUN: not ppl-opt %s --ppl-lower-loops 2>&1 | FileCheck %s --check-prefix=UNPLANNED
// UNPLANNED: error: the kernel's buffers have no places; run --ppl-plan-memory first

// CHECK-LABEL: func.func @whole_vectors_and_a_tail
// CHECK:       scf.for %{{.+}} to %c96{{.*}} step %c8
// CHECK:       %[[X:.+]] = vector.load {{.+}} vector<8xf64>
// CHECK:       %[[Y:.+]] = math.exp %[[X]] : vector<8xf64>
// CHECK:       vector.store %[[Y]]
// CHECK:       }
// CHECK:       vector.maskedload
// CHECK:       vector.maskedstore
loop.kernel @whole_vectors_and_a_tail inputs 100 outputs 100 {
  %input = loop.input at 0 : memref<100xf64>
  %output = loop.output at 0 : memref<100xf64>
  loop.for %i < 100 lanes 8 {
    %x = loop.load %input[0 + 1 * %i] : memref<100xf64>
    %y = math.exp %x : f64
    loop.store %y, %output[0 + 1 * %i] : memref<100xf64>
  }
  %zero = arith.constant 0.0 : f64
  loop.return %zero
}

// CHECK-LABEL:   func.func @unrolled
// CHECK-NOT:     scf.for
// CHECK-COUNT-3: math.exp %{{.+}} : f64
// CHECK-NOT:     math.exp
loop.kernel @unrolled inputs 3 outputs 3 {
  %input = loop.input at 0 : memref<3xf64>
  %output = loop.output at 0 : memref<3xf64>
  loop.for %i < 3 unrolled {
    %x = loop.load %input[0 + 1 * %i] : memref<3xf64>
    %y = math.exp %x : f64
    loop.store %y, %output[0 + 1 * %i] : memref<3xf64>
  }
  %zero = arith.constant 0.0 : f64
  loop.return %zero
}

// Two lanes may add into one element, so no vector is scattered.
// CHECK-LABEL: func.func @indirect_sum
// CHECK:       scf.for
// CHECK-NOT:   vector.scatter
// CHECK:       arith.addf %{{.+}} : f64
// CHECK-NOT:   vector.scatter
loop.kernel @indirect_sum inputs 64 outputs 0 {
  %input = loop.input at 0 : memref<64xf64>
  %groups = loop.data "group" from 0 extents [64] strides [1] : memref<64xi64>
  %sums = loop.local for add : memref<5xf64>
  loop.for %i < 64 lanes 4 {
    %x = loop.load %input[0 + 1 * %i] : memref<64xf64>
    %group = loop.load %groups[0 + 1 * %i] : memref<64xi64>
    loop.store %x, %sums[0 + 1 * %group] by add : memref<5xf64>
  }
  %first = loop.load %sums[0] : memref<5xf64>
  loop.return %first
}

// CHECK-LABEL: func.func @backwards
// CHECK:       scf.for %[[I:.+]] = %c0{{.*}} to %c9
// CHECK:       %[[BACK:.+]] = arith.muli %[[I]], %c-1
// CHECK:       %[[AT:.+]] = arith.addi %[[BACK]], %c8
// CHECK:       memref.store {{.+}}[%[[AT]]]
loop.kernel @backwards inputs 0 outputs 9 {
  %output = loop.output at 0 : memref<9xf64>
  %zero = arith.constant 0.0 : f64
  loop.for %t < 9 sequential backwards {
    loop.store %zero, %output[0 + 1 * %t] : memref<9xf64>
  }
  loop.return %zero
}
