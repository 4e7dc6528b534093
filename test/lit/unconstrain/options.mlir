// RUN: ppl-opt %s --ppl-unconstrain | FileCheck %s --check-prefix=DEFAULT
// DEFAULT-NOT: ppl.input "p"
// DEFAULT:     ppl.param "p" {{.+}} replayed(%s : tensor<f64>)

// RUN: ppl-opt %s --ppl-unconstrain=free-params=true \
// RUN:   | FileCheck %s --check-prefix=FREE --implicit-check-not="Jacobian of p"
// FREE: %[[U:.+]] = ppl.input "p"
// FREE: %[[P:.+]] = math.exp %[[U]]
// FREE: ppl.param "p" {{.+}} replayed(%[[P]] : tensor<f64>)

// RUN: ppl-opt %s --ppl-unconstrain=jacobian=false \
// RUN:   | FileCheck %s --check-prefix=NO-JACOBIAN --implicit-check-not=ppl.factor
// NO-JACOBIAN: math.exp

// Without a bijection the value may leave the support, so it is not trusted.
// RUN: ppl-opt %s --ppl-unconstrain=bijections=false \
// RUN:   | FileCheck %s --check-prefix=AS-IS --implicit-check-not=ppl.factor
// AS-IS: %[[Z:.+]] = ppl.input "z"
// AS-IS: ppl.sample "z" {{.+}} replayed(%[[Z]] : tensor<f64>) : tensor<f64>

ppl.model @options {
  %s = ppl.data "s" : tensor<f64>
  %positive = ppl.support positive()
  %p = ppl.param "p" (%s : tensor<f64>) support %positive : tensor<f64>
  %d = ppl.dist Exponential(rate = %p : tensor<f64>)
  %z = ppl.sample "z" from %d : tensor<f64>
}
