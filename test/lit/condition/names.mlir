// A name may hold a '=' or, between braces, a comma.
// RUN: ppl-opt %s --ppl-condition="sites={a=1,a=2=second,{b,c}}" | FileCheck %s
// CHECK-DAG: %[[FIRST:.+]] = ppl.data "a=1"
// CHECK-DAG: %[[SECOND:.+]] = ppl.data "second"
// CHECK-DAG: %[[THIRD:.+]] = ppl.data "b,c"
// CHECK:     ppl.sample "a" from %{{[^ ]+}} : tensor<f64>
// CHECK:     ppl.sample "a=1" {{.+}} observed(%[[FIRST]] :
// CHECK:     ppl.sample "a=2" {{.+}} observed(%[[SECOND]] :
// CHECK:     ppl.sample "b,c" {{.+}} observed(%[[THIRD]] :

// RUN: ppl-opt %s -o %t
// RUN: ppl-opt %s --ppl-condition="sites=absent,f strict=false" | diff - %t

// RUN: not ppl-opt %s --ppl-condition=sites=a=x,a=y 2>&1 | FileCheck %s --check-prefix=TWICE
// TWICE: error: 'a' is given two keys, 'x' and 'y'

// RUN: not ppl-opt %s --ppl-condition=sites=a= 2>&1 | FileCheck %s --check-prefix=NO-KEY
// NO-KEY: error: 'a=' needs a key after the '='

ppl.model @names {
  %d = ppl.dist Normal(loc = 0.0, scale = 1.0)
  %0 = ppl.sample "a" from %d : tensor<f64>
  %1 = ppl.sample "a=1" from %d : tensor<f64>
  %2 = ppl.sample "a=2" from %d : tensor<f64>
  %3 = ppl.sample "b,c" from %d : tensor<f64>
  ppl.factor "f" (%0 : tensor<f64>)
}
