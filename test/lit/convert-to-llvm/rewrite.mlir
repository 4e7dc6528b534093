// RUN: ppl-opt %s --ppl-convert-to-llvm | FileCheck %s --implicit-check-not=ppl.model \
// RUN:   --implicit-check-not=unrealized_conversion_cast

ppl.model @copy_bind at_bind {
}

// A buffer is a bare pointer.
// CHECK-LABEL: llvm.func @copy(%{{.+}}: !llvm.ptr, %{{.+}}: !llvm.ptr)
// CHECK:       llvm.cond_br
// CHECK:       llvm.load {{.+}} -> vector<4xf64>
// CHECK:       llvm.store {{.+}} : vector<4xf64>
func.func @copy(%from: memref<16xf64>, %to: memref<16xf64>) {
  %start = arith.constant 0 : index
  %end = arith.constant 16 : index
  %step = arith.constant 4 : index
  scf.for %i = %start to %end step %step {
    %x = vector.load %from[%i] : memref<16xf64>, vector<4xf64>
    vector.store %x, %to[%i] : memref<16xf64>, vector<4xf64>
  }
  return
}
