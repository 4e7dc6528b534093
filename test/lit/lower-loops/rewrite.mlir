// RUN: ppl-opt %s --ppl-plan-memory --ppl-lower-loops | FileCheck %s --implicit-check-not=loop.

// RUN: not ppl-opt %s --ppl-lower-loops 2>&1 | FileCheck %s --check-prefix=UNPLANNED
// UNPLANNED: error: the kernel's buffers have no places; run --ppl-plan-memory first

// CHECK-LABEL: func.func @whole_vectors_and_a_tail
// CHECK-SAME:  numbers = array<i64: 100>
// CHECK:       %[[WHOLE:.+]] = arith.muli %{{.+}}, %c8
// CHECK:       scf.for %{{.+}} to %[[WHOLE]] step %c8
// CHECK:       %[[X:.+]] = vector.load {{.+}} vector<8xf64>
// CHECK:       %[[Y:.+]] = math.exp %[[X]] : vector<8xf64>
// CHECK:       vector.store %[[Y]]
// CHECK:       }
// CHECK:       scf.for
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

// CHECK-LABEL: func.func @short_loops_are_static
// CHECK-SAME:  numbers = array<i64>
// CHECK:       scf.for %{{.+}} to %c56{{.*}} step %c8
// CHECK-NOT:   scf.if
// CHECK:       vector.maskedstore
loop.kernel @short_loops_are_static inputs 0 outputs 63 {
  %output = loop.output at 0 : memref<63xf64>
  %half = arith.constant 0.5 : f64
  loop.for %i < 63 lanes 8 {
    loop.store %half, %output[0 + 1 * %i] : memref<63xf64>
  }
  loop.return %half
}

// The end of the matrix, the extent, the stride, the offset and the bits of 1000.0.
// CHECK-LABEL: func.func @no_length_is_left
// CHECK-SAME:  numbers = array<i64: 2000, 1000, 1000, 999, 4652007308841189376>
// CHECK-NOT:   {{1000|2000|999|1\.0+e\+03}}
// CHECK:       return
loop.kernel @no_length_is_left inputs 2001 outputs 0 {
  %matrix = loop.input at 0 : memref<2000xf64>
  %after = loop.input at 2000 : memref<1xf64>
  %sum = loop.local for add : memref<1xf64>
  %count = arith.constant 1000.0 : f64
  loop.for %i < 1000 lanes 4 {
    loop.for %k < 2 {
      %row = loop.load %matrix[0 + 1000 * %k + 1 * %i] : memref<2000xf64>
      %column = loop.load %matrix[0 + 2 * %i + 1 * %k] : memref<2000xf64>
      %product = arith.mulf %row, %column : f64
      loop.store %product, %sum[0] by add : memref<1xf64>
    }
  }
  %last = loop.load %matrix[999] : memref<2000xf64>
  %scaled = arith.mulf %last, %count : f64
  loop.return %scaled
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

// Two rows share the inner loop, and the row that is left has one of its own.
// CHECK-LABEL:   func.func @abreast
// CHECK:         scf.for %{{.+}} to %c8{{.*}} step %c2
// CHECK:         scf.for
// CHECK-COUNT-2: math.exp
// CHECK-NOT:     math.exp
// CHECK:         scf.for
// CHECK:         math.exp
// CHECK-NOT:     math.exp
// CHECK:         return
loop.kernel @abreast inputs 144 outputs 144 {
  %input = loop.input at 0 : memref<144xf64>
  %output = loop.output at 0 : memref<144xf64>
  loop.for %row < 9 abreast 2 {
    loop.for %i < 16 lanes 4 {
      %x = loop.load %input[0 + 16 * %row + 1 * %i] : memref<144xf64>
      %y = math.exp %x : f64
      loop.store %y, %output[0 + 16 * %row + 1 * %i] : memref<144xf64>
    }
  }
  %zero = arith.constant 0.0 : f64
  loop.return %zero
}

// CHECK-LABEL: func.func @padding_needs_no_mask
// CHECK:       vector.maskedload
// CHECK-NOT:   vector.masked
// CHECK:       return
loop.kernel @padding_needs_no_mask inputs 5 outputs 0 {
  %input = loop.input at 0 : memref<5xf64>
  %copy = loop.local : memref<5xf64>
  loop.for %i < 5 lanes 8 {
    %x = loop.load %input[0 + 1 * %i] : memref<5xf64>
    loop.store %x, %copy[0 + 1 * %i] : memref<5xf64>
  }
  %last = loop.load %copy[4] : memref<5xf64>
  loop.return %last
}

// CHECK-LABEL: func.func @a_tail_has_fewer_lanes
// CHECK:       scf.for %{{.+}} step %c12
// CHECK:       vector.store {{.+}} vector<12xf64>
// CHECK:       scf.for %{{.+}} step %c4
// CHECK:       vector.maskedstore {{.+}} vector<4xf64>
loop.kernel @a_tail_has_fewer_lanes inputs 0 outputs 100 {
  %output = loop.output at 0 : memref<100xf64>
  %half = arith.constant 0.5 : f64
  loop.for %i < 100 lanes 12 tail 4 {
    loop.store %half, %output[0 + 1 * %i] : memref<100xf64>
  }
  loop.return %half
}

// CHECK-LABEL: func.func @a_masked_loop_is_written_once
// CHECK-NOT:   vector.store
// CHECK:       vector.maskedstore
// CHECK-NOT:   vector.{{.*}}store
loop.kernel @a_masked_loop_is_written_once inputs 0 outputs 100 {
  %output = loop.output at 0 : memref<100xf64>
  %half = arith.constant 0.5 : f64
  loop.for %i < 100 lanes 8 masked {
    loop.store %half, %output[0 + 1 * %i] : memref<100xf64>
  }
  loop.return %half
}
