// The accuracy of the expansions is the business of the unit tests.

// RUN: ppl-opt %s --ppl-inline-math | FileCheck %s --implicit-check-not=avx512
// RUN: ppl-opt %s --ppl-inline-math=avx512=true | FileCheck %s --check-prefixes=CHECK,AVX512

// CHECK-LABEL: func.func @hot_functions
// CHECK-NOT:   {{math\.(exp|log|tanh)|ppl\.| call |scf\.}}
// AVX512:      llvm.x86.avx512
// CHECK-NOT:   {{math\.(exp|log|tanh)|ppl\.| call |scf\.}}
// CHECK:       return
func.func @hot_functions(%x: vector<8xf64>) -> vector<8xf64> {
  %0 = math.exp %x : vector<8xf64>
  %1 = math.log %0 : vector<8xf64>
  %2 = math.tanh %1 : vector<8xf64>
  %3 = ppl.softplus %2 : vector<8xf64>
  %4 = ppl.sigmoid %3 : vector<8xf64>
  return %4 : vector<8xf64>
}

// CHECK-LABEL: func.func @functions_by_name
// CHECK-NOT:   {{ppl\.| call |scf\.}}
// CHECK:       return
func.func @functions_by_name(%x: vector<8xf64>) -> vector<8xf64> {
  %0 = ppl.function "sinh"(%x) : vector<8xf64>
  %1 = ppl.function "cosh"(%0) : vector<8xf64>
  %2 = ppl.function "asin"(%1) : vector<8xf64>
  %3 = ppl.function "acos"(%2) : vector<8xf64>
  %4 = ppl.function "atan"(%3) : vector<8xf64>
  %5 = ppl.function "atan2"(%4, %x) : vector<8xf64>
  return %5 : vector<8xf64>
}

// CHECK-LABEL: func.func @call_for_rare_arguments
// CHECK-NOT:   call @
// CHECK:       scf.if
// CHECK:       call @
func.func @call_for_rare_arguments(%x: f64) -> f64 {
  %0 = math.sin %x : f64
  return %0 : f64
}

// CHECK-LABEL: func.func @other_types_stay
// CHECK-NEXT:  math.exp %{{.+}} : f32
func.func @other_types_stay(%x: f32) -> f32 {
  %0 = math.exp %x : f32
  return %0 : f32
}
